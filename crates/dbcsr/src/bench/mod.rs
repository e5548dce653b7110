//! What says how a configuration really does: a GPU, or a recording of one.

mod job;
mod replay;

pub use job::{Bench, Job, Report};
pub use replay::Replay;
