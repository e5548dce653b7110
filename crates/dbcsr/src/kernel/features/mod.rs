//! What a learner is told about a kernel.

mod kernel;

pub use kernel::*;
