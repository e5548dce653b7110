//! `import`: the benchmark clients' output, as timings in the journals of `tune`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kernelseer_core::table;
use serde::Serialize;

use super::output::{ClientRun, read_client_runs};
use crate::bench::{Trial, can_run};
use crate::description::Description;
use crate::device::Device;
use crate::formats::{Clinfo, TunerFile};
use crate::gate::{self, Planned};
use crate::model::Ranking;
use crate::space::{Family, Row, Slot, Workload};
use crate::tune::journal::{Journals, OpenJournal};
use crate::tune::measurement::{Measurement, Outcome, Standing, fastest_first};
use crate::tune::plan::{Plan, workload_of};
use crate::tune::table_format::Mode;

/// What to read, and where it goes.
#[derive(Clone, Debug)]
pub struct Options {
    /// What the clients printed.
    pub paths: Vec<PathBuf>,
    /// The device that they ran on.
    pub clinfo: Clinfo,
    /// The calls of GEMM that were timed.
    pub workload: Workload,
    /// The folder of the tuner files to write, or to continue.
    pub output: PathBuf,
}

#[derive(Debug, Serialize)]
struct ImportedTable {
    #[serde(flatten)]
    slot: Slot,
    /// The rows in the output.
    imported: usize,
    /// Those in the table's file.
    measured: usize,
    /// Of the fastest of these.
    parameters: BTreeMap<&'static str, u32>,
    #[serde(skip)]
    row: Row,
    milliseconds: f64,
    /// That of the library's own row, if the output has it.
    default_milliseconds: Option<f64>,
    default_kept: bool,
}

impl ImportedTable {
    fn cells(&self) -> Vec<String> {
        let or_none = |text: Option<String>| text.unwrap_or("-".into());
        vec![
            self.slot.to_string(),
            self.imported.to_string(),
            format!("{:.3}", self.milliseconds),
            or_none(self.default_milliseconds.map(|time| format!("{time:.3}"))),
            or_none(self.default_milliseconds.map(|time| format!("{:.2}", time / self.milliseconds))),
            if self.default_kept { "the library's own stays".into() } else { self.slot.family.spell(&self.row) },
        ]
    }
}

/// The tables that got timings.
#[derive(Debug, Serialize)]
pub struct Summary {
    device: Device,
    rows: Vec<ImportedTable>,
}

impl Summary {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let header = ["table", "rows", "ms", "default", "speed-up", "row"];
        let mut lines = table::with_header(&header, self.rows.iter().map(ImportedTable::cells));
        lines.push("The clients check no result, and these are their lowest times, with no interval.".into());
        lines
    }
}

/// By table and row, the lowest time at each of the trial's problems. The library's own row is `None`.
type Times = BTreeMap<Slot, BTreeMap<Option<Row>, BTreeMap<usize, f64>>>;

fn trial_of(slot: Slot, workload: &Workload) -> Trial {
    Trial::new(slot, workload).weighted_part()
}

/// The table whose kernel a run has timed, and the index of its problem in that table's trial.
fn place_of(run: &ClientRun, workload: &Workload) -> Option<(Slot, usize)> {
    let threshold = run.rows.get(&Family::GemmRoutine).map(|row| row[0]);
    let kernels = Family::all().filter(|&family| can_run(family) && family != Family::GemmRoutine);
    kernels.map(|family| Slot { family, precision: run.precision }).find_map(|slot| {
        let timed = trial_of(slot, workload).timed;
        let index = timed.iter().position(|timed| run.is_of(timed.problem))?;
        let has_kernel = match timed[index].problem.gemm_size() {
            Some(size) => (threshold? > size.edge()) == (slot.family == Family::XgemmDirect),
            None => true,
        };
        has_kernel.then_some((slot, index))
    })
}

fn read_times(options: &Options) -> Result<Times> {
    let advice = "give the --size that propose was given, and call the clients as its run.sh does";
    let mut times = Times::new();
    for path in &options.paths {
        let name = path.display();
        let runs = read_client_runs(path)?;
        let mut skipped = Vec::new();
        for run in &runs {
            let Some((slot, problem)) = place_of(run, &options.workload) else {
                skipped.push(run.line);
                continue;
            };
            let of_row = times.entry(slot).or_default().entry(run.rows.get(&slot.family).cloned()).or_default();
            let lowest = of_row.entry(problem).or_insert(run.milliseconds);
            *lowest = lowest.min(run.milliseconds);
        }
        if let Some(line) = skipped.first() {
            let count = skipped.len();
            log::warn!(
                "{name}: skipped {count} times, as on line {line}, of another problem or an unknown kernel; {advice}"
            );
        }
    }
    times.retain(|_, rows| rows.keys().any(Option::is_some));
    ensure!(!times.is_empty(), "these files have no time of a candidate; {advice}");
    Ok(times)
}

/// One table's times, as weighted means.
struct Round {
    plan: Plan,
    measurements: Vec<Measurement>,
    library: Option<f64>,
}

impl Round {
    /// `None` if no row can be used.
    fn new(
        slot: Slot,
        times: BTreeMap<Option<Row>, BTreeMap<usize, f64>>,
        of: &Description,
        workload: &Workload,
    ) -> Option<Self> {
        let trial = trial_of(slot, workload);
        let mut measurements = Vec::new();
        let mut library = None;
        for (row, by_problem) in times {
            let mean = (by_problem.len() == trial.timed.len()).then(|| trial.mean(by_problem.into_values()));
            let Some(row) = row else {
                library = mean;
                continue;
            };
            match (mean, of.limits.objection(slot, &row)) {
                (_, Some(objection)) => log::warn!("{slot}: skipped {}, since {objection}", slot.family.spell(&row)),
                (None, _) => log::warn!("{slot}: skipped {}, which lacks a size's time", slot.family.spell(&row)),
                (Some(mean), None) => measurements.push(Measurement::new(row, Outcome::Milliseconds(mean))),
            }
        }
        let ranking = Ranking { slot, rows: vec![measurements.first()?.row.clone()], expected: vec![0.0] };
        Some(Self { plan: Plan { ranking, workload: workload_of(slot.family, workload, None) }, measurements, library })
    }

    /// Adds it to the table's journal, where each row keeps its lowest time.
    fn record(self, journals: &mut Journals) -> Result<ImportedTable> {
        let slot = self.plan.slot();
        let OpenJournal { mut journal, earlier } = journals.take(&self.plan)?;
        let imported = self.measurements.len();
        let rejected: BTreeSet<&Row> = earlier.iter().filter(|old| old.fault().is_some()).map(|old| &old.row).collect();
        let mut all: Vec<Measurement> = earlier.iter().chain(&self.measurements).cloned().collect();
        all.retain(|measurement| !rejected.contains(&measurement.row));
        let mut seen = BTreeSet::new();
        let lowest = fastest_first(&all).into_iter().filter(|&index| seen.insert(&all[index].row));
        let mut lowest: Vec<Measurement> =
            lowest.map(|index| Measurement { standing: Standing::Unconfirmed, ..all[index].clone() }).collect();

        let winner =
            lowest.first_mut().with_context(|| format!("{slot}: tune has found a fault in each of these rows"))?;
        let milliseconds = winner.milliseconds().expect("only those with a time are left");
        let default_kept = self.library.is_some_and(|library| library <= milliseconds);
        winner.standing = if default_kept { Standing::SlowerThanLibrary } else { Standing::Winner };
        let row = winner.row.clone();
        if self.library.is_none() {
            log::warn!("{slot}: the library's own row was not timed, and may be faster than all of these");
        }
        journal.append(&lowest)?;
        journal.close()?;
        Ok(ImportedTable {
            slot,
            imported,
            measured: lowest.len(),
            parameters: slot.family.by_name(&row),
            row,
            milliseconds,
            default_milliseconds: self.library,
            default_kept,
        })
    }
}

/// Writes the times to tuner files, or adds them to those of earlier rounds.
pub fn import(options: &Options) -> Result<Summary> {
    let description = options.clinfo.read()?;
    let round = |(slot, times)| Round::new(slot, times, &description, &options.workload);
    let rounds: Vec<Round> = read_times(options)?.into_iter().filter_map(round).collect();
    ensure!(!rounds.is_empty(), "none of the rows in these files can be used");
    let journal = |round: &Round| Planned::journal(&options.output, &TunerFile::name(round.plan.slot()));
    gate::prepare(&rounds.iter().map(journal).collect::<Vec<_>>(), &options.paths)?;

    let mode = Mode::Live { compute_units: description.compute_units };
    let mut journals =
        Journals::open(&options.output, &description.device, mode, rounds.iter().map(|round| &round.plan))?;
    let rows = rounds.into_iter().map(|round| round.record(&mut journals)).collect::<Result<_>>()?;
    Ok(Summary { device: description.device.clone(), rows })
}
