//! What is asked of the bench, and what it answers.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::compiled::Failure;

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Geometry {
    /// Blocks along each axis.
    pub grid: [u32; 3],
    /// Threads of a block along each axis.
    pub block: [u32; 3],
    /// Dynamic shared memory.
    pub shared_bytes: u32,
}

/// One configuration of a kernel.
#[derive(Clone, Debug)]
pub struct Variant {
    /// The whole source, with the configuration's macros.
    pub source: String,
    /// The kernel's C++ name.
    pub entry: String,
    /// How it is launched.
    pub geometry: Geometry,
}

/// How often a variant is timed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Repeats {
    /// How often it takes its turn among the variants of its trial.
    pub rounds: usize,
    /// Timed launches in a turn, after one that warms the caches.
    pub launches: usize,
}

/// Variants to check, and then to time in turns.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The submitter's number for it.
    pub id: usize,
    /// The variants.
    pub variants: Vec<Variant>,
    /// How often each is timed.
    pub repeats: Repeats,
}

/// What became of a variant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timed {
    /// Why it has no times.
    pub failure: Option<Failure>,
    /// The milliseconds of each timed launch, round after round.
    pub ms: Vec<f32>,
    /// Spent on compiling it.
    pub compiling: Duration,
    /// Spent on checking its output.
    pub checking: Duration,
    /// Spent on timing it.
    pub timing: Duration,
}
