//! What all libraries share. It knows no library and no GPU, and is internal to `kernelseer`.

mod budget;
pub mod files;
#[cfg(feature = "page")]
pub mod page;
mod shard;
#[cfg(feature = "slurm")]
pub mod slurm;
pub mod stats;

pub use budget::Budget;
pub use shard::Shard;
