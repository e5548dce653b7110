//! Compiles, checks and times CUDA kernels that take a stack of small matrix products.
//!
//! CUDA is loaded at run time, and only in child processes: NVRTC is fastest with a process for
//! each core, and a faulting kernel poisons its context for good. The program that uses this crate
//! must call [`serve`] when it is started with the argument [`WORKER_ARGUMENT`].
//!
//! This crate knows no model. It is internal to the `kernelseer` command.

mod bench;
mod compiler;
mod gpu;
mod harness;
mod kernels;
mod locate;
mod monitor;
mod nvrtc;
mod stack;
mod worker;

pub use bench::{CudaBench, Settings};
pub use compiler::{Target, Toolchain};
pub use harness::Reference;
pub use kernels::Kernels;
pub use worker::{WORKER_ARGUMENT, serve};
