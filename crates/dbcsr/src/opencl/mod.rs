//! Tables of DBCSR's OpenCL back end, `tune_multiply_<GPU>.csv`, and predicting their missing rows.
//!
//! The method is Parzen-window classification with a reject option. The tables hold only winners, mostly
//! without a speed, so there is no speed to model. A new row takes its sizes from the nearest tuned
//! shape, and each other column from a classifier over the tuned shapes. Where that has little to go
//! by, the shape gets no row.

mod about;
mod agreement;
mod bandwidth;
mod check;
mod classifier;
mod column;
mod device;
mod evaluate;
#[cfg(test)]
mod fixture;
mod loader;
mod model;
mod parzen;
mod precision;
mod predict;
mod predictor;
mod recognise;
mod reject;
mod row;
mod spec;
mod table;
mod train;

pub use about::{About, TrainingSet};
pub use agreement::HeldOutScore;
pub use check::{CheckSummary, check};
pub use evaluate::{Evaluation, cross_validate, evaluate};
pub use model::{Model, ShapeCounts, TargetDevice};
pub use precision::Precision;
pub use predict::{PredictOptions, PredictSummary, Prediction, predict};
pub use recognise::recognises;
pub use row::TableRow;
pub use table::Table;
pub use train::{TrainSummary, train};
