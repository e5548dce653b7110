//! CP2K's outputs, read in a stream and summed: each run's settings, `DBCSR STATISTICS` block and timing report.

mod block;
mod input;
mod line;
mod log;
mod runs;
mod scan;
mod settings;
mod timing;

pub use self::log::{Log, Usage};
pub use runs::Runs;
pub use settings::Settings;
pub use timing::{Seconds, Timing};
