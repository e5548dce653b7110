//! CLBlast: its table headers and tuner files, a model that predicts rows for new devices, and measurements through
//! the installed library.
//!
//! A *row* has a value for each parameter of a kernel *family*. A *slot* is a family in one precision, and a *table*
//! is the header with every device's row for one slot.
//!
//! Each command has a module with its options, one function and its summary. This crate is internal to `kernelseer`.

pub mod bench;
pub mod check;
pub mod code;
mod description;
mod device;
pub mod evaluate;
pub mod formats;
mod gate;
mod gemm;
mod knowledge;
pub mod merge;
mod model;
mod outputs;
pub mod predict;
pub mod report;
mod resemblance;
mod selection;
pub mod space;
mod spelling;
#[cfg(test)]
mod testing;
pub mod train;
pub mod tune;
pub mod validate;

pub use description::{Description, DeviceIndex};
pub use device::{Device, DeviceType};
use kernelseer_core::worker::Entry;
pub use knowledge::{Sources, recognises};
pub use model::Model;
pub use outputs::Destinations;
pub use selection::Selection;

/// The services that this crate runs in worker processes.
pub const WORKERS: [Entry; 1] = [Entry::of::<bench::Routines>()];
