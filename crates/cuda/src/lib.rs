//! Compiles, checks and times CUDA kernels: those that take a stack of small matrix products
//! ([`CudaBench`]), and any other ([`launch`]).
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
pub mod launch;
mod locate;
mod monitor;
mod nvrtc;
mod pipeline;
mod stack;
mod toolchain;
mod worker;

pub use bench::{CudaBench, Settings};
pub use compiler::{Failure, Target};
pub use harness::Reference;
pub use kernels::Kernels;
pub use kernelseer_dbcsr::kernel::Status;
pub use pipeline::Event;
pub use toolchain::Toolchain;
pub use worker::{WORKER_ARGUMENT, serve};
