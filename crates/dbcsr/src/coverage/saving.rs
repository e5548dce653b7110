//! The kernel time that predicted entries would save, by the model's estimate.

use std::collections::HashMap;

use kernelseer_core::table::percent;
use serde::Serialize;

use super::shapes::{RunBy, ShapeCoverage};
use crate::gain::estimated_seconds_per_flop;
use crate::gpu::ModelOnGpu;
use crate::kernel::{Blend, Config, Shape};
use crate::merge;
use crate::model::Estimator;
use crate::search::Predictor;

/// Only the heaviest this many shapes are searched, which takes seconds and leaves out next to nothing.
const MOST_SHAPES: usize = 1000;
/// Shorter than the search of `predict`, since only the times are wanted and they hardly differ.
const EFFORT: f64 = 0.3;

/// Times are seconds of kernels, summed over all GPUs.
#[derive(Debug, Default, Serialize)]
pub struct Saving {
    device: String,
    workload: String,
    /// The shapes that the times cover.
    shapes: usize,
    /// Their fraction of the log's flops.
    #[serde(rename = "flops_share")]
    flops_fraction: f64,
    /// With the present kernels.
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

/// One shape's kernels, in estimated seconds per flop.
struct ShapeTimes {
    flops: f64,
    run_by: RunBy,
    /// `None` if that kernel is unknown, or is none that can launch.
    present: Option<f64>,
    predicted: f64,
}

impl Saving {
    /// Also notes each shape's gain. `None` if no shape can have an entry.
    pub fn estimate(shapes: &mut [ShapeCoverage], chosen: &ModelOnGpu, blend: &Blend, seed: u64) -> Option<Self> {
        let estimator = chosen.estimator();
        let predictions = predict_heaviest(shapes, estimator, blend, seed);
        if predictions.is_empty() {
            return None;
        }
        let mut times = Vec::new();
        for covered in shapes.iter_mut() {
            let Some(shape) = covered.dimensions.shape() else { continue };
            let seconds_per_flop = |config| estimated_seconds_per_flop(estimator, shape, config, blend);
            let Some(predicted) = predictions.get(&shape).copied().and_then(seconds_per_flop) else { continue };
            let present = covered.present.and_then(seconds_per_flop);
            covered.estimated_gain = present.map(|present| present / predicted);
            times.push(ShapeTimes { flops: covered.flops as f64, run_by: covered.run_by, present, predicted });
        }
        let all_flops = shapes.iter().map(|shape| shape.flops as f64).sum();
        Some(Self { device: chosen.device.name.clone(), workload: blend.to_string(), ..Self::sum(&times, all_flops) })
    }

    fn sum(times: &[ShapeTimes], all_flops: f64) -> Self {
        let mut saving = Self::default();
        let mut counted_flops = 0.0;
        let mut seconds_replaced = 0.0;
        for &ShapeTimes { flops, run_by, present, predicted } in times {
            let present = match present {
                Some(present) => present,
                // An entry that is known only from the log is taken to be as good as a predicted one.
                None if run_by == RunBy::Tuned => predicted,
                None => {
                    saving.moved_from_cpu += 1;
                    continue;
                }
            };
            let best = present.min(predicted);
            let filled = if run_by == RunBy::Tuned { present } else { best };
            saving.shapes += 1;
            counted_flops += flops;
            saving.kernel_seconds += flops * present;
            saving.kernel_seconds_filled += flops * filled;
            seconds_replaced += flops * best;
            if run_by == RunBy::Cpu {
                saving.counted_as_generic += 1;
            }
        }
        saving.flops_fraction = counted_flops / all_flops.max(1.0);
        let knows_a_tuned_entry = times.iter().any(|shape| shape.run_by == RunBy::Tuned && shape.present.is_some());
        saving.kernel_seconds_replaced = knows_a_tuned_entry.then_some(seconds_replaced);
        saving
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = if self.kernel_seconds > 0.0 { self.time_lines() } else { Vec::new() };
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
        lines.push(
            "This is an estimate of kernel time, summed over all GPUs. It is not the run's wall time, \
             which also holds communication, copies and the rest of CP2K."
                .into(),
        );
        lines
    }

    fn time_lines(&self) -> Vec<String> {
        let Self { device, workload, shapes, kernel_seconds, .. } = self;
        let covered = percent(self.flops_fraction);
        let saves = |after: f64| format!("{}, which saves {}", duration(after), percent(1.0 - after / kernel_seconds));
        let mut lines = vec![
            format!(
                "Estimated kernel time on the {device} for {shapes} shapes ({covered} of the flops), on {workload}:"
            ),
            format!("  now: {}", duration(*kernel_seconds)),
            format!("  with predicted entries where none is tuned: {}", saves(self.kernel_seconds_filled)),
        ];
        if let Some(replaced) = self.kernel_seconds_replaced {
            lines.push(format!("  and in place of slower tuned ones: {}", saves(replaced)));
        }
        lines
    }
}

/// The model's choice for the first shapes that can have an entry.
fn predict_heaviest(
    shapes: &[ShapeCoverage],
    estimator: Estimator,
    blend: &Blend,
    seed: u64,
) -> HashMap<Shape, Config> {
    let mut heaviest: Vec<Shape> =
        shapes.iter().filter_map(|shape| shape.dimensions.shape()).take(MOST_SHAPES).collect();
    heaviest.sort();
    let choices = merge::search(&Predictor { estimator, blend, top: 1, effort: EFFORT, seed }, &heaviest);
    choices.iter().map(|choice| (choice.shape, choice.configs[0])).collect()
}

/// In the unit that suits it.
fn duration(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.1} s"),
        1e-3.. => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{:.1} µs", seconds * 1e6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(run_by: RunBy, present: Option<f64>) -> ShapeTimes {
        ShapeTimes { flops: 10.0, run_by, present, predicted: 1.0 }
    }

    #[test]
    fn filling_spares_tuned_entries_and_nothing_replaces_a_faster_kernel() {
        let shapes = [
            times(RunBy::Tuned, Some(2.0)),
            times(RunBy::Predicted, Some(0.5)),
            times(RunBy::Generic, Some(4.0)),
            times(RunBy::Cpu, Some(3.5)),
            times(RunBy::Cpu, None),
        ];
        let saving = Saving::sum(&shapes, 80.0);
        // 20 + 5 + 40 + 35, then 20 + 5 + 10 + 10, then 10 + 5 + 10 + 10.
        let expected = [
            "  now: 100.0 s",
            "  with predicted entries where none is tuned: 45.0 s, which saves 55.0%",
            "  and in place of slower tuned ones: 35.0 s, which saves 65.0%",
        ];
        assert_eq!(saving.lines()[1..4], expected);
        assert_eq!([saving.shapes, saving.counted_as_generic, saving.moved_from_cpu], [4, 1, 1]);
        assert_eq!(saving.flops_fraction, 0.5);
    }

    #[test]
    fn an_entry_that_only_the_log_knows_counts_as_a_predicted_one() {
        let saving = Saving::sum(&[times(RunBy::Tuned, None)], 10.0);
        assert_eq!([saving.kernel_seconds, saving.kernel_seconds_filled], [10.0, 10.0]);
        assert_eq!(saving.kernel_seconds_replaced, None);
    }

    #[test]
    fn a_duration_has_a_fitting_unit() {
        assert_eq!([1.0, 0.25, 2e-5].map(duration), ["1.0 s", "250.0 ms", "20.0 µs"]);
    }
}
