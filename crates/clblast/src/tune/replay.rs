//! The same search with its times taken from a recording, which needs neither a device nor the library.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::{Budget, Interrupt, Replay, Tuning};

use super::journal::{Journals, OpenJournal};
use super::measurement::{Measurement, Outcome, Round, fastest_first};
use super::options::Options;
use super::plan::{Plan, usual_count};
use super::search::Search;
use super::summary::{ReplayedTable, Summary};
use super::table_format::Mode;
use crate::formats::{ChosenRow, Corpus, Origin, Timings};
use crate::knowledge::Knowledge;
use crate::model::{KnownDevice, Predictor, Ranking, known_devices};
use crate::outputs::Outputs;
use crate::selection::Selection;
use crate::space::{Constraints, Family, Limits, Row, Slot};

fn bench(timings: &Timings) -> Replay<'_, Round, Measurement> {
    let look_up = |row: &Row| {
        let outcome = timings.milliseconds(row).map_or(Outcome::Unrecorded, Outcome::Milliseconds);
        Measurement::new(row.clone(), outcome)
    };
    Replay::new(move |round: &Round| Ok(round.rows.iter().map(look_up).collect()))
}

/// The fastest, or the first if none has a time.
fn winner(measurements: &[Measurement]) -> Option<&Row> {
    let index = fastest_first(measurements).first().copied().unwrap_or(0);
    measurements.get(index).map(|measurement| &measurement.row)
}

/// One among the ranking's rows alone, which leaves nothing to chance.
fn search<'a>(plan: &'a Plan, recorded: &KnownDevice, earlier: &[Measurement]) -> Search<'a> {
    Search::new(plan.slot(), plan.chooser(recorded, |_| None, 0), earlier)
}

/// The row that a search ends with after `budget` tries, of which those of unrecorded rows yield nothing.
pub(crate) fn replay_unattended(ranking: Ranking, recorded: &KnownDevice, budget: usize) -> Result<Option<Row>> {
    let plan = Plan::standard(ranking);
    let timings = &recorded.timings[&plan.slot()];
    let mut search = search(&plan, recorded, &[]);
    let run = Tuning::unattended(Budget::Measurements(budget)).run(&mut search, &mut bench(timings))?;
    Ok(winner(&run.records).cloned())
}

/// The timings of the one device that the files are of.
fn recorded_device(recording: &Corpus) -> Result<KnownDevice> {
    let mut timed = known_devices(recording)?.into_iter().filter(|known| !known.timings.is_empty());
    let recorded =
        timed.next().context("--replay needs a tuner file with a timing; a predicted or replayed one has none")?;
    if let Some(other) = timed.next() {
        bail!("--replay names files of both {} and {}; name those of one device", recorded.device, other.device);
    }
    Ok(recorded)
}

/// The selected tables that have timings. To name a family that has none is an error.
fn recorded_slots(selection: &Selection, recorded: &KnownDevice) -> Result<Vec<Slot>> {
    let mut slots = selection.slots();
    slots.retain(|slot| recorded.timings.contains_key(slot) && !slot.family.has_penalties());
    let is_missing = |family: &&Family| slots.iter().all(|slot| slot.family != **family);
    if let Some(family) = selection.families.iter().find(is_missing) {
        bail!("--replay has no timings of {family} in these precisions; see --families and --precisions");
    }
    ensure!(!slots.is_empty(), "--replay has no timings in these precisions; see --precisions");
    Ok(slots)
}

/// Refuses a journal with other rows or times than this recording's, whose winner would mean nothing.
fn check_earlier(journals: &Journals, ranking: &Ranking, timings: &Timings) -> Result<()> {
    /// Reading a number from JSON may change its last bit.
    const TOLERANCE: f64 = 1e-12;
    let is_recorded = |measurement: &Measurement| {
        let times = measurement.milliseconds().zip(timings.milliseconds(&measurement.row));
        let has_its_time = times.is_some_and(|(replayed, recorded)| (replayed / recorded - 1.0).abs() < TOLERANCE);
        has_its_time && ranking.index_of(&measurement.row).is_some()
    };
    if let Some(stranger) = journals.earlier(ranking.slot).iter().find(|measurement| !is_recorded(measurement)) {
        bail!(
            "{}: it is a replay of other files, or for another release, to judge by {}; name another folder",
            journals.path(ranking.slot).display(),
            ranking.slot.family.spell(&stranger.row)
        );
    }
    Ok(())
}

fn summarise(ranking: &Ranking, timings: &Timings, measurements: &[Measurement]) -> Option<ReplayedTable> {
    let row = winner(measurements)?;
    let recorded_milliseconds = timings.milliseconds(row)?;
    let best = ranking.rows.iter().filter_map(|row| timings.milliseconds(row)).reduce(f64::min)?;
    Some(ReplayedTable {
        slot: ranking.slot,
        row: row.clone(),
        parameters: ranking.slot.family.by_name(row),
        replayed: measurements.len(),
        recorded: ranking.rows.len(),
        recorded_milliseconds,
        fraction_of_best: best / recorded_milliseconds,
    })
}

/// The winners that no live run has spoken against. Nothing was run, so they count as predicted.
fn rows_to_write(tables: &[ReplayedTable], recorded: &KnownDevice) -> Vec<ChosenRow> {
    let mut rows = Vec::new();
    for ReplayedTable { slot, row, .. } in tables {
        match recorded.objection(*slot, row) {
            Some(cause) => log::warn!("{slot} keeps the library's row, since {cause}"),
            None => rows.push(ChosenRow { slot: *slot, row: row.clone(), origin: Origin::Predicted }),
        }
    }
    rows
}

/// Searches among the rows that the tuner files at `paths` have timings of, as if their device were new.
pub fn replay(options: &Options, paths: &[PathBuf], interrupt: &Interrupt) -> Result<Summary> {
    let is_time = matches!(options.budget, Some(Budget::Time(_)));
    ensure!(!is_time, "a replay takes no time; give --budget a number of measurements");
    let mut recording = Corpus::from_paths(paths)?;
    let mut knowledge = Knowledge::load(&options.sources, options.seed)?;
    recording.exclusions.extend_from_slice(&knowledge.model.corpus.exclusions);
    let recorded = recorded_device(&recording)?;
    let device = &recorded.device;
    let slots = recorded_slots(&options.selection.single_by_default(), &recorded)?;
    // No output may take their place.
    knowledge.model.corpus.files.extend(recording.files);
    let version = options.wanted_version(&knowledge);
    let outputs = Outputs { device, destinations: &options.destinations, knowledge: &knowledge, version };
    outputs.prepare(&slots, options.journals(&slots))?;
    // Every recorded row has run, so it is within the device's limits.
    let constraints = Constraints { limits: Limits::NONE, version };
    let rankings = Predictor::for_replay(&knowledge.model, &recorded)?.rankings(&slots, constraints)?;
    let plans: Vec<Plan> = rankings.into_iter().map(Plan::standard).collect();

    let _listening = interrupt.listen();
    let mut journals = Journals::open(&options.output, device, Mode::Replay, &plans)?;
    for Plan { ranking, .. } in &plans {
        check_earlier(&journals, ranking, &recorded.timings[&ranking.slot])?;
    }
    let mut tables = Vec::new();
    for plan @ Plan { ranking, .. } in &plans {
        let timings = &recorded.timings[&ranking.slot];
        let OpenJournal { mut journal, earlier } = journals.take(plan)?;
        let mut search = search(plan, &recorded, &earlier);
        search.label = format!("replaying {}", ranking.slot);
        let budget = options.budget.unwrap_or(Budget::Measurements(usual_count(ranking.slot.family)));
        let tuning = Tuning::attended(budget, earlier, Some(&mut journal), interrupt);
        let run = tuning.run(&mut search, &mut bench(timings))?;
        journal.close()?;
        if run.interrupted {
            break;
        }
        tables.extend(summarise(ranking, timings, &run.records));
    }

    let rows = rows_to_write(&tables, &recorded);
    if !rows.is_empty() {
        outputs.write(&rows)?;
    }
    Ok(Summary::replayed(device.clone(), tables, interrupt.is_requested()))
}
