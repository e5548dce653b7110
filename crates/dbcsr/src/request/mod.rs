//! Which shapes a job is about, and on which workloads.

mod shapes;
mod workload;

pub(crate) use shapes::warn_about;
pub use shapes::{Request, ShapeSource};
pub use workload::WorkloadOptions;
