//! Which candidates to measure next: a Gaussian process over the ranking's errors.

use anyhow::Result;
use kernelseer_learn::Posterior;

use super::profile::HOPELESS;
use super::ranking::Ranking;
use super::weights::coordinate;
use crate::{Limits, Row};

/// Candidates that are chosen together, so that they can be compiled at the same time.
pub(crate) const ROUND: usize = 2;
/// Standard deviations, in the logarithm of speed: of a measurement, of the ranking's error for one
/// row, and of the factor by which the device spreads its rows more or less than expected.
const NOISE: f32 = 0.07;
const ERROR: f32 = 0.35;
const SPREAD: f32 = 0.4;
/// The error in the effect of one parameter lasts for about this many doublings.
const REACH: f32 = 3.0;
/// This share of the error is a sum of single parameters' effects; the rest is in their interplay.
const SINGLE: f32 = 0.7;
/// How many standard deviations count in a candidate's favour at first; in the end half as many do.
const CURIOSITY: f32 = 1.2;

/// What came of trying a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Milliseconds(f64),
    Failed,
    /// A replay has no time for it.
    Unknown,
}

impl Ranking {
    /// Each row's coordinates, and those of its work-group's size.
    fn points(&self) -> Vec<Vec<f32>> {
        let point = |row: &Row| {
            let size = Limits::needed(self.slot, row).work_group as u32;
            row.iter().chain([&size]).map(|&value| coordinate(value) / REACH).collect()
        };
        self.rows.iter().map(point).collect()
    }

    fn posterior(&self, tried: &[(usize, Outcome)]) -> Posterior<impl Fn(usize, usize) -> f32 + use<'_>> {
        let points = self.points();
        let mut posterior = Posterior::new(self.expected.clone(), move |i: usize, j: usize| {
            let steps = || points[i].iter().zip(&points[j]).map(|(a, b)| (a - b).abs());
            let count = points[i].len() as f32;
            let single = steps().map(|step| (-step).exp()).sum::<f32>() / count;
            let interplay = (-steps().sum::<f32>() / count.sqrt()).exp();
            // The 1 stands for the best speed, which is unknown.
            1.0 + SPREAD * SPREAD * self.expected[i] * self.expected[j]
                + ERROR * ERROR * (SINGLE * single + (1.0 - SINGLE) * interplay)
        });
        let time = |outcome| if let Outcome::Milliseconds(time) = outcome { Some(time.max(1e-9)) } else { None };
        let best = tried.iter().filter_map(|&(_, outcome)| time(outcome)).reduce(f64::min).unwrap_or(1.0);
        let share = |outcome| time(outcome).map(|time| ((best / time).ln() as f32).max(HOPELESS));
        let worst = tried.iter().filter_map(|&(_, outcome)| share(outcome)).fold(HOPELESS / 2.0, f32::min);
        for &(index, outcome) in tried.iter().filter(|(_, outcome)| *outcome != Outcome::Unknown) {
            posterior.observe(index, share(outcome).unwrap_or(worst), NOISE);
        }
        posterior
    }

    /// Tries up to `budget` rows, in rounds, and gives them with their outcomes in that order.
    pub fn search(
        &self,
        budget: usize,
        mut measure: impl FnMut(&[&Row]) -> Result<Vec<Outcome>>,
    ) -> Result<Vec<(usize, Outcome)>> {
        let (budget, mut tried) = (budget.min(self.rows.len()), Vec::new());
        while tried.len() < budget {
            let (mut posterior, mut round) = (self.posterior(&tried), Vec::new());
            while round.len() < ROUND && tried.len() + round.len() < budget {
                let done = tried.len() + round.len();
                let curiosity = if done == 0 { 0.0 } else { CURIOSITY * (1.0 - 0.5 * done as f32 / budget as f32) };
                let promise = |index: usize| posterior.mean(index) + curiosity * posterior.deviation(index);
                let fresh = |index: &usize| !round.contains(index) && tried.iter().all(|(old, _)| old != index);
                let next = (0..self.rows.len()).filter(fresh).min_by(|&a, &b| promise(b).total_cmp(&promise(a)));
                let next = next.expect("the budget is no larger than the ranking");
                posterior.observe(next, posterior.mean(next), NOISE);
                round.push(next);
            }
            let outcomes = measure(&Vec::from_iter(round.iter().map(|&index| &self.rows[index])))?;
            tried.extend(round.into_iter().zip(outcomes));
        }
        Ok(tried)
    }

    /// The row to take given some of the device's own timings, and whether it is among them. An
    /// untimed row must be likely to beat the fastest by more than its own uncertainty.
    pub fn choose(&self, trials: &[(Row, f64)]) -> Option<(&Row, bool)> {
        let timed = trials.iter().filter_map(|(row, time)| Some((self.rows.iter().position(|own| own == row)?, *time)));
        let mut timed = Vec::from_iter(timed);
        timed.sort_by(|a, b| a.1.total_cmp(&b.1));
        let Some(&(fastest, _)) = timed.first() else { return self.rows.first().map(|row| (row, false)) };
        let posterior =
            self.posterior(&Vec::from_iter(timed.iter().map(|&(index, time)| (index, Outcome::Milliseconds(time)))));
        let sure = |index: usize| posterior.mean(index) - posterior.deviation(index);
        let untimed = (0..self.rows.len()).filter(|index| timed.iter().all(|(old, _)| old != index));
        let better = untimed.max_by(|&a, &b| sure(a).total_cmp(&sure(b))).filter(|&index| sure(index) > 0.0);
        Some((&self.rows[better.unwrap_or(fastest)], better.is_none()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Family, Precision, Slot};

    /// Of 144 rows the best has COPY_VW=8 and COPY_WPT=8, but the ranking prefers small values.
    fn planted() -> (Ranking, impl Fn(&Row) -> f64) {
        let rows = Family::Copy.complete_stages();
        let expected = rows.iter().map(|row| -0.03 * row.iter().map(|&value| coordinate(value)).sum::<f32>()).collect();
        let ranking = Ranking { slot: Slot { family: Family::Copy, precision: Precision::Single }, rows, expected };
        (ranking, |row: &Row| f64::from(row[2] * row[3]).powf(-0.3))
    }

    #[test]
    fn ten_measurements_overcome_a_ranking_that_points_the_wrong_way() {
        let (ranking, time) = planted();
        let tried =
            ranking.search(10, |rows| Ok(rows.iter().map(|row| Outcome::Milliseconds(time(row))).collect())).unwrap();
        assert_eq!((tried.len(), tried[0].0), (10, 0));
        assert!(tried.iter().any(|&(index, _)| ranking.rows[index][2..] == [8, 8]), "{tried:?}");
    }

    #[test]
    fn a_budget_beyond_the_space_tries_each_row_once_even_if_all_fail() {
        let tried = planted().0.search(500, |rows| Ok(vec![Outcome::Failed; rows.len()])).unwrap();
        assert_eq!(std::collections::BTreeSet::from_iter(tried.iter().map(|(index, _)| index)).len(), 144);
    }
}
