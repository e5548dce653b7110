//! Which candidates to measure next: Bayesian optimisation by the upper confidence bound, in batches.

use anyhow::Result;
use kernelseer_core::{Room, Strategy};
use kernelseer_learn::Batch;

use super::measurement::{Measurement, Outcome, Round};
use crate::bench::PARALLEL_ROWS;
use crate::model::Ranking;
use crate::model::correction::{self, NOISE, Observation};

/// How many standard deviations count in a candidate's favour at first. It was chosen with the constants of the
/// Gaussian process.
const EXPLORATION: f32 = 1.2;
/// The fraction of that which is given up by the end of the budget, when little is left to exploit a discovery with.
const EXPLORATION_DECAY: f32 = 0.5;

/// The search of one table.
pub(super) struct Search<'a> {
    ranking: &'a Ranking,
    /// What the progress line calls the table.
    label: String,
    /// The candidates that have not been proposed.
    open: Vec<usize>,
    observations: Vec<Observation>,
    is_round_under_way: bool,
}

/// The weight of the standard deviation, after `tried` of `planned` candidates.
fn exploration(tried: usize, planned: usize) -> f32 {
    // The first is the model's own choice, so that the result is never worse than the prediction.
    if tried == 0 {
        return 0.0;
    }
    EXPLORATION * (1.0 - EXPLORATION_DECAY * tried as f32 / planned as f32)
}

impl<'a> Search<'a> {
    /// One that goes on from `earlier` measurements.
    pub fn new(ranking: &'a Ranking, label: String, earlier: &[Measurement]) -> Self {
        let open = (0..ranking.rows.len()).collect();
        let mut search = Self { ranking, label, open, observations: Vec::new(), is_round_under_way: false };
        search.learn(earlier);
        search
    }

    fn learn(&mut self, measurements: &[Measurement]) {
        for measurement in measurements {
            // An earlier run may have had another model or release, and so other candidates.
            let Some(candidate) = self.ranking.index_of(&measurement.row) else { continue };
            self.open.retain(|open| *open != candidate);
            if measurement.outcome != Outcome::Unrecorded {
                self.observations.push(Observation { candidate, milliseconds: measurement.milliseconds() });
            }
        }
    }
}

impl Strategy for Search<'_> {
    type Job = Round;
    type Record = Measurement;

    fn propose(&mut self, room: Room) -> Result<Vec<Round>> {
        let affordable = room.measurements.min(self.open.len());
        if affordable == 0 {
            return Ok(Vec::new());
        }
        let tried = self.ranking.rows.len() - self.open.len();
        let posterior = correction::posterior(self.ranking, &self.observations);
        let mut batch = Batch::new(&posterior, NOISE, self.open.clone());
        let mut rows = Vec::new();
        while rows.len() < affordable.min(PARALLEL_ROWS) {
            let weight = exploration(tried + rows.len(), tried + affordable);
            let upper_bound = |_, mean: f32, deviation: f32| f64::from(mean + weight * deviation);
            let candidate = batch.take_best(upper_bound).expect("no more are taken than are open");
            batch.plan(candidate);
            self.open.retain(|open| *open != candidate);
            rows.push(self.ranking.rows[candidate].clone());
        }
        self.is_round_under_way = true;
        Ok(vec![Round { rows }])
    }

    fn observe(&mut self, _round: &Round, measurements: &[Measurement]) {
        self.is_round_under_way = false;
        self.learn(measurements);
    }

    /// The final needs the workers, so it would have to wait for that round anyway.
    fn needs_overtime(&self) -> bool {
        self.is_round_under_way
    }

    fn status(&self) -> Option<String> {
        let times = self.observations.iter().filter_map(|observation| observation.milliseconds);
        Some(match times.reduce(f64::min) {
            Some(fastest) => format!("{}, best {fastest:.3} ms", self.label),
            None => self.label.clone(),
        })
    }

    fn describe(&self, measurement: &Measurement) -> String {
        let slot = self.ranking.slot;
        format!("{slot} with {}", slot.family.spell(&measurement.row))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use kernelseer_core::{Budget, Replay, Tuning};

    use super::*;
    use crate::bench::Fault;
    use crate::model::coordinate;
    use crate::space::{Family, Parameter, Row, Slot, legal_stages};

    /// The 144 rows of `copy`, with a preference for small values.
    fn ranking() -> Ranking {
        let rows = legal_stages(Family::Copy);
        let expected = |row: &Row| -0.03 * row.iter().map(|&value| coordinate(value)).sum::<f32>();
        let expected = rows.iter().map(expected).collect();
        Ranking { slot: Slot::single(Family::Copy), rows, expected }
    }

    /// The largest is 8 * 8.
    fn elements_per_thread(row: &Row) -> u32 {
        Family::Copy.value(row, Parameter::COPY_VW) * Family::Copy.value(row, Parameter::COPY_WPT)
    }

    fn planted_time(row: &Row) -> Outcome {
        Outcome::Milliseconds(f64::from(elements_per_thread(row)).powf(-0.3))
    }

    fn search(budget: usize, earlier: Vec<Measurement>, outcome: fn(&Row) -> Outcome) -> Vec<Measurement> {
        let ranking = ranking();
        let measure = |row: &Row| Measurement::new(row.clone(), outcome(row));
        let mut bench = Replay::new(|round: &Round| Ok(round.rows.iter().map(measure).collect()));
        let mut search = Search::new(&ranking, String::new(), &earlier);
        let tuning = Tuning { earlier, ..Tuning::unattended(Budget::Measurements(budget)) };
        tuning.run(&mut search, &mut bench).unwrap().records
    }

    fn distinct_rows(measurements: &[Measurement]) -> usize {
        measurements.iter().map(|measurement| &measurement.row).collect::<BTreeSet<_>>().len()
    }

    #[test]
    fn ten_measurements_overcome_a_ranking_that_points_the_wrong_way() {
        let tried = search(10, Vec::new(), planted_time);
        assert_eq!(tried.len(), 10);
        assert_eq!(tried[0].row, ranking().rows[0]);
        assert!(tried.iter().any(|measurement| elements_per_thread(&measurement.row) == 64), "{tried:?}");
    }

    #[test]
    fn a_budget_beyond_the_space_tries_each_row_once_even_if_all_fail() {
        let tried = search(500, Vec::new(), |_| Outcome::Rejected(Fault::illegal(String::new())));
        assert_eq!([tried.len(), distinct_rows(&tried)], [144, 144]);
    }

    #[test]
    fn a_resumed_search_goes_on_as_if_it_had_not_stopped() {
        let whole = search(10, Vec::new(), planted_time);
        assert_eq!(search(10, whole[..4].to_vec(), planted_time), whole);
    }

    #[test]
    fn an_earlier_row_that_is_no_candidate_still_counts_towards_the_budget() {
        let stranger = Measurement::new(vec![64, 1, 1, 1], Outcome::Milliseconds(1.0));
        let tried = search(4, vec![stranger], planted_time);
        assert_eq!([tried.len(), distinct_rows(&tried)], [4, 4]);
    }
}
