//! The family of batched small matrix products (smm) that DBCSR runs on a GPU: its shapes and
//! configurations, which of them are legal, their features, and what can be observed of them.
//!
//! This module knows no file, no learner and no GPU.

mod algorithm;
pub(crate) mod binning;
mod blend;
mod block;
mod catalogue;
mod config;
mod device;
pub mod features;
pub(crate) mod generic;
mod legality;
mod limits;
mod names;
mod observation;
mod occupancy;
mod origin;
mod outcome;
mod random;
mod roofline;
mod sampling;
mod scope;
mod setup;
mod shape;
mod shared_reads;
mod space;
mod spelling;
pub(crate) mod tensor;
mod workload;

pub use algorithm::{Algorithm, PARAMETERS, Parameter};
pub use blend::Blend;
pub use config::Config;
pub use device::Device;
pub use generic::generic_kernel;
pub use legality::{Violation, is_legal, obstacle, violations};
pub use limits::Limits;
pub use observation::Observation;
pub use occupancy::{Occupancy, OccupancyLimit};
pub use origin::{Origin, Reason};
pub use outcome::{Outcome, Resources, Status, Timing};
pub use random::{Random, random};
pub use roofline::{Roofline, roofline, roofline_us};
pub use scope::Scope;
pub use setup::{KernelSet, Setup};
pub use shape::{MAX_DIMENSION, Shape, parse_shapes};
pub use space::Space;
pub(crate) use spelling::words;
pub(crate) use workload::MAX_STACK_SIZE;
pub use workload::{StackKind, StandardWorkload, Workload};
