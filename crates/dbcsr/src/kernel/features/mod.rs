//! What a learner is told about a kernel, in three steps: what follows from its parameters, what follows once its
//! registers are estimated, and what follows for one workload.
//!
//! `definitions.rs` names every feature and fixes its column. The other files work out the values.

mod access;
mod column;
mod definitions;
mod kernel;
mod occupancy;
mod stacks;
mod tensor;

pub(crate) use column::{Column, Group, concatenate};
pub(crate) use definitions::{
    AccessFeatures, KernelFeatures, KernelRow, OccupancyFeatures, StreamFeatures, WORKLOAD_WIDTH, WorkloadFeatures,
    WorkloadRow,
};
pub(crate) use kernel::Kernel;
pub(crate) use occupancy::{EstimatedKernel, ResourceEstimate};
pub use stacks::OPERAND_BLOCKS;
pub(crate) use stacks::Stacks;
