//! `predict`: a table with the model's choice for each shape, and how far to trust those choices.

mod estimates;
mod explanation;
mod job;
mod options;
mod summary;

pub use job::{Prediction, predict};
pub use options::Options;
pub use summary::Summary;
