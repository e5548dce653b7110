//! What a search has seen so far.

use rand::Rng;
use rand::seq::SliceRandom;

use crate::results::{Objective, Observation};

/// Beating the best so far by this fraction is progress. Less may be the noise of a timing.
const PROGRESS: f64 = 0.02;

/// The observations in the order of their arrival.
pub(super) struct History {
    pub objective: Objective,
    pub observations: Vec<Observation>,
    /// The best value so far.
    pub best: Option<f64>,
    /// How many observations there were after the last that was progress.
    pub count_at_progress: usize,
}

impl History {
    pub fn new(objective: Objective) -> Self {
        Self { objective, observations: Vec::new(), best: None, count_at_progress: 0 }
    }

    fn cost(&self, value: Option<f64>) -> f64 {
        value.map_or(f64::INFINITY, |value| self.objective.cost(value))
    }

    pub fn add(&mut self, observation: Observation) {
        let value = observation.value;
        self.observations.push(observation);
        let cost = self.cost(value);
        let lowest_cost = self.cost(self.best);
        if cost + PROGRESS * cost.abs() < lowest_cost {
            self.count_at_progress = self.observations.len();
        }
        if cost < lowest_cost {
            self.best = value;
        }
    }

    /// The values of those that ran.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.observations.iter().filter_map(|observation| observation.value)
    }

    /// Up to `count` that stand for all: the best make up the first half, and a sample of the others the rest.
    pub fn subset(&self, count: usize, random: &mut impl Rng) -> Vec<&Observation> {
        let mut subset: Vec<&Observation> = self.observations.iter().collect();
        subset.sort_by(|a, b| self.cost(a.value).total_cmp(&self.cost(b.value)));
        if subset.len() > count {
            subset[count / 2..].shuffle(random);
        }
        subset.truncate(count);
        subset
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{failed, timed};

    #[test]
    fn a_gain_within_the_noise_is_the_best_but_no_progress() {
        let mut history = History::new(Objective::time());
        for entry in [failed(&[1]), timed(&[2], 10.0), timed(&[3], 9.0), timed(&[4], 8.9), timed(&[5], 12.0)] {
            history.add(Observation::of(&entry, &Objective::time()));
        }
        assert_eq!((history.best, history.count_at_progress), (Some(8.9), 3));
    }
}
