//! DBCSR: its kernels, files and model, the search, and the jobs that measure.
//!
//! This crate is internal to `kernelseer`.

pub mod bench;
pub mod evaluate;
pub mod formats;
pub mod gain;
pub mod gpu;
pub mod kernel;
pub mod merge;
pub mod model;
pub mod opencl;
#[cfg(feature = "report")]
pub mod report;
pub mod search;
pub mod tune;
pub mod validate;
