//! Choosing among a ranking's rows: Bayesian optimisation by the upper confidence bound, in batches.

use anyhow::Result;
use kernelseer_learn::Batch;

use super::measurement::{Measurement, Outcome};
use super::search::Chooser;
use crate::model::Ranking;
use crate::model::correction::{self, NOISE, Observation};
use crate::space::Parameter::{WGS2, WPT2};
use crate::space::{Family, Row};

/// How many standard deviations count in a candidate's favour at first. It was chosen with the constants of the
/// Gaussian process.
const EXPLORATION: f32 = 1.2;
/// The fraction of that which is given up by the end of the budget, when little is left to exploit a discovery with.
const EXPLORATION_DECAY: f32 = 0.5;

/// The weight of the standard deviation, after `tried` of `planned` candidates.
fn exploration(tried: usize, planned: usize) -> f32 {
    // The first is the model's own choice, so that the result is never worse than the prediction.
    if tried == 0 {
        return 0.0;
    }
    EXPLORATION * (1.0 - EXPLORATION_DECAY * tried as f32 / planned as f32)
}

/// How many times as long as usual a row takes to compile. `xgemv_fast` unrolls a loop over its work-group and each
/// thread's work, which takes NVIDIA's driver a second for 128 passes, and over ten for 1,024.
fn compile_cost(family: Family, row: &Row) -> f32 {
    const USUAL_PASSES: f32 = 128.0;
    match family {
        Family::XgemvFast => (family.value(row, WGS2) as f32 * family.value(row, WPT2) as f32 / USUAL_PASSES).max(1.0),
        _ => 1.0,
    }
}

pub(super) struct RankedChooser<'a> {
    ranking: &'a Ranking,
}

impl<'a> RankedChooser<'a> {
    pub fn new(ranking: &'a Ranking) -> Self {
        Self { ranking }
    }
}

impl Chooser for RankedChooser<'_> {
    fn choose(&mut self, tried: &[Measurement], count: usize, left: usize) -> Result<Vec<Row>> {
        let mut open: Vec<usize> = (0..self.ranking.rows.len()).collect();
        let mut observations = Vec::new();
        for measurement in tried {
            // An earlier run may have had another model or release, and so other candidates.
            let Some(candidate) = self.ranking.index_of(&measurement.row) else { continue };
            open.retain(|open| *open != candidate);
            if measurement.outcome != Outcome::Unrecorded {
                observations.push(Observation { candidate, milliseconds: measurement.milliseconds() });
            }
        }
        let done = self.ranking.rows.len() - open.len();
        let affordable = left.min(open.len());
        let posterior = correction::posterior(self.ranking, &observations);
        let mut batch = Batch::new(&posterior, NOISE, open);
        let mut rows = Vec::new();
        while rows.len() < affordable.min(count) {
            let weight = exploration(done + rows.len(), done + affordable);
            // A row that is slow to compile is tried for its promise, but hardly to learn from.
            let upper_bound = |candidate: usize, mean: f32, deviation: f32| {
                f64::from(
                    mean + weight * deviation / compile_cost(self.ranking.slot.family, &self.ranking.rows[candidate]),
                )
            };
            let candidate = batch.take_best(upper_bound).expect("no more are taken than are open");
            batch.plan(candidate);
            rows.push(self.ranking.rows[candidate].clone());
        }
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use kernelseer_core::{Budget, Replay, Tuning};

    use super::*;
    use crate::bench::Fault;
    use crate::model::coordinate;
    use crate::space::{Parameter, Slot, legal_stages};
    use crate::tune::measurement::Round;
    use crate::tune::search::Search;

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
        let mut search = Search::new(ranking.slot, Box::new(RankedChooser::new(&ranking)), &earlier);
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
