//! `coverage`: what runs each shape of a CP2K run, and what predicted entries would save.

mod job;
mod saving;
mod shapes;
mod summary;

pub use job::{Options, coverage};
pub use summary::Summary;
