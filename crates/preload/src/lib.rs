//! The predictor inside a running DBCSR. Three processes have a part in it:
//!
//! - [`run`] unpacks the shared library of `library/`, starts the user's program with that preloaded, and waits.
//! - In a process that has DBCSR, the library takes over the call that launches a stack.
//! - That starts this program again as its [helper](serve_if_helper), which chooses, compiles and caches kernels, and
//!   reports. So neither the model nor NVRTC can harm the user's process.
//!
//! This crate is internal to `kernelseer`.

mod build_kind;
mod cache;
mod child;
mod helper;
mod prospect;
mod protocol;
mod rank;
mod reasons;
mod recording;
mod run;
mod settings;
mod summary;
mod supply;

pub use child::Ending;
pub use helper::serve_if_helper;
pub use prospect::Prospect;
pub use run::run;
pub use settings::Options;

/// The C file that serves the linker's `--wrap`.
pub const STUB: &str = include_str!("stub.c");
