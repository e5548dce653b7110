//! Learners over plain arrays of numbers.
//!
//! - [`Network`]: a small neural network, for regression and for ranking.
//! - [`Classifier`] and [`Forest`]: decision trees and random forests.
//! - [`surrogate`]: a Gaussian process that learns its hyperparameters, and gradient-boosted trees.
//! - [`Posterior`] and [`Batch`]: conditioning a Gaussian process, and choosing by it what to measure next.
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
pub use network::{Architecture, Examples, Hyperparameters, Network, RankingGroups};
pub use posterior::{Covariance, Posterior};
