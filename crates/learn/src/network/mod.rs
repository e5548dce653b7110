//! A small neural network.

mod layers;
mod model;
mod scaler;

pub use model::{Contests, Examples, Layout, Network, Schedule};
