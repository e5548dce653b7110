//! One kernel as the networks learn from it.

use crate::kernel::features::Kernel;
use crate::kernel::{Observation, Resources, Timing};

/// A target of the regression.
#[derive(Clone, Copy)]
pub(super) struct WeightedTiming {
    pub timing: Timing,
    pub weight: f32,
}

/// A kernel that was timed, or that is ranked against a table's entry.
pub(super) struct Example<'a> {
    pub kernel: Kernel<'a>,
    pub resources: Option<Resources>,
    /// At least one.
    pub timings: Vec<WeightedTiming>,
    /// Its weight in the listwise loss; 0 if it is not ranked.
    pub ranking_weight: f32,
}

pub(super) fn kernel_of(row: &Observation) -> Kernel<'_> {
    Kernel { shape: row.shape, config: row.config, device: &row.setup.device.limits }
}
