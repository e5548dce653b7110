//! A job on its way from the compiler to the GPU, and the ways in which its kernels can fail.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::nvrtc::Image;

/// The stage at which a kernel failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// The compiler refused it.
    Compile,
    /// The driver would not load or start it.
    Launch,
    /// It crashed on the GPU.
    Fault,
    /// It ran past the time limit.
    Hang,
    /// Its output was wrong, or it wrote beside it.
    WrongResult,
}

/// Why a kernel has no time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The stage.
    pub kind: FailureKind,
    /// What the compiler, the driver or the check said.
    pub detail: String,
}

impl Failure {
    /// Of this kind, with this cause.
    pub fn new(kind: FailureKind, detail: impl ToString) -> Self {
        Self { kind, detail: detail.to_string() }
    }
}

/// Some kernels of a job that were compiled together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    /// Their code.
    pub image: Image,
    /// For each of its symbols, the kernel's place in the job.
    pub places: Vec<usize>,
}

/// What the compiler made of a job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Compiled {
    /// Each kernel that compiled is in one of them.
    pub modules: Vec<Module>,
    /// For each kernel, its failure if it has already had one. It is then not run.
    pub failures: Vec<Option<Failure>>,
    /// Spent on compiling, where the family reports that.
    pub took: Duration,
}

impl Compiled {
    /// Nothing yet, for this many kernels.
    pub fn of(count: usize) -> Self {
        Self { failures: vec![None; count], ..Self::default() }
    }
}
