//! `coverage`: what would make a CP2K run faster, what runs each of its shapes, and what predicted entries would save.

mod job;
pub(crate) mod placement;
mod prediction;
mod saving;
mod shapes;
mod summary;
mod verdict;
pub(crate) mod wording;

pub use job::{Options, coverage};
pub use summary::Summary;
