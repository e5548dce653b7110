//! `validate`: a sample of a table's entries is checked on the GPU, and timed in turns with its rivals.

mod comparison;
mod compilation;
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
pub use compilation::Compilation;
#[cfg(feature = "report")]
pub(crate) use compilation::Refusal;
#[cfg(feature = "cuda")]
pub use compile::compile_only;
pub use limit::{Limit, Peaks, Resource};
#[cfg(feature = "cuda")]
pub use live::on_gpu;
pub use sample::{Options, Sample, workloads_for};
#[cfg(feature = "report")]
pub(crate) use schema::Failed;
pub use schema::{Kernel, ShapeResult, Speedup, Validation};
