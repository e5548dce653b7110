//! From observations to what the learners read, and how much each row counts.

use std::collections::HashMap;

use anyhow::Result;
use kernelseer_learn::Classifier;
use kernelseer_smm::features::{KERNEL, Kernel};
use kernelseer_smm::{Limits, Observation, Shape, Workload, is_legal};
use ndarray::Array2;

use super::member::Example;

/// Only the order near the top matters, so a time counts by (the shape's best time / it) to this power.
const SHARPNESS: f32 = 3.5;
/// Even the slowest count this much, or the search would stray among them.
const LEAST_WEIGHT: f32 = 0.03;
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

pub(super) fn weigh<'a>(rows: &[&'a Observation], target: &Limits) -> Vec<Example<'a>> {
    let mut best: HashMap<(&str, Shape, Workload), f32> = HashMap::new();
    for row in rows {
        for timing in &row.outcome.timings {
            let best = best.entry((&row.setup.device.name, row.shape, timing.workload)).or_insert(timing.us);
            *best = best.min(timing.us);
        }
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
