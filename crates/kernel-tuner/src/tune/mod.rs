//! `tune`: a search that starts from a model.

mod exploration;
mod optimiser;
mod pool;
mod search;
mod shard;

pub use optimiser::Chooser;
pub use search::{Session, Step};
pub use shard::Share;
