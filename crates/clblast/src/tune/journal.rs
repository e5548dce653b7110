//! The journal of a table is a tuner file of the library, which is written anew after each round.
//!
//! The rejected rows and the time spent are in keys of our own, which other readers pass over. A replay's file is
//! marked as predicted, so that no reader, not even an older kernelseer, takes its times for a measurement.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::Journal;
use kernelseer_core::files::{LockedFile, create_whole};
use kernelseer_core::journal::{Format, Recovered};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::measurement::{Measurement, Outcome, fastest_first};
use crate::bench::Fault;
use crate::device::Device;
use crate::formats::{Document, Draft, Origin, Timing, TunerFile};
use crate::model::Ranking;
use crate::outputs::prepare_folder;
use crate::space::{Row, Slot};

/// Where a journal's times come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    Live,
    Replay,
}

#[derive(Serialize, Deserialize)]
struct RejectedRow {
    parameters: Value,
    #[serde(flatten)]
    fault: Fault,
}

/// Our own keys. The files of the first release have none of them.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    #[serde(rename = "kernelseer_replay")]
    is_replay: bool,
    #[serde(rename = "kernelseer_unfinished")]
    is_unfinished: bool,
    #[serde(rename = "kernelseer_seconds")]
    seconds: f64,
    #[serde(rename = "kernelseer_rejected")]
    rejected: Vec<RejectedRow>,
}

/// The tuner file of one table, with all that it holds.
struct TableFormat {
    slot: Slot,
    device: Device,
    mode: Mode,
    /// A predicted file must name a row, so a replay's names this one until it has a time.
    first_choice: Row,
    /// One for each row.
    measurements: Vec<Measurement>,
}

/// Adds a measurement, in place of any of the same row.
fn insert(measurements: &mut Vec<Measurement>, new: Measurement) {
    match measurements.iter_mut().find(|old| old.row == new.row) {
        Some(old) => *old = new,
        None => measurements.push(new),
    }
}

/// How long a table has been measured for.
pub(super) fn time_spent(measurements: &[Measurement]) -> Duration {
    measurements.iter().map(|measurement| measurement.elapsed).max().unwrap_or_default()
}

impl TableFormat {
    fn text(&self, measurements: &[Measurement]) -> String {
        let timing = |index: usize| {
            let measurement = &measurements[index];
            Some(Timing { row: measurement.row.clone(), milliseconds: measurement.milliseconds()? })
        };
        let ranking = fastest_first(measurements);
        let awaits_final = ranking.first().is_some_and(|&index| !measurements[index].is_confirmed);
        let timings: Vec<Timing> = ranking.into_iter().filter_map(timing).collect();
        let fastest = timings.first().map(|timing| &timing.row);
        let (origin, best) = match self.mode {
            Mode::Live => (Origin::Measured, fastest),
            Mode::Replay => (Origin::Predicted, fastest.or(Some(&self.first_choice))),
        };
        let rejected_row = |measurement: &Measurement| {
            let fault = measurement.fault()?.clone();
            Some(RejectedRow { parameters: json!(self.slot.family.by_name(&measurement.row)), fault })
        };
        let progress = Progress {
            is_replay: self.mode == Mode::Replay,
            is_unfinished: self.mode == Mode::Live && awaits_final,
            seconds: time_spent(measurements).as_secs_f64(),
            rejected: measurements.iter().filter_map(rejected_row).collect(),
        };
        Draft { slot: self.slot, device: &self.device, origin, best, timings: &timings }.text(progress)
    }

    /// Refuses a file that this run could not have written.
    fn admit(&self, document: &Document, progress: &Progress) -> Result<()> {
        let mode = match document.origin {
            Origin::Tuned => bail!("it holds a search by CLBlast's own tuner"),
            _ if progress.is_replay => Mode::Replay,
            Origin::Predicted => bail!("it holds a predicted row"),
            Origin::Measured => Mode::Live,
        };
        ensure!(mode == self.mode, "replayed and live measurements cannot share a file");
        ensure!(document.slot == self.slot, "it holds timings of {}, not of {}", document.slot, self.slot);
        let device = &document.device;
        ensure!(device.is(&self.device), "it holds timings of {device}, not of {}", self.device);
        Ok(())
    }

    fn parse(&self, bytes: &[u8]) -> Result<Vec<Measurement>> {
        let document = Document::parse(str::from_utf8(bytes).context("not a JSON object")?)?;
        let progress: Progress = document.extra_keys()?;
        self.admit(&document, &progress)?;
        let elapsed = Duration::try_from_secs_f64(progress.seconds).context("kernelseer_seconds")?;
        let measurement = |row, outcome| Measurement { elapsed, ..Measurement::new(row, outcome) };

        let mut measurements = Vec::new();
        for Timing { row, milliseconds } in document.timings()? {
            insert(&mut measurements, measurement(row, Outcome::Milliseconds(milliseconds)));
        }
        for RejectedRow { parameters, fault } in progress.rejected {
            let row = document.row(&parameters).context("kernelseer_rejected")?;
            insert(&mut measurements, measurement(row, Outcome::Rejected(fault)));
        }
        if let Some(&fastest) = fastest_first(&measurements).first() {
            measurements[fastest].is_confirmed = self.mode == Mode::Live && !progress.is_unfinished;
        }
        Ok(measurements)
    }
}

impl Format for TableFormat {
    type Record = Measurement;

    fn extension(&self) -> &'static str {
        "json"
    }

    fn recover(&mut self, path: &Path, bytes: Vec<u8>) -> Result<Recovered<Measurement>> {
        if bytes.is_empty() {
            return Ok(Recovered::nothing());
        }
        match self.parse(&bytes) {
            Ok(measurements) => self.measurements = measurements,
            Err(error) => bail!("{}: {error:#}; name another folder, or other --families", path.display()),
        }
        Ok(Recovered { records: self.measurements.clone(), intact_bytes: bytes.len(), is_torn: false })
    }

    fn begin(&mut self, file: &mut LockedFile) -> Result<()> {
        if file.is_empty() { self.append(file, &[]) } else { Ok(()) }
    }

    /// A record of a row that the file has, such as one from the final, takes the place of the old one.
    fn append(&mut self, file: &mut LockedFile, records: &[Measurement]) -> Result<()> {
        let mut measurements = self.measurements.clone();
        for record in records {
            insert(&mut measurements, record.clone());
        }
        file.replace(self.text(&measurements).as_bytes())?;
        self.measurements = measurements;
        Ok(())
    }
}

/// A table's journal, with what earlier runs left in it.
pub(super) struct OpenJournal {
    pub journal: Journal<Measurement>,
    pub earlier: Vec<Measurement>,
}

/// The journals of a run.
pub(super) struct Journals<'a> {
    folder: &'a Path,
    device: &'a Device,
    mode: Mode,
    /// Those that were there before the run, until they are taken.
    resumed: BTreeMap<Slot, OpenJournal>,
}

impl<'a> Journals<'a> {
    /// Opens the files that exist, so that one that cannot be continued is refused before anything is measured.
    pub fn open(folder: &'a Path, device: &'a Device, mode: Mode, rankings: &[Ranking]) -> Result<Self> {
        let mut journals = Self { folder, device, mode, resumed: BTreeMap::new() };
        // A journal may well be among the inputs too, as with `--known` for the same folder.
        prepare_folder(folder, rankings.iter().map(|ranking| TunerFile::name(ranking.slot)), &[])?;
        for ranking in rankings {
            if journals.path(ranking.slot).exists() {
                journals.resumed.insert(ranking.slot, journals.resume(ranking)?);
            }
        }
        Ok(journals)
    }

    pub fn path(&self, slot: Slot) -> PathBuf {
        self.folder.join(TunerFile::name(slot))
    }

    fn format(&self, ranking: &Ranking) -> TableFormat {
        TableFormat {
            slot: ranking.slot,
            device: self.device.clone(),
            mode: self.mode,
            first_choice: ranking.rows[0].clone(),
            measurements: Vec::new(),
        }
    }

    fn resume(&self, ranking: &Ranking) -> Result<OpenJournal> {
        let (journal, earlier) = Journal::resume(&self.path(ranking.slot), self.format(ranking))?;
        Ok(OpenJournal { journal, earlier })
    }

    /// What earlier runs left of a table that has not been taken.
    pub fn earlier(&self, slot: Slot) -> &[Measurement] {
        self.resumed.get(&slot).map_or(&[], |open| &open.earlier)
    }

    /// The journal of a table, which is made if it is new.
    pub fn take(&mut self, ranking: &Ranking) -> Result<OpenJournal> {
        if let Some(open) = self.resumed.remove(&ranking.slot) {
            return Ok(open);
        }
        // Opening the journal would make the file too, but empty, and an empty file is no tuner file.
        create_whole(&self.path(ranking.slot), self.format(ranking).text(&[]))?;
        self.resume(ranking)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::FaultKind;
    use crate::space::Family;
    use crate::testing::arm;

    fn ranking() -> Ranking {
        let slot = Slot::single(Family::Xgemv);
        Ranking { slot, rows: vec![vec![256, 4]], expected: vec![0.0] }
    }

    fn open(folder: &Path, mode: Mode) -> OpenJournal {
        let device = arm("Maple");
        Journals::open(folder, &device, mode, &[ranking()]).unwrap().take(&ranking()).unwrap()
    }

    fn as_tuner_file(folder: &Path) -> Option<TunerFile> {
        let text = std::fs::read_to_string(folder.join("clblast_xgemv_32.json")).unwrap();
        TunerFile::parse(&text, &mut drop).unwrap()
    }

    fn after(seconds: u64, row: [u32; 2], outcome: Outcome) -> Measurement {
        Measurement { elapsed: Duration::from_secs(seconds), ..Measurement::new(row.into(), outcome) }
    }

    #[test]
    fn a_row_that_the_final_rejects_is_no_longer_the_best_and_is_remembered() {
        let folder = tempfile::tempdir().unwrap();
        let mut journal = open(folder.path(), Mode::Live).journal;
        assert_eq!(as_tuner_file(folder.path()), None);

        let slow = Outcome::Milliseconds(2.0);
        journal.append(&[after(1, [64, 1], slow.clone()), after(1, [32, 1], Outcome::Milliseconds(1.0))]).unwrap();
        assert_eq!(as_tuner_file(folder.path()).unwrap().best, [32, 1]);

        let wrong = Outcome::Rejected(Fault { kind: FaultKind::Wrong, reason: "one element".into() });
        journal.append(&[after(3, [32, 1], wrong.clone())]).unwrap();
        journal.close().unwrap();
        assert_eq!(as_tuner_file(folder.path()).unwrap().best, [64, 1]);
        assert_eq!(open(folder.path(), Mode::Live).earlier, [after(3, [64, 1], slow), after(3, [32, 1], wrong)]);
    }

    fn warnings(folder: &Path) -> Vec<String> {
        let text = std::fs::read_to_string(folder.join("clblast_xgemv_32.json")).unwrap();
        let mut warnings = Vec::new();
        TunerFile::parse(&text, &mut |warning| warnings.push(warning)).unwrap();
        warnings
    }

    #[test]
    fn readers_warn_for_as_long_as_the_fastest_row_has_not_won_a_final() {
        let folder = tempfile::tempdir().unwrap();
        let warns_after = |measurement: Measurement| {
            let mut journal = open(folder.path(), Mode::Live).journal;
            journal.append(&[measurement]).unwrap();
            journal.close().unwrap();
            warnings(folder.path()).iter().any(|warning| warning.contains("stopped before its final"))
        };
        let first = after(1, [64, 1], Outcome::Milliseconds(2.0));
        assert!(warns_after(first.clone()));
        assert!(!warns_after(Measurement { is_confirmed: true, ..first }));
        assert!(!warns_after(after(2, [128, 1], Outcome::Milliseconds(3.0))));
        assert!(warns_after(after(3, [32, 1], Outcome::Milliseconds(1.0))));
    }

    #[test]
    fn a_replay_can_be_resumed_but_other_readers_see_a_prediction() {
        let folder = tempfile::tempdir().unwrap();
        let mut journal = open(folder.path(), Mode::Replay).journal;
        assert_eq!(as_tuner_file(folder.path()).unwrap().best, [256, 4]);

        let replayed = [after(0, [64, 1], Outcome::Milliseconds(2.0))];
        journal.append(&replayed).unwrap();
        journal.close().unwrap();
        let file = as_tuner_file(folder.path()).unwrap();
        assert_eq!(file.origin, Origin::Predicted);
        assert!(file.best == [64, 1] && file.timings.is_empty());
        assert_eq!(open(folder.path(), Mode::Replay).earlier, replayed);
    }
}
