//! Transfer learning by a similarity-weighted ensemble of a kernel's earlier runs.
//!
//! Each run is a source of merits: the fraction of its best speed that a configuration reaches. A new GPU or size is
//! expected to be a weighted mean of the sources that are most like it. How the weights fall, and how a new run
//! departs from that mean, are learnt by leave-one-out cross-validation.

mod about;
mod choice;
mod ensemble;
mod estimate;
mod features;
mod fit;
mod merit;
mod outside;
mod prior;
mod rules_of_thumb;
mod shortlist;
mod source;
mod weighting;

pub use about::About;
pub(crate) use choice::Choice;
pub use ensemble::Model;
pub(crate) use estimate::Estimate;
pub(crate) use features::Features;
pub(crate) use fit::SCALE_SPREAD;
pub(crate) use merit::{MIN_MERIT, MeritScale, warp};
pub(crate) use outside::Outside;
pub(crate) use prior::Prior;
pub(crate) use shortlist::Shortlist;
