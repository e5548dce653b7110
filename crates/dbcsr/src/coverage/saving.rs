//! The kernel time that predicted entries would save, by the model's estimate.

use std::collections::HashMap;

use kernelseer_dbcsr::kernel::{Blend, Shape};
use kernelseer_dbcsr::merge;
use kernelseer_dbcsr::model::Estimator;
use kernelseer_dbcsr::search::Predictor;
use kernelseer_dbcsr::validate::estimated_seconds_per_flop;
use serde::Serialize;

use super::report::{Row, Status};
use crate::cli::dbcsr::request::percent;

/// Only the heaviest this many shapes are searched, which takes seconds and leaves out next to nothing.
const MOST_SHAPES: usize = 1000;
/// Shorter than the search of `predict`, since only the times are wanted and they hardly differ.
const EFFORT: f64 = 0.3;

/// Times are seconds of kernels, summed over all GPUs.
#[derive(Default, Serialize)]
pub struct Saving {
    device: String,
    workload: String,
    /// The shapes that the times cover, and their part of the log's flops.
    shapes: usize,
    flops_share: f64,
    kernel_seconds: f64,
    /// With predicted entries for the shapes that have no autotuned one.
    kernel_seconds_filled: f64,
    /// Also in place of the autotuned ones that they beat; `None` if those are not known.
    kernel_seconds_replaced: Option<f64>,
    /// Shapes that ran on the CPU and count as the generic kernel.
    counted_as_generic: usize,
    /// Shapes that an entry would move from the CPU to the GPU, whose time is not counted.
    moved_from_cpu: usize,
}

impl Saving {
    /// Also notes each row's gain. `None` if no shape can have an entry.
    pub fn estimate(rows: &mut [Row], estimator: Estimator, device: &str, blend: &Blend, seed: u64) -> Option<Self> {
        let mut shapes = Vec::from_iter(rows.iter().filter_map(|row| row.shape.shape()).take(MOST_SHAPES));
        shapes.sort();
        let choices = merge::search(&Predictor { estimator, blend, top: 1, effort: EFFORT, seed }, &shapes);
        let choices: HashMap<Shape, _> = choices.iter().map(|choice| (choice.shape, choice.configs[0])).collect();

        let total: f64 = rows.iter().map(|row| row.flops as f64).sum();
        let mut saving = Self { device: device.into(), workload: blend.to_string(), ..Self::default() };
        let (mut replaced, mut knows_tuned) = (0.0, false);
        for row in rows {
            let Some((&shape, &choice)) = row.shape.shape().and_then(|shape| choices.get_key_value(&shape)) else {
                continue;
            };
            let pace = |config| estimated_seconds_per_flop(estimator, shape, config, blend);
            let (Some(predicted), present) = (pace(choice), row.present.and_then(pace)) else { continue };
            let tuned = row.status == Status::Tuned;
            // An entry that is known only from the log is taken to be as good as a predicted one.
            let Some(now) = present.or(Some(predicted).filter(|_| tuned)) else {
                saving.moved_from_cpu += 1;
                continue;
            };
            row.estimated_gain = present.map(|present| present / predicted);
            let (flops, best) = (row.flops as f64, now.min(predicted));
            saving.shapes += 1;
            saving.flops_share += flops;
            saving.kernel_seconds += flops * now;
            saving.kernel_seconds_filled += flops * if tuned { now } else { best };
            saving.counted_as_generic += usize::from(row.status == Status::Cpu);
            replaced += flops * best;
            knows_tuned |= tuned && present.is_some();
        }
        saving.flops_share /= total.max(1.0);
        saving.kernel_seconds_replaced = knows_tuned.then_some(replaced);
        (!shapes.is_empty()).then_some(saving)
    }

    pub fn lines(&self) -> Vec<String> {
        let Self { device, workload, shapes, kernel_seconds: now, counted_as_generic, moved_from_cpu, .. } = self;
        let mut lines = vec![String::new()];
        if *now > 0.0 {
            let saves = |after: f64| format!("{}, which saves {}", seconds(after), percent(1.0 - after / now));
            lines.push(format!(
                "Estimated kernel time on the {device} for {shapes} shapes ({} of the flops), on {workload}:",
                percent(self.flops_share)
            ));
            lines.push(format!("  now: {}", seconds(*now)));
            lines.push(format!("  with predicted entries where none is tuned: {}", saves(self.kernel_seconds_filled)));
            lines.extend(
                self.kernel_seconds_replaced
                    .map(|after| format!("  and in place of slower tuned ones: {}", saves(after))),
            );
        }
        if *counted_as_generic > 0 {
            lines.push(format!(
                "{counted_as_generic} shapes that ran on the CPU count as DBCSR's generic kernel, since the log has no CPU times."
            ));
        }
        if *moved_from_cpu > 0 {
            lines.push(format!(
                "Entries would also move {moved_from_cpu} shapes from the CPU to the GPU, which is not counted."
            ));
        }
        lines.push(
            "This is an estimate of kernel time, summed over all GPUs. It is not the run's wall time, \
             which also holds communication, copies and the rest of CP2K."
                .into(),
        );
        lines
    }
}

fn seconds(time: f64) -> String {
    match time {
        1.0.. => format!("{time:.1} s"),
        1e-3.. => format!("{:.1} ms", time * 1e3),
        _ => format!("{:.1} µs", time * 1e6),
    }
}
