//! The family of batched small matrix products (smm) that DBCSR runs on a GPU: its shapes and
//! configurations, which of them are legal, their features, and what can be observed of them.
//!
//! This crate knows no file, no learner and no GPU. It is internal to the `kernelseer` command.

mod config;
mod device;
pub mod features;
mod legality;
mod observation;
mod origin;
mod roofline;
mod scope;
mod shape;
mod shared_reads;
mod space;
mod workload;

pub use config::{Algorithm, Config, PARAMETERS};
pub use device::{Device, Limits};
pub use legality::{Violation, fallback, is_legal, obstacle, violations};
pub use observation::{KernelSet, Observation, Outcome, Resources, Setup, Status, Timing};
pub use origin::{Origin, Reason};
pub use roofline::{Roofline, roofline, roofline_us};
pub use scope::Scope;
pub use shape::{MAX_DIMENSION, Shape, parse_shapes};
pub use space::Space;
pub use workload::{Blend, Workload};

/// The generator behind every random choice. Its stream is the same on every platform.
pub type Random = rand_pcg::Pcg64Mcg;

/// The generator for one `purpose` under one seed, independent of those for other purposes.
pub fn random(seed: u64, purpose: u64) -> Random {
    rand::SeedableRng::seed_from_u64(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ purpose)
}
