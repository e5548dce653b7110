//! Learners that choose what to measure next in a space of any parameters.

mod likelihood;
mod process;
mod trees;

pub use likelihood::{Sample, fit_scales};
pub use process::{Column, Points, Process, Scales, expected_improvement};
pub use trees::Trees;
