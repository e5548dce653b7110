//! How far to trust an estimate: its conformal interval, widened wherever it lies outside the model's data.
//!
//! The calibration holds only for data like the model's own, so the widening is by rules of thumb. Independent doubts
//! add up as the root of the sum of their squares.

use std::ops::RangeInclusive;

use super::estimator::Estimator;
use super::inputs::KernelBatch;
use super::speed::{Outside, Speed};
use crate::kernel::{Config, MAX_DIMENSION, Scope, Shape, Workload, roofline_us};

/// A shape is familiar if one in the data is within this fraction in each dimension, or 1 away. More would mark fewer
/// shapes, and vouch for worse estimates.
const NEAR: f32 = 0.2;
/// An unfamiliar shape's interval is this many times as wide, since held-out shapes have near neighbours and so
/// understate its error.
const UNFAMILIAR_FACTOR: f32 = 2.0;
/// The doubt in a log time for each unit of [`crate::kernel::Limits::distance`], so that it grows with how unlike
/// the devices are.
const TRANSFER_DOUBT: f32 = 0.2;
/// The doubt in a log time for a workload or a kind of configuration that was never timed on the device. No data can
/// calibrate it, so it is a round fifth.
const UNTIMED_DOUBT: f32 = 0.2;

/// A set of shapes that is quick to ask for neighbours.
struct ShapeGrid {
    /// For each m and n, a bit for each k.
    bits: Vec<u128>,
}

impl ShapeGrid {
    fn new(shapes: impl Iterator<Item = Shape>) -> Self {
        let mut bits = vec![0; MAX_DIMENSION.pow(2) as usize];
        for Shape { m, n, k } in shapes {
            bits[Self::cell(m, n)] |= 1 << k;
        }
        Self { bits }
    }

    fn cell(m: u32, n: u32) -> usize {
        ((m - 1) * MAX_DIMENSION + n - 1) as usize
    }

    fn has_shape_near(&self, Shape { m, n, k }: Shape) -> bool {
        let near_k: u128 = sizes_near(k).map(|k| 1 << k).sum();
        sizes_near(m).any(|m| sizes_near(n).any(|n| self.bits[Self::cell(m, n)] & near_k != 0))
    }
}

fn sizes_near(size: u32) -> RangeInclusive<u32> {
    let reach = ((NEAR * size as f32) as u32).max(1);
    (size - reach).max(1)..=(size + reach).min(MAX_DIMENSION)
}

/// What takes an estimate outside the model's data.
#[derive(Clone, Copy)]
struct Doubts {
    /// How much the device adds, if it is a new one.
    transfer: Option<f32>,
    is_new_shape: bool,
    is_new_workload: bool,
    is_new_configuration: bool,
}

impl Doubts {
    /// The speed, from the estimate and its calibrated half-width.
    fn widen(self, gflops: f64, mut half_width: f32) -> Speed {
        let mut outside = Vec::new();
        if self.is_new_shape {
            half_width *= UNFAMILIAR_FACTOR;
            outside.push(Outside::Shape);
        }
        if let Some(doubt) = self.transfer {
            half_width = half_width.hypot(doubt);
            outside.push(Outside::Device);
        }
        if self.is_new_workload {
            half_width = half_width.hypot(UNTIMED_DOUBT);
            outside.push(Outside::Workload);
        }
        if self.is_new_configuration {
            half_width = half_width.hypot(UNTIMED_DOUBT);
            outside.push(Outside::Configuration);
        }
        outside.sort();
        let factor = f64::from(half_width).exp();
        Speed { gflops, interval: [gflops / factor, gflops * factor], outside }
    }
}

/// Gives estimates their intervals and marks.
pub struct Confidence<'a> {
    /// The model and the device.
    pub estimator: Estimator<'a>,
    /// Those in the data of the model's own devices.
    known_shapes: ShapeGrid,
}

impl<'a> Confidence<'a> {
    /// Prepares for any number of shapes.
    pub fn new(estimator: Estimator<'a>) -> Self {
        let shapes = &estimator.model.learnt.shapes;
        Self { estimator, known_shapes: ShapeGrid::new(shapes.all.difference(&shapes.foreign).copied()) }
    }

    /// The speeds of configurations that can launch.
    pub fn speeds(&self, shape: Shape, configs: &[Config], workload: Workload) -> Vec<Speed> {
        let times = self.estimator.us(shape, configs, workload);
        let half_widths = self.calibrated_half_widths(shape, configs, workload, &times);
        let mut doubts = Doubts {
            transfer: self.transfer_doubt(shape, workload),
            is_new_shape: !self.known_shapes.has_shape_near(shape),
            is_new_workload: !self.knows_workload(workload),
            is_new_configuration: false,
        };
        let mut speeds = Vec::with_capacity(configs.len());
        for ((config, us), half_width) in configs.iter().zip(times).zip(half_widths) {
            doubts.is_new_configuration = self.rests_on_prior(shape, config);
            speeds.push(doubts.widen(shape.gflops(workload.stack_size, us), half_width));
        }
        speeds
    }

    fn calibrated_half_widths(&self, shape: Shape, configs: &[Config], workload: Workload, times: &[f64]) -> Vec<f32> {
        let Estimator { model, device } = self.estimator;
        let apparent_device = self.estimator.apparent_device();
        let inputs = model.first_member().inputs(&KernelBatch::of_shape(shape, configs, &apparent_device), &[workload]);
        let roofline_us = roofline_us(shape, workload, device);
        let log_efficiencies: Vec<f32> = times.iter().map(|&us| (roofline_us / us as f32).ln()).collect();
        model.learnt.intervals.half_widths(&inputs, &log_efficiencies)
    }

    fn transfer_doubt(&self, shape: Shape, workload: Workload) -> Option<f32> {
        let device = self.estimator.device;
        let source = self.estimator.nearest_source();
        let distance = source.distance(device) as f32;
        // Estimates follow the peak rates from one device to another, and a kernel may not follow them at all.
        let rescaling = (roofline_us(shape, workload, device) / roofline_us(shape, workload, source)).ln();
        (!source.resembles(device)).then(|| (TRANSFER_DOUBT * distance).hypot(rescaling))
    }

    fn knows_workload(&self, workload: Workload) -> bool {
        let model = self.estimator.model;
        match model.only_workload() {
            Some(only) => workload == only,
            None if !model.about.measured_freely => workload == Workload::TUNING,
            None => workload.is_like_samples() && (workload.is_lone_random() || model.knows_streams()),
        }
    }

    /// Whether only the model's prior speaks for a configuration.
    fn rests_on_prior(&self, shape: Shape, config: &Config) -> bool {
        let about = &self.estimator.model.about;
        about.scope != Scope::Autotuner
            && !about.measured_freely
            && !self.estimator.space(shape).autotuner_tries(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_is_near_within_a_fifth_or_one() {
        let grid = ShapeGrid::new([Shape { m: 1, n: 40, k: 80 }].into_iter());
        let is_near = |m, n, k| grid.has_shape_near(Shape { m, n, k });
        // 34 + 6 reaches 40, and 67 + 13 reaches 80.
        assert!(is_near(2, 34, 67));
        assert_eq!([is_near(3, 34, 67), is_near(2, 33, 67), is_near(2, 34, 66)], [false; 3]);
    }

    #[test]
    fn doubts_add_up_in_squares() {
        let doubts =
            Doubts { transfer: Some(0.4), is_new_shape: true, is_new_workload: false, is_new_configuration: false };
        let speed = doubts.widen(100.0, 0.15);
        // (2 * 0.15)² + 0.4² = 0.5².
        assert!((speed.log_half_width() - 0.5).abs() < 1e-6);
        assert_eq!(speed.marks(), "device+shape");
    }
}
