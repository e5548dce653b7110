//! One member of the ensemble: a network for a kernel's resources, whose estimates feed a network for its speed.

use anyhow::Result;
use kernelseer_learn::Network;
use serde::{Deserialize, Serialize};

use super::inputs::{ITEM_WIDTH, KernelBatch, SpeedInputs, as_matrix, item_row};
use super::resources::{self, ResourceOutputs};
use crate::kernel::features::{EstimatedKernel, Kernel, KernelFeatures, Stacks, WORKLOAD_WIDTH};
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
    /// The one lone random stack that it has seen, whose efficiency then stands for any other's.
    pub only_stack: Option<RandomStack>,
}

/// A lone random workload, as a model's file stores it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RandomStack {
    stack_size: u32,
    run_min: u32,
    run_max: u32,
}

impl RandomStack {
    /// `None` for any other kind of workload.
    pub fn of(workload: Workload) -> Option<Self> {
        let Workload { stack_size, run_min, run_max, .. } = workload;
        workload.is_lone_random().then_some(Self { stack_size, run_min, run_max })
    }

    pub fn workload(self) -> Workload {
        let Self { stack_size, run_min, run_max } = self;
        Workload { stack_size, run_min, run_max, ..Workload::TUNING }
    }
}

impl Member {
    /// Whether it has learnt from stacks like DBCSR's.
    pub fn knows_streams(&self) -> bool {
        self.speed.highest_context(WORKLOAD_WIDTH - 1) > 0.0
    }

    /// If it has not, a lone random stack stands in for them.
    fn nearest_known(&self, workload: Workload) -> Workload {
        if self.knows_streams() { workload } else { workload.as_lone_random() }
    }

    /// The logarithm of the microseconds of kernels of one shape: for each, one for each workload.
    pub fn log_us(&self, batch: &KernelBatch, workloads: &[Workload]) -> Vec<f32> {
        let Some(&Kernel { shape, device, .. }) = batch.kernels.first() else { return Vec::new() };
        let log_roofline = |&workload: &Workload| {
            let known = self.nearest_known(workload);
            let relative_size = workload.stack_size as f32 / known.stack_size as f32;
            (relative_size * roofline_us(shape, known, device)).ln()
        };
        let log_rooflines: Vec<f32> = workloads.iter().map(log_roofline).collect();
        let log_efficiencies = self.log_efficiencies(&self.inputs(batch, workloads));
        let pairs = log_rooflines.iter().cycle().zip(log_efficiencies);
        pairs.map(|(log_roofline, log_efficiency)| log_roofline - log_efficiency).collect()
    }

    /// For kernels of one shape.
    pub fn inputs(&self, batch: &KernelBatch, workloads: &[Workload]) -> SpeedInputs {
        let Some(&Kernel { shape, device, .. }) = batch.kernels.first() else { return SpeedInputs::default() };
        let stacks_of = |&workload: &Workload| {
            Stacks::new(shape, self.only_stack.map_or(self.nearest_known(workload), RandomStack::workload), device)
        };
        let stacks: Vec<Stacks> = workloads.iter().map(stacks_of).collect();
        let estimated_kernels = self.estimate_resources(batch);
        let items =
            batch.rows.iter().zip(&estimated_kernels).map(|(row, estimated)| item_row(row, estimated)).collect();
        let mut contexts = Vec::with_capacity(estimated_kernels.len() * workloads.len());
        for estimated in &estimated_kernels {
            contexts.extend(stacks.iter().map(|stacks| estimated.workload_row(stacks)));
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
        self.speed.check(ITEM_WIDTH, WORKLOAD_WIDTH, 1)
    }
}
