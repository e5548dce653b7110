//! The model: a weighted kernel density over other devices' winners, blended with their timings, and corrected by a
//! Gaussian process over the device's own.

mod assumed_limits;
mod census;
pub(crate) mod correction;
mod fit;
mod kernel;
mod known;
mod predictor;
mod profile;
mod ranker;
mod ranking;
mod similarity;
mod target;
mod trained;
mod weights;
mod winner;

pub(crate) use assumed_limits::assumed_limits;
pub(crate) use census::known_devices;
pub(crate) use fit::fit_weights;
pub(crate) use kernel::coordinate;
pub(crate) use known::{Copies, KnownDevice};
pub(crate) use predictor::Predictor;
pub(crate) use ranker::Ranker;
pub(crate) use ranking::Ranking;
pub(crate) use target::Target;
pub(crate) use trained::About;
pub use trained::Model;
pub(crate) use weights::Weights;
