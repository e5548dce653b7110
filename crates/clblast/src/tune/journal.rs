//! The journals of a run, one for each table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kernelseer_core::Journal;
use kernelseer_core::files::create_whole;

use super::measurement::Measurement;
use super::plan::Plan;
use super::table_format::{Mode, TableFormat};
use crate::device::Device;
use crate::formats::TunerFile;
use crate::space::Slot;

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
    pub fn open<'p>(
        folder: &'a Path,
        device: &'a Device,
        mode: Mode,
        plans: impl IntoIterator<Item = &'p Plan>,
    ) -> Result<Self> {
        let mut journals = Self { folder, device, mode, resumed: BTreeMap::new() };
        for plan in plans {
            if journals.path(plan.slot()).exists() {
                journals.resumed.insert(plan.slot(), journals.resume(plan)?);
            }
        }
        Ok(journals)
    }

    pub fn path(&self, slot: Slot) -> PathBuf {
        self.folder.join(TunerFile::name(slot))
    }

    fn format(&self, plan: &Plan) -> TableFormat {
        TableFormat::new(plan, self.device, self.mode)
    }

    fn resume(&self, plan: &Plan) -> Result<OpenJournal> {
        let (journal, earlier) = Journal::resume(&self.path(plan.slot()), self.format(plan))?;
        Ok(OpenJournal { journal, earlier })
    }

    /// What earlier runs left of a table that has not been taken.
    pub fn earlier(&self, slot: Slot) -> &[Measurement] {
        self.resumed.get(&slot).map_or(&[], |open| &open.earlier)
    }

    /// The journal of a table, which is made if it is new.
    pub fn take(&mut self, plan: &Plan) -> Result<OpenJournal> {
        if let Some(open) = self.resumed.remove(&plan.slot()) {
            return Ok(open);
        }
        // Opening the journal would make the file too, but empty, and an empty file is no tuner file.
        create_whole(&self.path(plan.slot()), self.format(plan).text(&[]))?;
        self.resume(plan)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rand::{Rng, SeedableRng};
    use serde_json::{Value, json};

    use super::*;
    use crate::bench::{Fault, FaultKind};
    use crate::formats::Origin;
    use crate::model::Ranking;
    use crate::space::Family;
    use crate::testing::{arm, workload};
    use crate::tune::measurement::{Outcome, Standing};

    const LIVE: Mode = Mode::Live { compute_units: 8 };
    const FILE: &str = "clblast_xgemv_32.json";

    fn plan() -> Plan {
        let slot = Slot::single(Family::Xgemv);
        Plan::standard(Ranking { slot, rows: vec![vec![256, 4]], expected: vec![0.0] })
    }

    fn open(folder: &Path, mode: Mode) -> OpenJournal {
        let device = arm("Maple");
        Journals::open(folder, &device, mode, &[plan()]).unwrap().take(&plan()).unwrap()
    }

    fn as_tuner_file(folder: &Path) -> Option<TunerFile> {
        let text = std::fs::read_to_string(folder.join(FILE)).unwrap();
        TunerFile::parse(&text, &mut drop).unwrap()
    }

    fn after(seconds: u64, row: [u32; 2], outcome: Outcome) -> Measurement {
        Measurement { elapsed: Duration::from_secs(seconds), ..Measurement::new(row.into(), outcome) }
    }

    #[test]
    fn a_row_that_the_final_rejects_is_no_longer_the_best_and_is_remembered() {
        let folder = tempfile::tempdir().unwrap();
        let mut journal = open(folder.path(), LIVE).journal;
        assert_eq!(as_tuner_file(folder.path()), None);

        let slow = Outcome::Milliseconds(2.0);
        journal.append(&[after(1, [64, 1], slow.clone()), after(1, [32, 1], Outcome::Milliseconds(1.0))]).unwrap();
        assert_eq!(as_tuner_file(folder.path()).unwrap().best, [32, 1]);

        let wrong = Outcome::Rejected(Fault { kind: FaultKind::Wrong, reason: "one element".into() });
        journal.append(&[after(3, [32, 1], wrong.clone())]).unwrap();
        journal.close().unwrap();
        assert_eq!(as_tuner_file(folder.path()).unwrap().best, [64, 1]);
        assert_eq!(open(folder.path(), LIVE).earlier, [after(3, [64, 1], slow), after(3, [32, 1], wrong)]);
    }

    fn warnings(folder: &Path) -> Vec<String> {
        let text = std::fs::read_to_string(folder.join(FILE)).unwrap();
        let mut warnings = Vec::new();
        TunerFile::parse(&text, &mut |warning| warnings.push(warning)).unwrap();
        warnings
    }

    #[test]
    fn readers_warn_for_as_long_as_the_fastest_row_has_not_won_a_final() {
        let folder = tempfile::tempdir().unwrap();
        let warns_after = |measurement: Measurement| {
            let mut journal = open(folder.path(), LIVE).journal;
            journal.append(&[measurement]).unwrap();
            journal.close().unwrap();
            warnings(folder.path()).iter().any(|warning| warning.contains("stopped before its final"))
        };
        let first = after(1, [64, 1], Outcome::Milliseconds(2.0));
        assert!(warns_after(first.clone()));
        assert!(!warns_after(Measurement { standing: Standing::Winner, ..first }));
        assert!(!warns_after(after(2, [128, 1], Outcome::Milliseconds(3.0))));
        assert!(warns_after(after(3, [32, 1], Outcome::Milliseconds(1.0))));
    }

    fn contents(folder: &Path) -> Value {
        serde_json::from_slice(&std::fs::read(folder.join(FILE)).unwrap()).unwrap()
    }

    /// Opens the file and adds a slow row.
    fn go_on(folder: &Path, mode: Mode) -> Result<()> {
        let device = arm("Maple");
        let mut journal = Journals::open(folder, &device, mode, &[plan()])?.take(&plan())?.journal;
        journal.append(&[after(9, [256, 4], Outcome::Milliseconds(9.0))])?;
        journal.close()
    }

    /// A file with three results and two rejected rows.
    fn usual_file() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        let fault = |kind| Outcome::Rejected(Fault { kind, reason: "planted".into() });
        let mut journal = open(folder.path(), LIVE).journal;
        let timed = [1, 2, 4].map(|work| after(1, [32, work], Outcome::Milliseconds(0.25 + f64::from(work))));
        journal.append(&timed).unwrap();
        journal
            .append(&[after(2, [64, 1], fault(FaultKind::Wrong)), after(2, [64, 2], fault(FaultKind::Failed))])
            .unwrap();
        folder
    }

    #[test]
    fn a_row_that_lost_to_the_librarys_is_not_named_to_the_clients_until_another_wins() {
        let folder = usual_file();
        let record = |row, milliseconds, standing| {
            let measurement = Measurement { standing, ..after(3, row, Outcome::Milliseconds(milliseconds)) };
            open(folder.path(), LIVE).journal.append(&[measurement]).unwrap();
        };
        record([32, 1], 1.25, Standing::SlowerThanLibrary);
        go_on(folder.path(), LIVE).unwrap();
        let file = contents(folder.path());
        assert_eq!([&file["kernelseer_default_kept"], &file["best_parameters"]], [&json!(true), &Value::Null]);

        record([32, 1], 1.0, Standing::Winner);
        let file = contents(folder.path());
        assert_eq!(file["kernelseer_default_kept"], false);
        assert_eq!(file["best_parameters"], "PRECISION=32 WGS1=32 WPT1=1");
    }

    #[test]
    fn what_a_run_does_not_use_stays_in_the_file() {
        let folder = usual_file();
        let mut file = contents(folder.path());
        file["node"] = json!({"name": "n17", "serial": "NUMBER"});
        file["results"][1]["note"] = "fan at full speed".into();
        file["results"][1]["parameters"]["UNROLL"] = 8.into();
        file["kernelseer_rejected"][0]["reported"] = true.into();
        for (row, time) in [([128, 1], 0.0), ([32, 1], 7.0), ([64, 1], 2.0)] {
            let result = json!({"time": time, "parameters": {"WGS1": row[0], "WPT1": row[1]}});
            file["results"].as_array_mut().unwrap().push(result);
        }
        let too_long_for_a_float = "123456789012345678901234567890";
        std::fs::write(folder.path().join(FILE), file.to_string().replace("\"NUMBER\"", too_long_for_a_float)).unwrap();

        assert_eq!(open(folder.path(), LIVE).earlier.len(), 5);
        go_on(folder.path(), LIVE).unwrap();
        let now = contents(folder.path());
        assert!(file["results"].as_array().unwrap().iter().all(|old| now["results"].as_array().unwrap().contains(old)));
        assert_eq!(now["kernelseer_rejected"], file["kernelseer_rejected"]);
        assert!(std::fs::read_to_string(folder.path().join(FILE)).unwrap().contains(too_long_for_a_float));
    }

    #[test]
    fn a_file_of_a_device_with_other_compute_units_is_refused() {
        let refusal = go_on(usual_file().path(), Mode::Live { compute_units: 4 }).unwrap_err().to_string();
        assert!(refusal.contains("a device with 8 compute units, not 4"), "{refusal}");
    }

    #[test]
    fn a_file_is_continued_only_for_the_sizes_that_it_was_timed_at() {
        let folder = tempfile::tempdir().unwrap();
        let device = arm("Maple");
        let open_for = |workload| {
            let plans = [Plan { workload, ..plan() }];
            Journals::open(folder.path(), &device, LIVE, &plans)?.take(&plans[0])?.journal.close()
        };
        open_for(workload("64x32x16:2,512x8x8")).unwrap();
        open_for(workload("512x8x8,64x32x16:2")).unwrap();
        assert_eq!(contents(folder.path())["arg_sizes"], "64x32x16:2,512x8x8:1 column-major NN");
        let refusal = open_for(Default::default()).unwrap_err().to_string();
        assert!(
            refusal.contains("timings at 64x32x16:2,512x8x8:1 column-major NN, not at the standard size"),
            "{refusal}"
        );
    }

    fn damages(line: &str, random: &mut impl Rng) -> [String; 7] {
        let mut shortened = line.to_owned();
        shortened.remove(random.random_range(line.len() - line.trim_start().len()..line.len()));
        let cut = &line[..random.random_range(0..line.len())];
        let without = |lost: &[char]| line.replacen(lost, "", 1);
        [shortened, cut.into(), "junk".into(), String::new(), without(&['{', '}']), without(&['"']), line.repeat(2)]
    }

    #[test]
    fn after_damage_to_any_line_all_other_records_survive_or_nothing_is_touched() {
        let folder = usual_file();
        let path = folder.path().join(FILE);
        let sound = std::fs::read_to_string(&path).unwrap();
        let records = |file: Value| -> Vec<Value> {
            ["kernelseer_rejected", "results"].iter().flat_map(|key| file[key].as_array().unwrap().clone()).collect()
        };
        let before = records(contents(folder.path()));
        let lines: Vec<&str> = sound.lines().collect();
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(0);
        let mut continued = 0;
        for (index, line) in lines.iter().enumerate() {
            // Each record begins with a line of its own.
            let begun = lines[..=index].iter().filter(|line| **line == "    {").count();
            let hit = begun.checked_sub(1).filter(|_| line.starts_with("    "));
            for damage in damages(line, &mut random) {
                let damaged = [&lines[..index], &[&damage], &lines[index + 1..]].concat().join("\n");
                std::fs::write(&path, &damaged).unwrap();
                if let Err(refusal) = go_on(folder.path(), LIVE) {
                    assert_eq!(std::fs::read_to_string(&path).unwrap(), damaged);
                    let says_where =
                        ["line ", "is missing", "it has no"].map(|words| refusal.to_string().contains(words));
                    assert!(says_where.contains(&true), "{refusal}");
                    continue;
                }
                let now = records(contents(folder.path()));
                let survives = |(place, record)| Some(place) == hit || now.contains(record);
                assert!(now.len() == before.len() + 1 && before.iter().enumerate().all(survives), "{damaged}");
                continued += 1;
            }
        }
        assert!((20..lines.len() * 4).contains(&continued), "{continued}");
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
