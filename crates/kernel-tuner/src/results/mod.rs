//! What any of the files holds: configurations of one kernel with their values, by GPU and problem size.

mod collection;
mod device;
mod entry;
mod objective;
mod run;

pub(crate) use collection::Results;
pub(crate) use device::{Similarity, identifier, same_device};
pub(crate) use entry::{Entry, Invalidity, Observation, Ranked, best, ranked};
pub use objective::ObjectiveChoice;
pub(crate) use objective::{Objective, TIME};
pub(crate) use run::RecordedRun;
