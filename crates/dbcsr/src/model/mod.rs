//! The speed model: an ensemble of two neural networks over named features, with split conformal intervals.
//!
//! Each member of the ensemble has a network for a kernel's registers and one for its time, and holds out a different
//! tenth of the shapes. That gives a held-out quality and a calibration set at no extra cost, while every shape is
//! still learnt from. The members' mean is the estimate, and their difference shows where measuring would teach most.
//!
//! A fitted model knows neither the search nor its own training. Those build on it: `train/` is the only part of this
//! folder that uses the search, and nothing else in it uses `train/`.

mod about;
mod choice;
mod confidence;
mod conformal;
mod estimator;
mod explain;
mod failures;
mod file;
mod fitted;
mod importance;
mod inputs;
mod member;
mod neighbours;
mod resources;
pub mod shipped;
mod speed;
mod train;

pub use about::{About, Quality};
pub use choice::choose;
pub use confidence::Confidence;
pub use estimator::Estimator;
pub use explain::{Sensitivity, Usage};
pub use fitted::Model;
pub use speed::{Outside, Speed};
pub(crate) use train::LEAST_RANKED;
pub use train::{Effort, Training, Winner};

// TRANSITIONAL: use Usage
#[doc(hidden)]
pub type Use = Usage;
