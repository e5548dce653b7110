//! A tuned table's entry, and the candidates that it beat.

use std::sync::Arc;

use kernelseer_core::stats::mean;

use super::example::{Example, WeightedTiming};
use crate::kernel::features::Kernel;
use crate::kernel::{Config, Device, Scope, Shape, Space, Timing, Workload, random};
use crate::model::fitted::TunedEntry;

/// Rivals that are drawn to judge a winner's rank, so that it is known to about a percent.
const RIVALS: usize = 100;

/// An autotuned entry.
#[derive(Clone, Debug)]
pub struct Winner {
    /// The GPU that it was tuned on.
    pub device: Arc<Device>,
    /// The problem.
    pub shape: Shape,
    /// The fastest of the configurations that DBCSR's autotuner tried.
    pub config: Config,
    /// Its recorded speed on the tuning workload.
    pub gflops: f64,
}

impl Winner {
    /// Its recorded time.
    pub(crate) fn us(&self) -> f64 {
        // The conversion is its own inverse.
        self.shape.gflops(Workload::TUNING.stack_size, self.gflops)
    }

    pub(super) fn timing(&self) -> Timing {
        Timing { workload: Workload::TUNING, us: self.us() as f32 }
    }

    pub(super) fn space(&self) -> Space<'_> {
        Space { shape: self.shape, device: &self.device.limits }
    }

    pub(super) fn kernel(&self) -> Kernel<'_> {
        Kernel { shape: self.shape, config: self.config, device: &self.device.limits }
    }

    /// As a model stores it.
    pub(super) fn entry(&self) -> TunedEntry {
        TunedEntry { shape: self.shape, config: self.config, multiprocessors: self.device.limits.multiprocessors }
    }

    /// As if it were a measurement.
    pub(super) fn example(&self) -> Example<'_> {
        let timings = vec![WeightedTiming { timing: self.timing(), weight: 1.0 }];
        Example { kernel: self.kernel(), resources: None, timings, ranking_weight: 0.0 }
    }

    /// Itself, and then other candidates of the autotuner: half near it, and half at random. They depend on no seed,
    /// so that all models are judged on the same ones.
    pub(crate) fn among_rivals(&self) -> Vec<Config> {
        let space = self.space();
        let canonical = space.canonical(self.config);
        let mut random = random(0, self.shape.id());
        let mut configs = vec![self.config];
        for _ in 0..RIVALS / 2 {
            let near = Scope::Autotuner.mutate(&space, &self.config, &mut random);
            let anywhere = Scope::Autotuner.sample(&space, &mut random);
            for rival in [near, anywhere] {
                if rival != canonical && !configs.contains(&rival) {
                    configs.push(rival);
                }
            }
        }
        configs
    }

    /// The fraction of its rivals that `estimate_us` takes to be no faster than it.
    pub(super) fn fraction_outranked(&self, estimate_us: impl FnOnce(&[Config]) -> Vec<f64>) -> Option<f64> {
        let times = estimate_us(&self.among_rivals());
        let (winner_us, rivals_us) = times.split_first()?;
        let outranked: Vec<f64> = rivals_us.iter().map(|rival_us| f64::from(rival_us >= winner_us)).collect();
        mean(&outranked)
    }
}
