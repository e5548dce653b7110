//! Fitting a model: weighted regression on measurements, and learning to rank from tuned tables.
//!
//! `fit.rs` has the steps in their order.

mod calibration;
mod data;
mod example;
mod failures;
mod fit;
mod folds;
mod networks;
mod quality;
mod ranking;
mod ranking_group;
mod settings;
mod template;
mod weights;
mod winner;

pub(crate) use quality::LEAST_RANKED;
pub use settings::{Effort, Start, Training};
pub use winner::Winner;
