//! The speed model: an ensemble of two neural networks over named features, with split conformal intervals.
//!
//! Each member of the ensemble has a network for a kernel's registers and one for its time, and holds out a different
//! tenth of the shapes. That gives a held-out quality and a calibration set at no extra cost, while every shape is
//! still learnt from. The members' mean is the estimate, and their difference shows where measuring would teach most.
//!
//! A fitted model knows neither the search nor its own training. Those build on it, in `search` and
//! `training`.

pub(crate) mod about;
mod announce;
mod confidence;
pub(crate) mod conformal;
pub(crate) mod estimator;
mod explain;
pub(crate) mod failures;
mod file;
pub(crate) mod fitted;
mod importance;
pub(crate) mod inputs;
pub(crate) mod member;
pub(crate) mod neighbours;
pub(crate) mod resources;
pub mod shipped;
mod speed;

pub use about::{About, Quality};
pub use confidence::Confidence;
pub use estimator::Estimator;
pub use explain::{Sensitivity, Usage};
pub use fitted::Model;
pub use speed::{Outside, Speed};
