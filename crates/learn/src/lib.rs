//! Learners and statistics over plain arrays of numbers.
//!
//! This crate knows no kernel, no file and no GPU. It is internal to the `kernelseer` command.

mod batch;
mod classifier;
mod forest;
mod network;
mod posterior;
pub mod surrogate;

pub use batch::Batch;
pub use classifier::Classifier;
pub use forest::Forest;
pub use network::{Contests, Examples, Layout, Network, Schedule};
pub use posterior::{Covariance, Posterior};
