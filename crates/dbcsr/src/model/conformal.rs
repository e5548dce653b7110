//! Prediction intervals by split conformal prediction with a normalised score.
//!
//! An interval's half-width, in log time, is a kernel's difficulty times one calibrated factor. A small network
//! estimates the difficulty. `train/calibration.rs` fits both.

use anyhow::{Result, ensure};
use kernelseer_learn::Network;
use serde::{Deserialize, Serialize};

use super::inputs::{ITEM_WIDTH, SpeedInputs, as_matrix};
use crate::kernel::features::{WORKLOAD_WIDTH, concatenate};

/// The half-width without a calibration: a factor of two.
const UNCALIBRATED: f32 = std::f32::consts::LN_2;
/// The difficulty's network reads a workload's features, and the estimate itself: slow kernels are estimated less well.
const CONTEXT_WIDTH: usize = WORKLOAD_WIDTH + 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Intervals {
    /// Gives the logarithm of the usual size of a residual. Without it, every kernel has the difficulty 1.
    pub difficulty: Option<Network>,
    /// The quantile of the residuals over their difficulties.
    pub factor: f32,
}

impl Default for Intervals {
    fn default() -> Self {
        Self { difficulty: None, factor: UNCALIBRATED }
    }
}

/// The contexts of the difficulty's network. Its items are the speed network's.
pub(crate) fn difficulty_contexts(inputs: &SpeedInputs, log_efficiencies: &[f32]) -> Vec<[f32; CONTEXT_WIDTH]> {
    inputs.contexts.iter().zip(log_efficiencies).map(|(row, &estimate)| concatenate(row, &[estimate])).collect()
}

/// The usual size of the residual of each of these estimates.
pub(crate) fn difficulties(network: &Network, inputs: &SpeedInputs, log_efficiencies: &[f32]) -> Vec<f32> {
    let contexts = difficulty_contexts(inputs, log_efficiencies);
    let outputs = network.predict(as_matrix(&inputs.items), as_matrix(&contexts));
    outputs.iter().map(|output| output.exp()).collect()
}

impl Intervals {
    /// For each estimate, half the width of the interval around the logarithm of its time.
    pub fn half_widths(&self, inputs: &SpeedInputs, log_efficiencies: &[f32]) -> Vec<f32> {
        let Some(network) = &self.difficulty else { return vec![self.factor; log_efficiencies.len()] };
        difficulties(network, inputs, log_efficiencies).iter().map(|difficulty| self.factor * difficulty).collect()
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.factor.is_finite() && self.factor >= 0.0, "the width of the model's intervals is no number");
        match &self.difficulty {
            Some(network) => network.check(ITEM_WIDTH, CONTEXT_WIDTH, 1),
            None => Ok(()),
        }
    }
}
