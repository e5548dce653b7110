//! Surrogate models for Bayesian optimisation, in a space of any parameters.

mod acquisition;
mod likelihood;
mod points;
mod process;
mod scales;
mod trees;

pub use acquisition::expected_improvement;
pub use likelihood::{Sample, fit_scales};
pub use points::{Column, Points};
pub use process::GaussianProcess;
pub use scales::Scales;
pub use trees::BoostedTrees;
