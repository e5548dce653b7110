//! What says how a configuration really does: a GPU, or a recording of one.

mod arguments;
mod kernel;
mod live;

pub(crate) use kernel::{Specification, macro_text};
pub use live::{Bench, Live, LiveSettings, Replay};
