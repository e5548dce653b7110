//! `tune` and `measure`: DBCSR's strategies for the one loop, and what a run starts from and ends with.

mod claims;
mod ending;
mod gather;
mod history;
mod learn;
mod list;
#[cfg(feature = "cuda")]
mod measuring;
mod novelty;
mod plan;
mod polish;
mod polish_summary;
mod pool;
mod refit;
mod shard;
#[cfg(feature = "cuda")]
mod slurm;
mod summary;
mod verdict;

pub use gather::gather;
pub use history::History;
pub use learn::{Learning, Sampling};
#[cfg(feature = "cuda")]
pub use measuring::{measure_list, tune};
pub use plan::{Method, Options, Plan, Start};
pub use polish::Polishing;
#[cfg(feature = "cuda")]
pub use slurm::divide;
pub use summary::Summary;
pub use verdict::{Incumbents, Verdict};
