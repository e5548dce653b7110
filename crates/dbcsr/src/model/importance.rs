//! Grouped permutation importance: which features a model's choices depend on.

use rand::seq::SliceRandom;
use strum::IntoEnumIterator;

use super::estimator::Estimator;
use super::inputs::{KernelBatch, SpeedInputs};
use crate::kernel::features::{
    AccessFeatures, Column, Group, KernelFeatures, OccupancyFeatures, StreamFeatures, WorkloadFeatures,
};
use crate::kernel::{Config, Random, Shape, Workload, random};

/// Configurations around each entry. More give steadier figures, and a slower report.
const VARIANTS: usize = 48;

impl Estimator<'_> {
    /// Each group of features by name, the most important first, with the mean relative change of an estimated time
    /// when the group is shuffled among configurations near these entries.
    ///
    /// The shuffling is within a shape, so what only tells shapes apart does not count.
    pub fn importance(&self, entries: &[(Shape, Config)], workload: Workload, seed: u64) -> Vec<(&'static str, f64)> {
        let member = self.model.first_member();
        let groups = Group::iter().filter(|group| *group != Group::Problem);
        let mut importances: Vec<(Group, f64)> = groups.map(|group| (group, 0.0)).collect();
        for &(shape, entry) in entries {
            let mut random = random(seed, shape.id());
            let inputs = self.inputs_around(shape, entry, workload, &mut random);
            let original = member.log_efficiencies(&inputs);
            let mut permutation: Vec<usize> = (0..VARIANTS).collect();
            for (group, importance) in &mut importances {
                permutation.shuffle(&mut random);
                let permuted = member.log_efficiencies(&permute_group(&inputs, *group, &permutation));
                let change: f32 = permuted.iter().zip(&original).map(|(new, old)| (new - old).abs()).sum();
                *importance += f64::from(change) / (VARIANTS * entries.len()) as f64;
            }
        }
        importances.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        importances.into_iter().map(|(group, importance)| (group.into(), importance)).collect()
    }

    fn inputs_around(&self, shape: Shape, entry: Config, workload: Workload, random: &mut Random) -> SpeedInputs {
        let space = self.space(shape);
        let scope = self.model.about.scope;
        let variants: Vec<Config> = (0..VARIANTS).map(|_| scope.mutate(&space, &entry, random)).collect();
        let apparent_device = self.apparent_device();
        self.model.first_member().inputs(&KernelBatch::of_shape(shape, &variants, &apparent_device), &[workload])
    }
}

fn permute_group(inputs: &SpeedInputs, group: Group, permutation: &[usize]) -> SpeedInputs {
    let item_columns = [KernelFeatures::COLUMNS, OccupancyFeatures::COLUMNS, AccessFeatures::COLUMNS].concat();
    let context_columns = [WorkloadFeatures::COLUMNS, StreamFeatures::COLUMNS].concat();
    SpeedInputs {
        items: permute_columns(&inputs.items, &item_columns, group, permutation),
        contexts: permute_columns(&inputs.contexts, &context_columns, group, permutation),
    }
}

/// The rows, each with the group's columns taken from the row that `permutation` names for it.
fn permute_columns<const WIDTH: usize>(
    rows: &[[f32; WIDTH]],
    columns: &[Column],
    group: Group,
    permutation: &[usize],
) -> Vec<[f32; WIDTH]> {
    let mut permuted = rows.to_vec();
    for (index, _) in columns.iter().enumerate().filter(|(_, column)| column.group == group) {
        for (row, &source) in permuted.iter_mut().zip(permutation) {
            row[index] = rows[source][index];
        }
    }
    permuted
}
