//! `tune`: Kernel Tuner's strategy for the one loop, and what a run starts from and ends with.

mod acquisition;
mod ask_tell;
mod exploration;
mod finals;
mod gather;
mod history;
mod measuring;
mod optimiser;
mod plan;
mod pool;
mod resume;
mod search;
mod shard;
mod slurm;
mod summary;
mod surrogate;

pub use ask_tell::{Allowed, AskTell, Task};
pub use gather::{GatherSummary, SHARD_EXTENSION, gather};
pub use measuring::tune;
pub(crate) use optimiser::Optimiser;
pub use plan::{Options, Plan, WHOLE_SPACE};
pub(crate) use search::Search;
pub use slurm::divide;
pub use summary::Summary;
