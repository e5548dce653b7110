//! T1 problem descriptions: a kernel's parameters and restrictions, and how to launch it.

mod file;
mod problem;
mod specification;

pub use problem::Problem;
pub(crate) use specification::{ArgumentSpecification, Fill, Reference, locate, source_of};
