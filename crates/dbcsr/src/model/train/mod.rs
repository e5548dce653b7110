//! Fitting a model.

pub(super) mod calibration;
pub(super) mod fit;
pub(super) mod quality;
pub(super) mod ranking;
mod weights;
pub(super) mod winner;
