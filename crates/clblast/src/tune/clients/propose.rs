//! `propose`: the next candidates for a device elsewhere, and a script that times them there.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use kernelseer_core::files::{Holdings, write_output};
use kernelseer_core::table;
use serde::Serialize;

use super::call::{client_of, options_of};
use crate::bench::{Trial, holding_threshold};
use crate::description::Description;
use crate::device::Device;
use crate::formats::{Clinfo, TunerFile, quote};
use crate::gate::{self, Planned};
use crate::gemm::Lattice;
use crate::knowledge::{Knowledge, Sources};
use crate::model::{KnownDevice, Predictor};
use crate::selection::Selection;
use crate::space::{Constraints, Family, Row, Slot, Version, Workload};
use crate::tune::measurement::{Measurement, Outcome};
use crate::tune::plan::{Plan, workload_of};

const SCRIPT: &str = "run.sh";
/// How the script begins.
const TITLE: &str = "#!/bin/sh\n# Times kernelseer's candidates with CLBlast's benchmark clients.";
/// The first call compiles, and the statistics have a third decimal. No other BLAS is timed beside it.
const CLIENT_FLAGS: &str = "-warm_up -runs 10 -full_statistics -no_abbrv -cblas 0 -clblas 0 -cublas 0";

/// What to propose, from what, and where it goes.
#[derive(Clone, Debug)]
pub struct Options {
    /// The model, the tables and the device's timings so far, if there are any.
    pub sources: Sources,
    /// The device.
    pub clinfo: Clinfo,
    /// The tables. Without precisions, only single precision.
    pub selection: Selection,
    /// The user's calls of GEMM.
    pub workload: Workload,
    /// The new candidates for each table.
    pub count: usize,
    /// The device's release of the library. Without one, the rows are right in all since 1.5.0.
    pub version: Option<Version>,
    /// The folder to copy to the device.
    pub output: PathBuf,
    /// Fixes the training and the search.
    pub seed: u64,
}

#[derive(Debug, Serialize)]
struct Candidate {
    #[serde(flatten)]
    slot: Slot,
    file: String,
    parameters: BTreeMap<&'static str, u32>,
    #[serde(skip)]
    row: Row,
}

impl Candidate {
    fn new(slot: Slot, label: impl std::fmt::Display, row: Row) -> Self {
        Self { slot, file: format!("{slot}_{label}.json"), parameters: slot.family.by_name(&row), row }
    }

    /// The threshold that holds GEMM to a table's kernel.
    fn holding(slot: Slot) -> Option<Self> {
        let threshold = holding_threshold(slot.family)?;
        Some(Self::new(Slot { family: Family::GemmRoutine, ..slot }, slot.family, vec![threshold]))
    }
}

/// The candidates that were written.
#[derive(Debug, Serialize)]
pub struct Summary {
    device: Device,
    script: String,
    candidates: Vec<Candidate>,
}

impl Summary {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let cells = |Candidate { slot, file, row, .. }: &Candidate| vec![file.clone(), slot.family.spell(row)];
        table::with_header(&["file", "row"], self.candidates.iter().map(cells))
    }

    /// What the user has to do with the candidates.
    pub fn errand(&self) -> String {
        format!(
            "copy the folder of {} to {}, and run `sh {SCRIPT} CLIENTS > times.txt` there, with the folder of CLBlast's \
             benchmark clients",
            self.script, self.device
        )
    }
}

/// The fastest row so far, to be timed beside the new ones, and those.
fn next_rows(plan: &Plan, known: &KnownDevice, constraints: Constraints, options: &Options) -> Result<Vec<Row>> {
    let timings = known.timings.get(&plan.slot());
    let entries = timings.iter().flat_map(|timings| &timings.entries);
    let tried: Vec<Measurement> = entries
        .map(|timing| Measurement::new(timing.row.clone(), Outcome::Milliseconds(timing.milliseconds)))
        .collect();
    // The clients check no result, so only values are used that the library's tuner has run on many devices.
    let mut chooser = plan.chooser(known, |trial| Some(Lattice::of_tuner(trial.slot, constraints)), options.seed);
    let fastest = timings.map(|timings| timings.fastest().row.clone());
    let fastest = fastest.filter(|row| constraints.objection(plan.slot(), row).is_none());
    Ok(fastest.into_iter().chain(chooser.choose(&tried, options.count, options.count)?).collect())
}

/// The commands that time the library's row and then each candidate, at each size.
fn commands(trial: &Trial, candidates: &[Candidate]) -> Vec<String> {
    let holding = Candidate::holding(trial.slot);
    let precision = trial.slot.precision;
    let mut commands = Vec::new();
    for timed in trial.weighted_part().timed {
        let client = client_of(timed.problem, precision);
        let options: String =
            options_of(timed.problem).iter().map(|(name, value)| format!(" -{name} {value}")).collect();
        for candidate in [None].into_iter().chain(candidates.iter().map(Some)) {
            let files: Vec<&str> = holding.iter().chain(candidate).map(|candidate| candidate.file.as_str()).collect();
            let overrides = if files.is_empty() { String::new() } else { format!(" -tuner_files {}", files.join(",")) };
            commands.push(format!("run {client} -precision {precision}{options}{overrides}"));
        }
    }
    commands
}

/// Each table's commands are run twice, the second time backwards, since a phone slows down as it warms up.
fn script(Description { device, index, .. }: &Description, tables: &[Vec<String>]) -> String {
    let mut lines = vec![
        TITLE.into(),
        format!("# They are meant for {}.", quote(&device.to_string())),
        format!("# Usage: sh {SCRIPT} FOLDER_OF_THE_CLIENTS > times.txt"),
        r#"clients=$(cd "${1:-.}" && pwd) && cd "$(dirname "$0")" || exit 1"#.into(),
        "run() {".into(),
        r#"  client="$clients/clblast_client_$1""#.into(),
        r#"  [ -x "$client" ] || { echo "$client is missing; build CLBlast with -DCLIENTS=ON" >&2; exit 1; }"#.into(),
        "  shift".into(),
        format!(
            r#"  "$client" -platform {} -device {} {CLIENT_FLAGS} "$@" || echo "failed: $*" >&2"#,
            index.platform, index.device
        ),
        "}".into(),
    ];
    for commands in tables {
        lines.extend(commands.iter().chain(commands.iter().rev()).cloned());
    }
    lines.join("\n") + "\n"
}

/// Chooses the candidates as a round of `tune` would, and writes them.
pub fn propose(options: &Options) -> Result<Summary> {
    let description = options.clinfo.read()?;
    let device = &description.device;
    let mut slots = options.selection.single_by_default().runnable(&description, &options.workload)?;
    slots.retain(|slot| slot.family != Family::GemmRoutine);
    ensure!(!slots.is_empty(), "gemm_routine has no candidates; on the device, clblast_tuner_routine_xgemm finds it");
    let knowledge = Knowledge::load(&options.sources, options.seed)?;
    let constraints =
        Constraints { limits: description.limits, version: options.version.unwrap_or(Version::LAST_FAULTY) };
    let predictor = Predictor::new(&knowledge.model, device)?;
    let known = KnownDevice { compute_units: Some(description.compute_units), ..predictor.own().clone() };

    let mut candidates = Vec::new();
    let mut tables = Vec::new();
    for mut ranking in predictor.rankings(&slots, constraints)? {
        let slot = ranking.slot;
        let today = knowledge.tables.table(slot).and_then(|table| table.lookup(device));
        if let Some(today) = today.filter(|today| constraints.objection(slot, today.row).is_none()) {
            ranking.lean_towards(today.row);
        }
        let plan = Plan { ranking, workload: workload_of(slot.family, &options.workload, None) };
        let numbered = (1..).zip(next_rows(&plan, &known, constraints, options)?);
        let of_table: Vec<Candidate> = numbered.map(|(number, row)| Candidate::new(slot, number, row)).collect();
        tables.push(commands(&plan.trial(), &of_table));
        candidates.extend(of_table);
    }

    let thresholds: Vec<Candidate> = slots.iter().filter_map(|&slot| Candidate::holding(slot)).collect();
    let names = candidates.iter().chain(&thresholds).map(|candidate| candidate.file.as_str()).chain([SCRIPT]);
    let planned: Vec<Planned> = names.map(|name| Planned::within(&options.output, name.as_ref())).collect();
    gate::prepare(&planned, &[knowledge.model.corpus.files.clone(), vec![options.clinfo.path.clone()]].concat())?;
    for Candidate { slot, file, row, .. } in candidates.iter().chain(&thresholds) {
        // Nothing says yet that it beats the library's row, so no other command takes it for one that does.
        let candidate = TunerFile { is_kept: true, ..TunerFile::new(*slot, device, row.clone(), Vec::new()) };
        candidate.write(&options.output.join(file))?;
    }
    let path = options.output.join(SCRIPT);
    let is_script = Holdings::none_if(|start| start.starts_with(TITLE.as_bytes()));
    write_output(&path, is_script, |out| out.write_all(script(&description, &tables).as_bytes()))?;
    Ok(Summary { device: device.clone(), script: path.display().to_string(), candidates })
}
