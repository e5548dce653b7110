//! The kernel time that predicted entries would save, by the model's estimate.

use serde::Serialize;

use super::prediction::Prediction;
use super::shapes::{RunBy, ShapeCoverage};
use super::wording::duration;
use crate::formats::Log;
use crate::gain::{BASELINE, Kernels, RunChange, WeightedGain};
use crate::gpu::ModelOnGpu;
use crate::kernel::Blend;

/// Times are seconds of kernels, summed over all GPUs.
#[derive(Debug, Serialize)]
pub struct Saving {
    device: String,
    workload: String,
    /// The shapes that the times cover: those whose present kernel is known.
    shapes: usize,
    /// Their fraction of the log's flops.
    #[serde(rename = "flops_share")]
    flops_fraction: f64,
    /// With the present kernels.
    kernel_seconds: f64,
    /// With predicted entries for the shapes that have no autotuned one.
    kernel_seconds_filled: f64,
    /// Also in place of the autotuned ones that they clearly beat; `None` if those are not known.
    kernel_seconds_replaced: Option<f64>,
    /// What `predict --merge` says of the first.
    by_flops: Option<WeightedGain>,
    /// What it says of the second, with `--replace-tuned`.
    by_flops_replaced: Option<WeightedGain>,
    /// Shapes that ran on the CPU and count as the generic kernel.
    counted_as_generic: usize,
    /// Shapes that an entry would move from the CPU to the GPU, whose time is not counted.
    moved_from_cpu: usize,
}

impl Saving {
    pub fn estimate(
        log: &Log,
        shapes: &[ShapeCoverage],
        present: &Kernels,
        prediction: &Prediction,
        chosen: &ModelOnGpu,
        blend: &Blend,
    ) -> Self {
        let change_to = |table| RunChange::estimated(log, present, table, chosen.estimator(), blend);
        let filled = change_to(&prediction.filled);
        let replaced = prediction.meets_tuned.then(|| change_to(&prediction.replaced));
        let on_cpu =
            shapes.iter().filter(|shape| shape.run_by == RunBy::Cpu).filter_map(|shape| shape.dimensions.shape());
        let (as_generic, moved): (Vec<_>, Vec<_>) = on_cpu.partition(|shape| present.of(*shape).is_some());
        Self {
            device: chosen.device.name.clone(),
            workload: blend.to_string(),
            shapes: filled.shapes,
            flops_fraction: filled.gain.map_or(0.0, |gain| gain.flops_fraction),
            kernel_seconds: filled.seconds_before,
            kernel_seconds_filled: filled.seconds_after,
            kernel_seconds_replaced: replaced.as_ref().map(|change| change.seconds_after),
            by_flops: filled.gain,
            by_flops_replaced: replaced.and_then(|change| change.gain),
            counted_as_generic: as_generic.len(),
            moved_from_cpu: moved.len(),
        }
    }

    /// Whether any shape's present kernel is known.
    pub fn has_times(&self) -> bool {
        self.by_flops.is_some()
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.time_lines();
        if self.counted_as_generic > 0 {
            lines.push(format!(
                "{} shapes that ran on the CPU count as DBCSR's generic kernel, since the log has no CPU times.",
                self.counted_as_generic
            ));
        }
        if self.moved_from_cpu > 0 {
            lines.push(format!(
                "Entries would also move {} shapes from the CPU to the GPU, which is not counted.",
                self.moved_from_cpu
            ));
        }
        if self.has_times() {
            lines.push(
                "This is an estimate of kernel time, summed over all GPUs. It is not the run's wall time, \
                 which also holds communication, copies and the rest of CP2K."
                    .into(),
            );
        }
        lines
    }

    fn time_lines(&self) -> Vec<String> {
        let Self { device, workload, shapes, kernel_seconds, .. } = self;
        let Some(gain) = self.by_flops else { return Vec::new() };
        let mut lines = vec![
            format!("Estimated kernel time on the {device} for {shapes} shapes, on {workload}:"),
            format!("  with {BASELINE}: {}", duration(*kernel_seconds)),
            format!("  with predicted entries where none is tuned: {}", duration(self.kernel_seconds_filled)),
            format!("    gain: {gain}"),
        ];
        if let (Some(seconds), Some(gain)) = (self.kernel_seconds_replaced, self.by_flops_replaced) {
            lines.push(format!("  and in place of slower tuned ones (--replace-tuned): {}", duration(seconds)));
            lines.push(format!("    gain: {gain}"));
        }
        lines
    }
}
