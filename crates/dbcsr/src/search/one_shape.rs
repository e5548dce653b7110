//! Searches of a single shape on the caller's thread.

use super::evolution::Search;
use crate::kernel::{Blend, Config, Shape};
use crate::model::Estimator;

/// As many as leave time to load a model within 5 ms.
const QUICK_EVALUATIONS: usize = 700;
/// About twice as many for an explanation, so that the algorithms that lose are tried too.
const SURVEY_EVALUATIONS: usize = 1500;
/// As many as a shape gets in a small table.
const THOROUGH_EVALUATIONS: usize = 7200;

impl Estimator<'_> {
    /// The best configuration that a short search finds, for a caller that waits.
    pub fn choose_quickly(self, shape: Shape, blend: &Blend) -> Config {
        let mut search = Search::new(self, shape, blend, 0);
        search.explore(QUICK_EVALUATIONS);
        search.elites(1)[0].config
    }

    /// The best configuration that a long search finds.
    pub fn choose_thoroughly(self, shape: Shape, blend: &Blend, seed: u64) -> Config {
        let mut search = Search::new(self, shape, blend, seed);
        search.start(THOROUGH_EVALUATIONS);
        search.elites(1)[0].config
    }

    /// The best configuration of each algorithm that a search comes across, the best first.
    pub fn best_of_each_algorithm(&self, shape: Shape, blend: &Blend, seed: u64) -> Vec<Config> {
        let mut search = Search::new(*self, shape, blend, seed);
        search.start(SURVEY_EVALUATIONS);
        let mut best: Vec<Config> = Vec::new();
        for elite in search.elites(usize::MAX) {
            let is_new_algorithm = best.iter().all(|config| config.algorithm != elite.config.algorithm);
            if is_new_algorithm && elite.cost.is_finite() {
                best.push(elite.config);
            }
        }
        best
    }
}
