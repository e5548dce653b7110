//! Any kernel that is tuned with Kernel Tuner: its files, a model of its speed on other GPUs and at
//! other sizes, and a search that starts from that model.
//!
//! Data flows one way. [`formats`] reads files into results, a [`Model`] learns from those, and [`predict`] chooses by
//! it from a [`Problem`]'s space. [`tune`] measures on a [`mod@bench`] instead, and [`validate`] checks a table there.
//!
//! This crate is internal to `kernelseer`.

pub mod bench;
pub mod check;
mod chooser;
pub mod convert;
pub mod evaluate;
mod figure;
pub mod formats;
mod inputs;
mod model;
pub mod predict;
mod prediction;
pub mod report;
mod results;
pub mod score;
mod space;
mod table;
#[cfg(test)]
mod testing;
pub mod train;
pub mod tune;
pub mod validate;

pub use chooser::Chooser;
pub use formats::t1::Problem;
pub use inputs::Inputs;
pub use model::{About, Model};
pub use prediction::Prediction;
pub use results::ObjectiveChoice;
pub use space::{Setting, Size};
pub use table::TableOptions;
