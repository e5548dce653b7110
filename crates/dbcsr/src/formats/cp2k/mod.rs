//! The `DBCSR STATISTICS` blocks of CP2K outputs, read in a stream and summed.

mod block;
mod line;
mod log;
mod scan;

pub use self::log::{Log, Usage};
