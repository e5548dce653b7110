//! What says how a configuration really does: a GPU, or a recording of one.

#[cfg(feature = "cuda")]
pub mod cuda;
mod job;
mod recording;
mod testbed;

pub use job::{Bench, Job, Pick};
pub use recording::Recording;
pub use testbed::Testbed;
