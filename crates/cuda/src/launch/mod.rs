//! Any kernel: its source is compiled anew for each configuration, and launched on given arguments.

mod argument;
mod bench;
mod buffer;
mod harness;
mod trial;

pub use argument::{Argument, Check, Contents, Element, Passing, Tolerance};
pub use bench::{LaunchBench, LaunchSettings, Launches};
pub(crate) use harness::Harness;
pub use trial::{Geometry, Repeats, Timed, Trial, Variant};
