//! The model: a weighted kernel density over other devices' winners, blended with their timings, and corrected by a
//! Gaussian process over the device's own.

mod assumed_limits;
mod census;
mod choice;
mod copies;
pub(crate) mod correction;
mod evidence;
mod fit;
mod gain;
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
pub(crate) use census::{Census, known_devices};
pub(crate) use choice::{Choice, Policy};
pub(crate) use copies::{Copies, CopyFinder};
pub(crate) use evidence::Evidence;
pub(crate) use fit::fit_weights;
pub(crate) use gain::{Gain, HeldOut};
#[cfg(test)]
pub(crate) use kernel::coordinate;
pub(crate) use kernel::doublings_between;
pub(crate) use known::KnownDevice;
pub(crate) use predictor::{Prediction, Predictor, Withheld};
pub(crate) use ranker::Ranker;
pub(crate) use ranking::{LOSS_WITH_DISTANCE, Ranking};
pub(crate) use target::Target;
pub(crate) use trained::About;
pub use trained::Model;
pub(crate) use weights::Weights;
