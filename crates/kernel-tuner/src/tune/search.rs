//! The search as a strategy of the one loop: the default first, and then batches of the optimiser's choices.

use std::time::{Duration, Instant};

use anyhow::Result;
use kernelseer_core::{Budget, Room, Strategy};

use super::optimiser::Optimiser;
use crate::bench::Job;
use crate::figure::figure;
use crate::results::{Entry, Observation};
use crate::space::{Config, describe};

/// A budget in measurements may have one more under way for each so many of it. What is chosen before the others'
/// outcomes are known is chosen worse, which a small budget cannot make up for.
const BUDGET_PER_PARALLEL_JOB: usize = 25;
/// Nothing is chosen until one part in this many of the jobs has finished, since a choice costs less in a batch.
const MIN_BATCH_DIVISOR: usize = 4;

/// A search under way.
pub(crate) struct Search<'a> {
    optimiser: Optimiser<'a>,
    /// Whether the budget covers all candidates.
    is_exhaustive: bool,
    /// How many jobs it has under way at most, however many the bench takes.
    max_under_way: usize,
    /// The default configuration, until it has been measured.
    awaited_default: Option<Config>,
    /// The longest that a choice has taken.
    pub slowest_choice: Duration,
}

impl<'a> Search<'a> {
    /// Goes on from the `earlier` entries. A `default` that they lack is measured whatever the budget.
    pub fn new(mut optimiser: Optimiser<'a>, budget: Budget, earlier: &[Entry], default: Option<&Config>) -> Self {
        for entry in earlier {
            optimiser.observe(Observation::of(entry, &optimiser.history.objective));
        }
        let mut awaited_default = None;
        if let Some(default) = default
            && optimiser.claim(default)
        {
            awaited_default = Some(default.clone());
        }
        let is_exhaustive = optimiser.candidates.are_covered_by(budget);
        let max_under_way = match budget {
            Budget::Measurements(limit) if !is_exhaustive => 1 + limit / BUDGET_PER_PARALLEL_JOB,
            _ => usize::MAX,
        };
        Self { optimiser, is_exhaustive, max_under_way, awaited_default, slowest_choice: Duration::ZERO }
    }

    /// How many configurations to choose now.
    fn batch_size(&self, room: Room) -> usize {
        let under_way = self.optimiser.pending();
        let width = self.max_under_way.min(under_way + room.jobs);
        let free = width.saturating_sub(under_way);
        if room.is_overtime || free < width / MIN_BATCH_DIVISOR {
            0
        } else if room.is_exact {
            free.min(room.measurements)
        } else {
            free
        }
    }
}

impl Strategy for Search<'_> {
    type Job = Job;
    type Record = Entry;

    fn baseline(&mut self) -> Vec<Job> {
        self.awaited_default.iter().cloned().map(Job::single).collect()
    }

    fn propose(&mut self, room: Room) -> Result<Vec<Job>> {
        let count = self.batch_size(room);
        if count == 0 {
            return Ok(Vec::new());
        }
        let start = Instant::now();
        let chosen =
            if self.is_exhaustive { self.optimiser.propose_any(count) } else { self.optimiser.propose(count)? };
        let per_choice = start.elapsed() / chosen.len().max(1) as u32;
        self.slowest_choice = self.slowest_choice.max(per_choice);
        Ok(chosen.into_iter().map(Job::single).collect())
    }

    fn observe(&mut self, _job: &Job, entries: &[Entry]) {
        for entry in entries {
            self.optimiser.observe(Observation::of(entry, &self.optimiser.history.objective));
            if self.awaited_default.as_ref() == Some(&entry.config) {
                self.awaited_default = None;
            }
        }
    }

    /// Without the default's time, nobody could say what the search gained.
    fn needs_overtime(&self) -> bool {
        self.awaited_default.is_some()
    }

    fn status(&self) -> Option<String> {
        let history = &self.optimiser.history;
        Some(format!("best {} {}", history.objective.name, figure(history.best?)))
    }

    fn describe(&self, entry: &Entry) -> String {
        describe(&self.optimiser.candidates.space.names, &entry.config)
    }
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;

    use kernelseer_core::{Shard, Tuning};
    use serde_json::json;

    use super::*;
    use crate::model::{Model, Prior};
    use crate::results::{Objective, best};
    use crate::space::{Candidates, distinct};
    use crate::testing::{SimulatedBench, config, failed, problem, results, run, t1, timed};

    fn search<'a>(candidates: &'a Candidates, budget: Budget, default: Option<&Config>) -> Search<'a> {
        let optimiser = Optimiser::new(Cow::Borrowed(candidates), None, &Objective::time(), Shard::WHOLE, 0).unwrap();
        Search::new(optimiser, budget, &[], default)
    }

    #[test]
    fn a_search_closes_in_on_the_optimum_of_a_billion_combinations() {
        let parameters: Vec<_> = ('a'..='i').map(|name| json!({"Name": name, "Values": "range(1, 11)"})).collect();
        let space = json!({"TuningParameters": parameters, "Conditions": [{"Expression": "a <= b"}]});
        let candidates = problem(&json!({"ConfigurationSpace": space})).candidates().unwrap();
        // Each parameter is best at 7.
        let penalty = |value: &i64| (*value as f64 / 7.0).ln().powi(2);
        let mut bowl = SimulatedBench::new(|values| Some(1.0 + values.iter().map(penalty).sum::<f64>()));

        let budget = Budget::Measurements(120);
        let entries =
            Tuning::unattended(budget).run(&mut search(&candidates, budget, None), &mut bowl).unwrap().records;
        assert_eq!(entries.len(), 120);
        let configs = distinct(entries.iter().map(|entry| entry.config.clone()).collect());
        assert!(configs.len() == 120 && configs.iter().all(|config| candidates.contains(config).unwrap()));
        // The best of 120 random ones takes about 2.
        let time = best(&entries, &Objective::time()).unwrap().value;
        assert!(time < 1.15, "{time}");
    }

    #[test]
    fn a_search_finds_the_optimum_where_its_model_saw_only_failures() {
        let candidates = problem(&t1("range(1, 201)", &[])).candidates().unwrap();
        let elsewhere = (1..=200).map(|x| if x > 100 { failed(&[x]) } else { timed(&[x], x as f64) }).collect();
        let model = Model::train(&results(vec![run("A", 9, elsewhere)]), &Objective::time(), 0).unwrap();
        let prior = Some(Prior::new(&model, "B", &[9].into()));
        let optimiser = Optimiser::new(Cow::Borrowed(&candidates), prior, &Objective::time(), Shard::WHOLE, 0).unwrap();
        let mut here = SimulatedBench::new(|values| Some(if values[0] > 150 { 1.0 } else { 2.0 }));

        let budget = Budget::Measurements(12);
        let mut search = Search::new(optimiser, budget, &[], None);
        let entries = Tuning::unattended(budget).run(&mut search, &mut here).unwrap().records;
        assert_eq!(entries[0].config, config(&[1]));
        assert_eq!(best(&entries, &Objective::time()).unwrap().value, 1.0);
    }

    #[test]
    fn a_small_budget_keeps_few_under_way_unless_it_covers_the_space() {
        let candidates = problem(&t1("range(100)", &[])).candidates().unwrap();
        let first_batch = |budget: &str| {
            let room = Room { jobs: 20, measurements: 100, is_exact: true, is_overtime: false };
            search(&candidates, budget.parse().unwrap(), None).propose(room).unwrap().len()
        };
        assert_eq!(["24", "50", "100", "1m"].map(first_batch), [1, 3, 20, 20]);
    }

    #[test]
    fn the_default_is_measured_even_if_the_time_is_up() {
        let candidates = problem(&t1("range(100)", &[])).candidates().unwrap();
        let budget = Budget::Time(Duration::ZERO);
        let mut search = search(&candidates, budget, Some(&config(&[42])));
        let run = Tuning::unattended(budget).run(&mut search, &mut SimulatedBench::new(|_| Some(1.0))).unwrap();
        let configs: Vec<Config> = run.records.into_iter().map(|entry| entry.config).collect();
        assert_eq!(configs, [config(&[42])]);
    }
}
