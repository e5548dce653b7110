//! One member of the ensemble: a network for a kernel's resources, whose estimates feed a network for its speed.

use anyhow::Result;
use kernelseer_learn::Network;
use serde::{Deserialize, Serialize};

use super::inputs::{ITEM_WIDTH, KernelBatch, SpeedInputs, as_matrix, item_row};
use super::resources::{self, ResourceOutputs};
use crate::kernel::features::{EstimatedKernel, Kernel, KernelFeatures, WorkloadFeatures};
use crate::kernel::{Timing, Workload, roofline_us};

/// What the speed network estimates: log(roofline time / time). Unlike a time, it is alike for all sizes.
pub(crate) fn log_efficiency(kernel: &Kernel, timing: Timing) -> f32 {
    (roofline_us(kernel.shape, timing.workload, kernel.device) / timing.us).ln()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    /// `None` if its data name no registers.
    pub resources: Option<Network>,
    pub speed: Network,
    /// The one workload that it has seen, whose efficiency then stands for any other's.
    pub only_workload: Option<Workload>,
}

impl Member {
    /// The logarithm of the microseconds of kernels of one shape: for each, one for each workload.
    pub fn log_us(&self, batch: &KernelBatch, workloads: &[Workload]) -> Vec<f32> {
        let Some(&Kernel { shape, device, .. }) = batch.kernels.first() else { return Vec::new() };
        let log_rooflines: Vec<f32> =
            workloads.iter().map(|workload| roofline_us(shape, *workload, device).ln()).collect();
        let log_efficiencies = self.log_efficiencies(&self.inputs(batch, workloads));
        let pairs = log_rooflines.iter().cycle().zip(log_efficiencies);
        pairs.map(|(log_roofline, log_efficiency)| log_roofline - log_efficiency).collect()
    }

    pub fn inputs(&self, batch: &KernelBatch, workloads: &[Workload]) -> SpeedInputs {
        let estimated_kernels = self.estimate_resources(batch);
        let items =
            batch.rows.iter().zip(&estimated_kernels).map(|(row, estimated)| item_row(row, estimated)).collect();
        let mut contexts = Vec::with_capacity(estimated_kernels.len() * workloads.len());
        for estimated in &estimated_kernels {
            for &workload in workloads {
                contexts.push(estimated.workload_features(self.only_workload.unwrap_or(workload)).to_row());
            }
        }
        SpeedInputs { items, contexts }
    }

    /// The estimated [`log_efficiency`] of each context.
    pub fn log_efficiencies(&self, inputs: &SpeedInputs) -> Vec<f32> {
        let outputs = self.speed.predict(as_matrix(&inputs.items), as_matrix(&inputs.contexts));
        let (values, _) = outputs.into_raw_vec_and_offset();
        values
    }

    pub fn estimate_resources<'a>(&self, batch: &KernelBatch<'a>) -> Vec<EstimatedKernel<'a>> {
        resources::estimate(self.resources.as_ref(), batch)
    }

    /// Refuses stored networks that do not fit the features.
    pub fn check(&self) -> Result<()> {
        if let Some(network) = &self.resources {
            network.check(KernelFeatures::WIDTH, 0, ResourceOutputs::WIDTH)?;
        }
        self.speed.check(ITEM_WIDTH, WorkloadFeatures::WIDTH, 1)
    }
}
