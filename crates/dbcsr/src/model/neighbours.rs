//! Nearest neighbours as candidates: a model of tables alone chooses among the entries of the nearest tuned shapes.
//!
//! The listwise loss teaches an order among plausible configurations. A free search finds the few odd ones that the
//! network overrates, such as a grid just over one wave; an entry that won nearby is none of those.

use super::estimator::Estimator;
use super::fitted::TunedEntry;
use crate::kernel::{Config, Scope, Shape};

/// Tuned shapes whose entries are candidates. From 40 to 150 the choices are equally good.
const NEIGHBOURS: usize = 100;

impl Estimator<'_> {
    /// The nearest tuned shapes' entries, made legal for this one. There are none if the model searches all legal
    /// configurations, or learnt from no table.
    pub fn nearest_entries(&self, shape: Shape) -> Vec<Config> {
        if self.model.about.scope != Scope::Autotuner {
            return Vec::new();
        }
        let entries = self.model.learnt.entries.iter();
        let mut nearest: Vec<(f32, &TunedEntry)> = entries.map(|entry| (entry.shape.distance(shape), entry)).collect();
        if nearest.len() > NEIGHBOURS {
            nearest.select_nth_unstable_by(NEIGHBOURS, |(a, _), (b, _)| a.total_cmp(b));
            nearest.truncate(NEIGHBOURS);
        }
        let space = self.space(shape);
        nearest.into_iter().filter_map(|(_, entry)| space.repair(self.with_as_many_waves(entry))).collect()
    }

    /// An entry's configuration, with a grouping that gives as many waves on this device as on the entry's own.
    fn with_as_many_waves(&self, entry: &TunedEntry) -> Config {
        let config = entry.config;
        // The large kernels' grouping was never tuned.
        if config.algorithm.is_large() {
            return config;
        }
        let ratio = entry.multiprocessors as f32 / self.device.multiprocessors as f32;
        // A grouping is a quotient rounded up, so the exact one lay half a step below it on average.
        let exact_grouping = config.grouping as f32 - 0.5;
        Config { grouping: (exact_grouping * ratio).ceil() as u32, ..config }
    }
}
