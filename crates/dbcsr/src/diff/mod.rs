//! `diff`: how a table has changed, and what the model expects of the changes.

mod change;
mod job;
mod summary;

pub use job::{Options, diff};
pub use summary::Summary;
