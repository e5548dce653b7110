//! CLBlast: its table headers and tuner files, a model that predicts rows for new devices, and
//! measurements through the installed library.
//!
//! This crate is internal to the `kernelseer` command.

pub mod bench;
mod check;
mod code;
mod corpus;
mod device;
mod evaluate;
mod family;
mod knowledge;
mod known;
mod merge;
mod model;
mod outputs;
pub mod predict;
mod rules;
mod selection;
mod table;
pub mod tune;
mod tuner_file;
pub mod validate;

pub use check::{Check, Finding};
pub(crate) use code::Language;
pub use corpus::Corpus;
pub use device::{Device, DeviceType};
pub use evaluate::{Evaluation, LeftOut, Score, Trial};
pub use family::{Family, Parameter, Precision, Row, Slot};
use kernelseer_core::worker::Entry;
pub use knowledge::Sources;
pub use known::Copies;
pub use merge::{Additions, Merged};
pub(crate) use model::predictor::{ChosenRow, Predictor};
pub use model::{About, Model};
pub use outputs::{Destinations, prepare_folder, write_tables};
pub(crate) use rules::Constraints;
pub use rules::{Limits, Restrictions, Version};
pub use selection::Selection;
pub use table::{LookupStep, Origin, Table};
pub use tuner_file::{Trials, TunerFile};

/// The services that this crate runs in worker processes.
pub const WORKERS: [Entry; 1] = [Entry::of::<bench::Routines>()];

// TRANSITIONAL: use bench::{DeviceIndex, Library, LocalDevice}
#[doc(hidden)]
pub mod live {
    pub use crate::bench::{DeviceIndex as Place, Library, LocalDevice as Local};
}
