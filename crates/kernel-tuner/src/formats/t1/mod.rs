//! T1 problem descriptions.

mod problem;

pub use problem::Problem;
pub(crate) use problem::{constants, source_of};
