//! `validate`: a sample of a table's entries is checked on the GPU, and timed in turns with its rivals.

mod comparison;
#[cfg(feature = "cuda")]
mod compile;
mod limit;
mod lineup;
#[cfg(feature = "cuda")]
mod live;
mod sample;
mod schema;
mod summary;
mod text;

pub use comparison::Comparison;
#[cfg(feature = "cuda")]
pub use compile::{Compilation, compile_only};
pub use limit::{Limit, Peaks, Resource};
#[cfg(feature = "cuda")]
pub use live::on_gpu;
pub use sample::{Options, Sample, workloads_for};
pub use schema::{Kernel, ShapeResult, Speedup, Validation};
