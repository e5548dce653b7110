//! Searching the legal configurations for those that the model expects to be fastest: an evolutionary search within a
//! shape, warm-started from neighbouring shapes.

mod evolution;
mod one_shape;
mod predictor;
mod uncertainty;

pub(crate) use evolution::Search;
#[cfg(feature = "cuda")]
pub(crate) use evolution::{Candidate, family};
pub use predictor::{Choice, Predictor};
