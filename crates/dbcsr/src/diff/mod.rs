//! `diff`: how a table has changed and what the model expects of that, or how a CP2K run has changed.

mod change;
mod job;
mod options;
mod runs;
mod summary;
mod tables;

pub use job::{Difference, diff};
pub use options::Options;
pub use runs::RunSummary;
pub use summary::Summary;
