//! CLBlast: its table headers and tuner files, a model that predicts rows for new devices, and
//! measurements through the installed library.
//!
//! This crate is internal to the `kernelseer` command.

mod check;
mod code;
mod corpus;
mod device;
mod evaluate;
mod family;
mod known;
pub mod live;
mod merge;
mod model;
mod predict;
mod rules;
mod run;
mod table;

pub use check::{Check, Finding};
pub use code::Language;
pub use corpus::Corpus;
pub use device::{Device, Kind};
pub use evaluate::{Evaluation, LeftOut, Score, Trial};
pub use family::{Family, Parameter, Precision, Row, Slot};
pub use known::Copies;
pub use merge::{Additions, Merged};
pub use model::{About, Model};
pub use predict::{Prediction, Predictor};
pub use rules::{Limits, Version};
pub use run::{Run, Trials};
pub use table::{Origin, Step, Table};

/// The services that this crate runs in worker processes.
pub const WORKERS: [kernelseer_core::worker::Entry; 0] = [];
