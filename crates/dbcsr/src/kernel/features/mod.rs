//! What a learner is told about a kernel, in three steps: what follows from its parameters, what follows once its
//! registers are estimated, and what follows for one workload.
//!
//! `definitions.rs` names every feature and fixes its column. `kernel.rs` and `occupancy.rs` work out the values.

mod column;
mod definitions;
mod kernel;
mod occupancy;

pub(crate) use column::{Column, Group, concatenate};
pub(crate) use definitions::{KernelFeatures, KernelRow, OccupancyFeatures, WorkloadFeatures, WorkloadRow};
pub(crate) use kernel::Kernel;
pub use occupancy::OPERAND_BLOCKS;
pub(crate) use occupancy::{EstimatedKernel, ResourceEstimate};
