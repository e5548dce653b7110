//! `validate`: runs the rows of some files, compares their results with the CPU's, and times them beside others.

mod scope;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use kernelseer_core::sample;
use kernelseer_core::terminal::bar;
use scope::Scope;
use serde::Serialize;

use crate::bench::{Checks, Executor, Fault, Rival, Settings, Testbed, Trial, Verdict};
use crate::device::Device;
use crate::formats::{Corpus, TunerFile};
use crate::model::{KnownDevice, known_devices};
use crate::selection::Selection;
use crate::space::{Family, Limits, Row, Rows, Slot, Version, Workload};

/// More turns narrow the interval of a speed-up, at up to a fifth of a second each.
const TURNS: usize = 15;
/// For further turns of a table whose times scatter.
const PATIENCE: Duration = Duration::from_secs(3);

/// What to validate.
#[derive(Clone, Debug)]
pub struct Options {
    /// Tuner files, whose best rows are run, or headers, in which the device is looked up.
    pub paths: Vec<PathBuf>,
    /// The same for their rivals. Without any, the rivals are the installed library's rows.
    pub against: Vec<PathBuf>,
    /// Only this many rows, drawn at random.
    pub sample: Option<usize>,
    /// Only these tables.
    pub selection: Selection,
    /// The user's calls of GEMM. Without any, those that the files were tuned for.
    pub workload: Workload,
    /// Where they are run.
    pub settings: Settings,
    /// Fixes the sample, the inputs and the intervals.
    pub seed: u64,
}

/// What became of each row.
#[derive(Debug, Serialize)]
pub struct Summary {
    device: Device,
    clblast_version: Option<Version>,
    /// Whether all rows are correct.
    pub passed: bool,
    speedup: Option<f64>,
    rows: Vec<Verdict>,
    /// What the rivals are called: `default` for the installed library's rows, or `other`.
    #[serde(rename = "against")]
    other: &'static str,
}

impl Summary {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        Verdict::lines(&self.rows, self.other)
    }
}

/// The files of one side.
struct Side {
    corpus: Corpus,
    known: Vec<KnownDevice>,
}

impl Side {
    fn read(paths: &[PathBuf]) -> Result<Self> {
        let corpus = Corpus::from_paths(paths)?;
        Ok(Self { known: known_devices(&corpus)?, corpus })
    }

    /// The row that the files hold for a device, if any: the best in its own tuner files, or else in those of the only
    /// other device that has some, or else what the library's lookup finds in the table.
    fn row(&self, slot: Slot, device: &Device) -> Result<Option<Row>> {
        let mut files: Vec<&TunerFile> = self.corpus.tuner_files.iter().filter(|file| file.slot == slot).collect();
        if files.iter().any(|file| file.device.is(device)) {
            files.retain(|file| file.device.is(device));
        }
        let Some(last) = files.last() else {
            let device = device.seen_by(self.corpus.release());
            return Ok(self.corpus.table(slot).and_then(|table| Some(table.lookup(&device)?.row.clone())));
        };
        if let Some(other) = files.iter().find(|file| !file.device.is(&last.device)) {
            bail!("{slot} has tuner files of both {} and {}; name those of one device", other.device, last.device);
        }
        let known = self.known.iter().find(|known| known.device.is(&last.device));
        let timings = known.and_then(|known| known.timings.get(&slot));
        Ok(Some(timings.map_or(&last.best, |timings| &timings.fastest().row).clone()))
    }

    /// The rows of GEMM's kernels that would be handed to the library: not those that `tune` has spoken against.
    fn rows_of_gemm(&self, routine: Slot, device: &Device) -> Result<Rows> {
        let known = self.known.iter().find(|known| known.device.is(device));
        let mut rows = Rows::new();
        for family in Family::all().filter(|family| family.is_run_by_gemm()) {
            let slot = Slot { family, ..routine };
            let is_unopposed = |row: &Row| known.is_none_or(|known| known.objection(slot, row).is_none());
            rows.extend(self.row(slot, device)?.filter(is_unopposed).map(|row| (family, row)));
        }
        Ok(rows)
    }

    /// What stands for this side in a table. A threshold comes with the rows of the kernels that it chooses between.
    fn rival(&self, slot: Slot, device: &Device) -> Result<Rival> {
        let is_threshold = slot.family == Family::GemmRoutine;
        let companions = if is_threshold { self.rows_of_gemm(slot, device)? } else { Rows::new() };
        Ok(Rival { row: self.row(slot, device)?, companions, ..Rival::library() })
    }
}

/// A row and its rival.
struct Pair {
    trial: Trial,
    rivals: [Rival; 2],
}

/// Marks a rival as illegal if any of its rows is.
fn screened(rival: Rival, slot: Slot, limits: Limits) -> Rival {
    let of_companion = |(&family, row): (&Family, &Row)| {
        limits.objection(Slot { family, ..slot }, row).map(|objection| format!("{family}: {objection}"))
    };
    let of_row = rival.row.as_ref().and_then(|row| limits.objection(slot, row));
    let objection = of_row.or_else(|| rival.companions.iter().find_map(of_companion));
    Rival { fault: objection.map(Fault::illegal), ..rival }
}

impl Pair {
    fn judge(&self, executor: &mut impl Executor, limits: Limits, seed: u64) -> Result<Verdict> {
        let mut rivals = self.rivals.clone().map(|rival| screened(rival, self.trial.slot, limits));
        if rivals[0].is_sound() {
            executor.check(&mut rivals, Checks::AllProblems)?;
        }
        if rivals.iter().all(Rival::is_sound) {
            executor.time_until_sure(&mut rivals, TURNS, PATIENCE);
        }
        let [rival, other] = &rivals;
        Ok(Verdict::new(&self.trial, rival, other, seed))
    }
}

/// Runs the rows on this machine's device.
pub fn validate(options: &Options) -> Result<Summary> {
    let files = Side::read(&options.paths)?;
    let others = Side::read(&options.against)?;
    let Scope { selection, workload } = Scope::choose(&files.corpus, &options.selection, &options.workload)?;
    let Testbed { local, slots, version, mut workers } =
        Testbed::open(options.settings, &selection, &workload, options.seed)?;
    let device = &local.device;
    for other in files.corpus.timed_devices().into_iter().filter(|other| !other.is(device)) {
        log::warn!("some of these rows are meant for {other}");
    }

    let is_against_library = options.against.is_empty();
    let mut pairs = Vec::new();
    for slot in slots {
        let rival = files.rival(slot, device)?;
        if rival.row.is_none() {
            continue;
        }
        let other = others.rival(slot, device)?;
        if is_against_library || other.row.is_some() || !other.companions.is_empty() {
            pairs.push(Pair { trial: Trial::new(slot, &workload), rivals: [rival, other] });
        }
    }
    ensure!(
        !pairs.is_empty(),
        "these files have no row, on both sides, of a family and precision that can be run here"
    );
    if let Some(size) = options.sample {
        pairs = sample(pairs, size, options.seed);
    }

    let mut rows = Vec::new();
    for pair in bar(pairs.len(), "rows").wrap_iter(pairs.iter()) {
        workers.begin_comparison(pair.trial.clone());
        rows.push(pair.judge(&mut workers, local.limits, options.seed)?);
    }
    Ok(Summary {
        device: local.device,
        clblast_version: version,
        passed: rows.iter().all(|verdict| verdict.correct),
        speedup: Verdict::mean_speedup(&rows),
        rows,
        other: if is_against_library { "default" } else { "other" },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{MockExecutor, arm, gemv_file, table_of};

    /// On a device with work-groups of 128, where the library's row takes 96 ms and WPT1=4 is wrong.
    fn judged(row: [u32; 2], other: Option<[u32; 2]>) -> Value {
        let slot = Slot::single(Family::Xgemv);
        let rivals = [Some(row), other].map(|row| Rival { row: row.map(Row::from), ..Rival::library() });
        let pair = Pair { trial: Trial::new(slot, &Workload::default()), rivals };
        let mut executor = MockExecutor { library_milliseconds: 96.0, wrong_rows: vec![vec![32, 4]] };
        json!(pair.judge(&mut executor, Limits::new(128, 1024), 0).unwrap())
    }

    #[test]
    fn a_correct_row_is_timed_beside_the_librarys_or_a_given_one() {
        assert_eq!(judged([32, 1], None)["comparison"]["quartiles"], json!([3.0, 3.0]));
        assert_eq!(judged([32, 1], Some([64, 1]))["comparison"]["quartiles"], json!([2.0, 2.0]));
    }

    #[test]
    fn a_fault_is_put_down_to_its_own_row_and_nothing_is_timed() {
        let illegal = judged([256, 1], None);
        assert_eq!([&illegal["correct"], &illegal["fault"]["kind"]], [&json!(false), &json!("illegal")]);
        assert_eq!(judged([32, 4], None)["fault"], json!({"kind": "wrong", "reason": "planted"}));

        let beside_wrong = judged([32, 1], Some([32, 4]));
        assert_eq!([&beside_wrong["correct"], &beside_wrong["comparison"]], [&json!(true), &Value::Null]);
        assert_eq!(beside_wrong["other_fault"]["kind"], "wrong");
    }

    #[test]
    fn a_devices_own_file_comes_before_anothers_and_that_before_the_lookup() {
        let row = |tuner_files, name| {
            let corpus =
                Corpus { tables: vec![table_of(&[(arm("Maple"), [32, 1])])], tuner_files, ..Corpus::default() };
            Side { known: known_devices(&corpus).unwrap(), corpus }.row(Slot::single(Family::Xgemv), &arm(name))
        };
        let files = [gemv_file(&arm("Myrtle"), [64, 2]), gemv_file(&arm("Maple"), [128, 4])];
        assert_eq!(row(Vec::new(), "Maple").unwrap().unwrap(), [32, 1]);
        assert_eq!(row(files[..1].into(), "Maple").unwrap().unwrap(), [64, 2]);
        assert_eq!(row(files.to_vec(), "Maple").unwrap().unwrap(), [128, 4]);
        assert!(row(files.to_vec(), "Mulberry").unwrap_err().to_string().contains("of both Myrtle"));
    }
}
