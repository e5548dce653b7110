//! What a change of kernels gains: for one shape, and for a run in which shapes count by their flops.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::kernel::{Blend, Config, Shape, Workload, obstacle};
use crate::model::Estimator;

/// The time of one operation, in a kernel that takes `us` microseconds for a stack of this workload.
pub fn seconds_per_flop(shape: Shape, workload: Workload, us: f64) -> f64 {
    1e-9 / shape.gflops(workload.stack_size, us)
}

/// The time of one operation as the model expects it: the weighted geometric mean over a blend's workloads.
/// `None` if the kernel cannot launch.
pub fn estimated_seconds_per_flop(estimator: Estimator, shape: Shape, config: Config, blend: &Blend) -> Option<f64> {
    if obstacle(shape, &config, estimator.device).is_some() {
        return None;
    }
    let mut mean = 1.0;
    for &(workload, weight) in blend.parts() {
        let us = estimator.us(shape, &[config], workload)[0];
        mean *= seconds_per_flop(shape, workload, us).powf(weight.into());
    }
    Some(mean)
}

/// One shape's kernel before and after a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KernelChange {
    /// The shape.
    pub shape: Shape,
    /// The old kernel's seconds per flop.
    pub before: f64,
    /// The new kernel's.
    pub after: f64,
}

impl KernelChange {
    /// As the model expects it; `None` if either kernel cannot launch.
    pub fn estimated(estimator: Estimator, shape: Shape, before: Config, after: Config, blend: &Blend) -> Option<Self> {
        Some(Self {
            shape,
            before: estimated_seconds_per_flop(estimator, shape, before, blend)?,
            after: estimated_seconds_per_flop(estimator, shape, after, blend)?,
        })
    }

    /// How many times as fast the new kernel is.
    pub fn gain(&self) -> f64 {
        self.before / self.after
    }
}

/// The gain for a run, in which shapes count by their flops.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WeightedGain {
    /// The weighted geometric mean of the gains.
    pub geometric_mean: f64,
    /// The run's old kernel time over its new one. Slow shapes count for more here than their flops.
    pub kernel_time_ratio: f64,
    /// The fraction of the run's flops whose shapes were compared.
    #[serde(rename = "flops_share")]
    pub flops_fraction: f64,
}

impl WeightedGain {
    /// Sums up the changes of those shapes that have `flops`; `None` if there is none.
    pub fn over(changes: impl IntoIterator<Item = KernelChange>, flops: &HashMap<Shape, f64>) -> Option<Self> {
        let mut compared_flops = 0.0;
        let mut weighted_log_gain = 0.0;
        let mut seconds_before = 0.0;
        let mut seconds_after = 0.0;
        for change in changes {
            let Some(&weight) = flops.get(&change.shape) else { continue };
            compared_flops += weight;
            weighted_log_gain += weight * change.gain().ln();
            seconds_before += weight * change.before;
            seconds_after += weight * change.after;
        }
        if compared_flops == 0.0 {
            return None;
        }
        // Whole numbers add up alike in any order of the map.
        let all_flops = flops.values().map(|flops| *flops as u128).fold(0, u128::saturating_add);
        Some(Self {
            geometric_mean: (weighted_log_gain / compared_flops).exp(),
            kernel_time_ratio: seconds_before / seconds_after,
            flops_fraction: (compared_flops / all_flops as f64).min(1.0),
        })
    }
}

impl fmt::Display for WeightedGain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.3}x weighted by flops, {:.3}x in kernel time ({:.1}% of the flops compared)",
            self.geometric_mean,
            self.kernel_time_ratio,
            100.0 * self.flops_fraction
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stacks_time_is_divided_among_its_flops() {
        // 2 * 125 * 4,000 flops in 10 microseconds.
        let seconds = seconds_per_flop(Shape { m: 5, n: 5, k: 5 }, Workload::SHORT, 10.0);
        assert!((seconds / 1e-11 - 1.0).abs() < 1e-12);
    }

    #[test]
    fn gains_are_weighted_by_flops_and_times_add_up() {
        let [heavy, light, absent] = [4, 5, 6].map(|k| Shape { m: 4, n: 4, k });
        let changes = [
            KernelChange { shape: heavy, before: 1.0, after: 1.0 },
            KernelChange { shape: light, before: 16.0, after: 1.0 },
        ];
        let weighted = WeightedGain::over(changes, &[(heavy, 3.0), (light, 1.0), (absent, 4.0)].into()).unwrap();
        // 16^(1/4) = 2, and (3 + 16) / (3 + 1).
        assert!((weighted.geometric_mean - 2.0).abs() < 1e-12);
        assert_eq!(weighted.kernel_time_ratio, 4.75);
        assert_eq!(weighted.flops_fraction, 0.5);
        assert_eq!(WeightedGain::over(changes, &[(absent, 4.0)].into()), None);
    }
}
