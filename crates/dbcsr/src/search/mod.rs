//! Searching the legal configurations for those that the model expects to be fastest.

mod evolution;
mod predictor;
mod quick;

pub(crate) use evolution::{Candidate, Search, family};
pub use predictor::{Choice, Predictor};
