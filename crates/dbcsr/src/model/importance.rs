//! Which features a model's choices depend on.

use rand::seq::SliceRandom;

use super::Estimator;
use super::estimator::kernels;
use crate::kernel::features::{self, KERNEL, OCCUPANCY};
use crate::kernel::{Config, Shape, Workload};

/// Configurations around each entry.
const VARIANTS: usize = 48;

impl Estimator<'_> {
    /// Permutation importance, highest first: the mean relative change of an estimated time when a
    /// group of features is shuffled among configurations near these entries.
    ///
    /// The shuffling is within a shape, so what only tells shapes apart does not count.
    pub fn importance(&self, entries: &[(Shape, Config)], workload: Workload, seed: u64) -> Vec<(&'static str, f64)> {
        let member = &self.model.learnt.members[0];
        let mut changes = features::GROUPS.map(|(name, _)| (name, 0.0));
        for &(shape, entry) in entries {
            let (space, mut random) = (self.space(shape), crate::kernel::random(seed, shape.id()));
            let variants =
                Vec::from_iter((0..VARIANTS).map(|_| self.model.about.scope.mutate(&space, &entry, &mut random)));
            let seen = self.seen();
            let (kernels, features) = kernels(&seen, shape, &variants);
            let (items, cases) = member.inputs(&kernels, &features, &[workload]);
            let (plain, mut donors) = (member.shares(&items, &cases), Vec::from_iter(0..VARIANTS));
            for ((_, change), (_, columns)) in changes.iter_mut().zip(features::GROUPS) {
                donors.shuffle(&mut random);
                let (mut mixed_items, mut mixed_cases) = (items.clone(), cases.clone());
                for (row, &donor) in donors.iter().enumerate() {
                    for column in columns.iter().cloned().flatten() {
                        match column.checked_sub(KERNEL + OCCUPANCY) {
                            None => mixed_items[row][column] = items[donor][column],
                            Some(column) => mixed_cases[row][column] = cases[donor][column],
                        }
                    }
                }
                let mixed = member.shares(&mixed_items, &mixed_cases);
                let total: f32 = mixed.iter().zip(&plain).map(|(mixed, plain)| (mixed - plain).abs()).sum();
                *change += f64::from(total) / (VARIANTS * entries.len()) as f64;
            }
        }
        changes.sort_by(|a, b| b.1.total_cmp(&a.1));
        changes.into()
    }
}
