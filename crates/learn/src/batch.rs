//! Greedy batch selection by the kriging believer (Ginsbourger, Le Riche and Carraro, 2010).
//!
//! Each pick is the candidate that an acquisition function likes best. It is then believed to come out at its
//! posterior mean. That moves no mean, but shrinks the variance around it, so that its like is not picked too.

use std::borrow::Cow;

use crate::posterior::{Covariance, Posterior};

/// Candidates that are being picked to be measured together.
pub struct Batch<'a, K: Clone> {
    /// It is copied only if a pick has to be believed, which for a batch of one is never.
    posterior: Cow<'a, Posterior<K>>,
    noise: f32,
    /// Those that may still be picked.
    open: Vec<usize>,
    /// Planned, and not yet in the posterior.
    planned: Vec<usize>,
}

impl<'a, K: Covariance + Clone> Batch<'a, K> {
    /// Picks among the `open` candidates. A measurement has the standard deviation `noise`.
    pub fn new(posterior: &'a Posterior<K>, noise: f32, open: Vec<usize>) -> Self {
        Self { posterior: Cow::Borrowed(posterior), noise, open, planned: Vec::new() }
    }

    /// Takes out the open candidate with the highest `acquisition`, and of equal ones the first. The function gets a
    /// candidate, its posterior mean and its standard deviation. The pick counts only once it is [planned](Self::plan).
    pub fn take_best(&mut self, acquisition: impl Fn(usize, f32, f32) -> f64) -> Option<usize> {
        self.believe_planned();
        let value = |&candidate: &usize| {
            acquisition(candidate, self.posterior.mean(candidate), self.posterior.deviation(candidate))
        };
        let values = self.open.iter().map(value).enumerate();
        let (place, _) = values.min_by(|(_, one), (_, other)| other.total_cmp(one))?;
        Some(self.open.remove(place))
    }

    /// Notes that a candidate will be measured, whoever picked it.
    pub fn plan(&mut self, candidate: usize) {
        self.open.retain(|open| *open != candidate);
        self.planned.push(candidate);
    }

    fn believe_planned(&mut self) {
        for candidate in self.planned.drain(..) {
            let mean = self.posterior.mean(candidate);
            // One that is expected to fail outright has no value to believe.
            if mean.is_finite() {
                self.posterior.to_mut().observe(candidate, mean, self.noise);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_twin_of_a_planned_candidate_gives_way_to_a_different_one() {
        // Candidates 0 and 1 are as good as the same, and look a little better than 2.
        let covariance = |i: usize, j: usize| if (i == 2) == (j == 2) { 1.0 } else { 0.0 };
        let posterior = Posterior::new(vec![0.1, 0.1, 0.0], covariance);
        let upper_bound = |_, mean: f32, deviation: f32| f64::from(mean + deviation);
        let picks = |plans: bool| {
            let mut batch = Batch::new(&posterior, 0.01, vec![0, 1, 2]);
            let mut picks = Vec::new();
            while let Some(pick) = batch.take_best(upper_bound) {
                picks.push(pick);
                if plans {
                    batch.plan(pick);
                }
            }
            picks
        };
        assert_eq!(picks(true), [0, 2, 1]);
        assert_eq!(picks(false), [0, 1, 2]);
    }
}
