//! The live bench of kernels that take a stack of small matrix products.

mod compile;
mod harness;
mod kernels;
mod live;
mod memory;
mod operands;
mod reference;

pub use compile::compile_each;
pub use kernels::{KernelOptions, Kernels};
use kernelseer_core::worker::Entry;
pub use live::{Live, Settings, device_of, reported_device};
pub use operands::Reference;

/// The service that the program has to offer, beside those of the `cuda` crate.
pub const WORKER: Entry = Entry::of::<harness::Harness>();
