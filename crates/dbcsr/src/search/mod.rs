//! Searching the legal configurations for those that the model expects to be fastest.

mod local;
mod predictor;
mod quick;

pub(crate) use local::{Candidate, Search, family};
pub use predictor::{Choice, Predictor};
