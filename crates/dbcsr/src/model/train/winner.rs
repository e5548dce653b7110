//! A tuned table's entry, and the candidates that it beat.

use std::sync::Arc;

use kernelseer_core::stats::mean;

use crate::kernel::features::Kernel;
use crate::kernel::{Config, Device, Scope, Shape, Space, Timing, Workload};
use crate::model::member::Example;

/// Candidates that a winner is ranked among.
const RANKED_AMONG: usize = 100;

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
    pub(crate) fn us(&self) -> f64 {
        // The conversion is its own inverse.
        self.shape.gflops(Workload::TUNING.stack_size, self.gflops)
    }

    pub(in crate::model) fn example(&self) -> Example<'_> {
        Example {
            kernel: Kernel { shape: self.shape, config: self.config, device: &self.device.limits },
            resources: None,
            timings: vec![(Timing { workload: Workload::TUNING, us: self.us() as f32 }, 1.0)],
            stake: 0.0,
        }
    }

    /// Itself, and then other candidates of the autotuner: half near it, and half at random.
    pub(crate) fn among_rivals(&self) -> Vec<Config> {
        let space = Space { shape: self.shape, device: &self.device.limits };
        let (mut random, mut configs) = (crate::kernel::random(0, self.shape.id()), vec![self.config]);
        for near in [true, false].repeat(RANKED_AMONG / 2) {
            let rival = match near {
                true => Scope::Autotuner.mutate(&space, &self.config, &mut random),
                false => Scope::Autotuner.sample(&space, &mut random),
            };
            if rival != space.canonical(self.config) && !configs.contains(&rival) {
                configs.push(rival);
            }
        }
        configs
    }

    /// The share of its rivals that `times` estimates to be no faster than it.
    pub(in crate::model) fn standing(&self, times: impl FnOnce(&[Config]) -> Vec<f64>) -> Option<f64> {
        let times = times(&self.among_rivals());
        mean(&Vec::from_iter(times[1..].iter().map(|rival| f64::from(u8::from(*rival >= times[0])))))
    }
}
