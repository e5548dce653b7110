//! Compiles, checks and times CUDA kernels.
//!
//! A [`Pipeline`] is the bench of any [`Family`] of kernels. This crate brings one family, [`launch`]: any kernel on
//! arguments that a file describes. A library whose kernels need more brings its own.
//!
//! CUDA is loaded at run time, and only in worker processes: NVRTC is fastest with a process for each core, and a
//! faulting kernel poisons its context for good. The program must offer the [`WORKERS`].
//!
//! This crate knows no library and no model. It is internal to `kernelseer`.

mod card;
mod ceilings;
mod compiled;
mod compiler;
mod family;
mod gpu;
pub mod launch;
mod locate;
mod monitor;
mod node;
mod nvrtc;
mod nvrtc_api;
mod pipeline;
mod runner;
mod source;
mod stopwatch;
mod streams;

pub use card::{Card, Properties};
pub use ceilings::Ceilings;
pub use compiled::{Compiled, Failure, FailureKind, Module};
pub use compiler::{Compiler, Installation, Target};
pub use family::{Family, Request};
pub use gpu::{Attachment, Gpu, grid, sweep};
use kernelseer_core::worker::Entry;
pub use monitor::driver_version;
pub use node::Node;
pub use nvrtc::Image;
pub use pipeline::Pipeline;
pub use source::{Definition, Outline, Source, SourceFile, fingerprint};
pub use stopwatch::Stopwatch;

/// The services that this crate runs in worker processes.
pub const WORKERS: [Entry; 5] = [
    Entry::of::<nvrtc::Identify>(),
    Entry::of::<nvrtc::Compile>(),
    Entry::of::<card::Survey>(),
    Entry::of::<ceilings::Gauge>(),
    Entry::of::<launch::Harness>(),
];
