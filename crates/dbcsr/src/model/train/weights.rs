//! From observations to what the learners read, and how much each row counts.

use anyhow::Result;
use kernelseer_learn::Classifier;
use ndarray::Array2;
use rand::Rng;
use rustc_hash::FxHashMap;

use crate::kernel::features::{KERNEL, Kernel};
use crate::kernel::{Limits, Observation, Shape, Workload, is_legal};
use crate::model::member::Example;

/// Only the order near the top matters, so a time counts by (the shape's best time / it) to this power.
const SHARPNESS: f32 = 3.5;
/// Even the slowest count this much, or the search would stray among them.
const LEAST_WEIGHT: f32 = 0.03;
/// The networks learn from at most this many rows, which they then see about ten times each. Their
/// inputs take five times the memory of the rows themselves.
pub(super) const MOST_ROWS: usize = 400_000;
/// The classifier of failures sees about this many rows at most.
const CLASSIFIER_ROWS: usize = 6000;
/// A device that is this much further from the target counts e times less. Generations disagree
/// about their winners, so the nearest has to lead.
const REACH: f32 = 0.3;

/// How much data of each of these devices count for `target`: 1 for the nearest.
pub(super) fn relevance<'a>(devices: impl Iterator<Item = &'a Limits>, target: &Limits) -> Vec<f32> {
    let distances = Vec::from_iter(devices.map(|device| device.distance(target) as f32));
    let nearest = distances.iter().copied().fold(f32::INFINITY, f32::min);
    distances.iter().map(|distance| ((nearest - distance) / REACH).exp()).collect()
}

/// At most `most` of the rows, in their order. They are drawn evenly from each device's shapes, so
/// that a few exhaustively measured shapes do not crowd out the thinly measured ones.
pub(super) fn thin<'a>(rows: &[&'a Observation], most: usize, seed: u64) -> Vec<&'a Observation> {
    if rows.len() <= most {
        return rows.to_vec();
    }
    let group = |row: &'a Observation| (&*row.setup.device.name, row.shape);
    let mut sizes: FxHashMap<(&str, Shape), usize> = FxHashMap::default();
    rows.iter().for_each(|row| *sizes.entry(group(row)).or_default() += 1);
    // Each row draws a place in its group's queue, and all queues are served at the same pace.
    let mut random = crate::kernel::random(seed, 2);
    let mut places =
        Vec::from_iter(rows.iter().map(|row| sizes[&group(row)] as f32 * random.random::<f32>()).zip(0u32..));
    let (served, ..) = places.select_nth_unstable_by(most, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    served.sort_unstable_by_key(|(_, index)| *index);
    served.iter().map(|(_, index)| rows[*index as usize]).collect()
}

/// The examples of `rows`, whose times are set against the best among `all`.
pub(super) fn weigh<'a>(rows: &[&'a Observation], all: &[&'a Observation], target: &Limits) -> Vec<Example<'a>> {
    let times = |row: &&'a Observation| {
        let Observation { setup, shape, outcome, .. } = *row;
        outcome.timings.iter().map(move |timing| ((&*setup.device.name, *shape, timing.workload), timing.us))
    };
    let mut best: FxHashMap<(&str, Shape, Workload), f32> = FxHashMap::default();
    rows.iter().flat_map(times).for_each(|(case, us)| _ = best.insert(case, us));
    for (case, us) in all.iter().flat_map(times) {
        best.get_mut(&case).into_iter().for_each(|best| *best = best.min(us));
    }
    let example = |(row, relevance): (&&'a Observation, f32)| {
        let timings = row.outcome.timings.iter().map(|timing| {
            let importance = if timing.workload == Workload::TUNING { 1.0 } else { 0.4 };
            let share = best[&(&*row.setup.device.name, row.shape, timing.workload)] / timing.us;
            (*timing, relevance * importance * (share.powf(SHARPNESS) + LEAST_WEIGHT))
        });
        Example { kernel: kernel_of(row), resources: row.outcome.resources, timings: timings.collect(), stake: 0.0 }
    };
    rows.iter().zip(relevance(rows.iter().map(|row| &row.setup.device.limits), target)).map(example).collect()
}

fn kernel_of(row: &Observation) -> Kernel<'_> {
    Kernel { shape: row.shape, config: row.config, device: &row.setup.device.limits }
}

pub(super) fn classify(timed: &[&Observation], failed: &[&Observation]) -> Result<Classifier> {
    let failed: Vec<&Observation> =
        failed.iter().copied().filter(|row| is_legal(row.shape, &row.config, &row.setup.device.limits)).collect();
    if failed.is_empty() || timed.is_empty() {
        return Ok(Classifier::default());
    }
    let (mut values, mut labels) = (Vec::new(), Vec::new());
    for (rows, label) in [(timed, false), (&failed[..], true)] {
        for row in rows.iter().step_by((timed.len() + failed.len()).div_ceil(CLASSIFIER_ROWS)) {
            values.extend(kernel_of(row).features());
            labels.push(label);
        }
    }
    Classifier::fit(Array2::from_shape_vec((labels.len(), KERNEL), values)?, labels)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::kernel::{Device, KernelSet, Outcome, Setup, Timing, fallback};

    /// For each k, this many rows, which take 1, 2, 3... microseconds.
    fn rows(sizes: &[(u32, usize)]) -> Vec<Observation> {
        let kernel_set = KernelSet { name: KernelSet::DBCSR.into(), hash: String::new() };
        let setup = Arc::new(Setup { device: Device::named("H100").unwrap(), kernel_set, compiler: String::new() });
        let row = |k, us| {
            let (shape, timings) = (Shape { m: 4, n: 4, k }, vec![Timing { workload: Workload::TUNING, us }]);
            let (config, outcome) = (fallback(shape).unwrap(), Outcome::timed(timings, None));
            Observation { setup: setup.clone(), shape, config, outcome, origin: Default::default(), elapsed_s: 0.0 }
        };
        sizes.iter().flat_map(|&(k, size)| (1..=size).map(move |us| (k, us as f32))).map(|(k, us)| row(k, us)).collect()
    }

    #[test]
    fn thinning_spares_the_thinly_measured_shapes_and_evens_out_the_others() {
        let rows = rows(&[(4, 20_000), (5, 12), (6, 3000)]);
        let all = Vec::from_iter(&rows);
        let kept = thin(&all, 1012, 0);
        let counts = [4, 5, 6].map(|k| kept.iter().filter(|row| row.shape.k == k).count());
        assert!(kept.len() == 1012 && counts[1] == 12 && counts[0].abs_diff(500) < 60, "{counts:?}");
        assert!(kept == thin(&all, 1012, 0) && kept != thin(&all, 1012, 1));
        assert!(all == thin(&all, all.len(), 0));
    }

    #[test]
    fn a_row_is_weighed_against_the_best_even_if_that_was_thinned_out() {
        let rows = rows(&[(4, 2)]);
        let examples = weigh(&[&rows[1]], &Vec::from_iter(&rows), &rows[0].setup.device.limits);
        assert_eq!(examples[0].timings[0].1, 0.5f32.powf(SHARPNESS) + LEAST_WEIGHT);
    }
}
