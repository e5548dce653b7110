//! What a model of tables alone chooses among: the entries of the nearest tuned shapes.
//!
//! Contests teach an order among plausible configurations. A free search finds the few odd ones
//! that the network overrates, such as a grid just over one wave; an entry that won nearby is none.

use super::Estimator;
use crate::kernel::{Config, Scope, Shape};

/// Tuned shapes that lend their entries. From 40 to 150 the choices are equally good.
const LENDERS: usize = 100;

impl Estimator<'_> {
    /// The nearest tuned shapes' entries, made legal for this one. There are none if the model
    /// searches all legal configurations, or learnt from no table.
    pub fn precedents(&self, shape: Shape) -> Vec<Config> {
        let entries = &self.model.learnt.entries;
        if self.model.about.scope == Scope::Legal {
            return Vec::new();
        }
        let mut near = Vec::from_iter(entries.iter().map(|(own, ..)| own.apart(shape)).zip(0..));
        if near.len() > LENDERS {
            near.select_nth_unstable_by(LENDERS, |a, b| a.0.total_cmp(&b.0));
        }
        let borrow = |&(_, place): &(f32, usize)| {
            let (_, mut config, multiprocessors) = entries[place];
            // As many waves on this device as on the entry's own. The large kernels' grouping was never tuned.
            if !config.algorithm.is_large() {
                let share = multiprocessors as f32 / self.device.multiprocessors as f32;
                config.grouping = ((config.grouping as f32 - 0.5) * share).ceil() as u32;
            }
            self.space(shape).repair(config)
        };
        near.iter().take(LENDERS).filter_map(borrow).collect()
    }
}
