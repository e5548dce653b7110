//! What says how a configuration really does: a GPU, or a recording of one.

mod arguments;
mod job;
mod kernel;
mod live;
mod replay;
mod turns;

pub(crate) use job::{Bench, Job};
pub(crate) use live::Live;
pub use live::Settings;
pub(crate) use replay::replay;
pub(crate) use turns::{median_time, speed_up};
