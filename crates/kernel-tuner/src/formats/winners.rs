//! What the tables have in common: each of their records is one of the best configurations of a GPU and size.

use anyhow::{Result, ensure};
use serde_json::{Map, Value as Json};

use crate::results::{Entry, Objective, Ranked, RecordedRun};
use crate::space::{Config, Size};

/// As `store_results`, keep what is within this fraction of the best.
const MARGIN: f64 = 0.03;
/// Each record is compared with the runs before it, so a file with very many would take too long.
const MAX_RUNS: usize = 10_000;

/// A record of a table.
pub(super) struct Winner {
    pub device: String,
    pub size: Size,
    pub config: Config,
    /// Its other members, among which is the objective.
    pub fields: Map<String, Json>,
}

impl Winner {
    /// Files it under its GPU and size.
    pub fn add_to(self, runs: &mut Vec<RecordedRun>, objective: &str) -> Result<()> {
        ensure!(self.fields.get(objective).is_some_and(Json::is_number), "it has no number for {objective}");
        let entry = Entry { config: self.config, failure: None, times: Vec::new(), fields: self.fields };
        match runs.iter_mut().rfind(|run| run.is_of(&self.device, &self.size)) {
            Some(run) => run.entries.push(entry),
            None => runs.push(RecordedRun::of_winner(&self.device, &self.size, entry)),
        }
        ensure!(runs.len() <= MAX_RUNS, "more than the limit of {MAX_RUNS} pairs of GPU and size");
        Ok(())
    }
}

/// The entries of a run that are close to its best, the best first. One that holds only winners keeps them all.
pub(super) fn near_best<'a>(run: &'a RecordedRun, objective: &Objective) -> Vec<Ranked<'a>> {
    let mut ranked = run.ranked(objective);
    if let Some(&Ranked { value: best, .. }) = ranked.first()
        && !run.winners_only
    {
        ranked.retain(|other| (other.value - best).abs() <= MARGIN * best.abs());
    }
    ranked
}

/// Says in an entry's record if its value is only an estimate.
pub(super) fn mark_prediction(record: &mut Json, entry: &Entry) {
    if entry.is_predicted() {
        record[Entry::PREDICTED] = true.into();
    }
}
