//! A neural network of two multilayer perceptrons, trained by AdamW on a Huber loss and a listwise ranking loss.
//!
//! It is made for items that are each seen in several contexts, such as kernels on workloads. The trunk embeds an
//! item's features once, and a much smaller head joins the embedding with each context's features. So several
//! contexts cost little more than one.

mod adamw;
mod examples;
mod layers;
mod loss;
mod model;
mod scaler;
mod train;

pub use examples::{Examples, RankingGroups};
pub use model::{Architecture, Network};
pub use train::Hyperparameters;
