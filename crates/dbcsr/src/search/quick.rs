//! Choosing for one shape while a caller waits.

use crate::kernel::{Blend, Config, Shape};
use crate::model::Estimator;
use crate::search::Search;

/// As many as leave time to load a model within 5 ms.
const EVALUATIONS: usize = 700;

impl Estimator<'_> {
    /// The best configuration that a short search on this thread finds.
    pub fn choose_quickly(self, shape: Shape, blend: &Blend) -> Config {
        let mut search = Search::new(self, shape, blend, 0);
        search.explore(EVALUATIONS);
        search.leaders(1)[0].config
    }
}
