//! What any of the files holds: configurations of one kernel with their values, by GPU and problem size.

mod collection;
mod device;
mod objective;

pub use collection::{Entry, Failure, Results, Run};
pub use device::same_device;
pub(crate) use device::{Kin, identifier, kin};
pub use objective::Objective;
pub(crate) use objective::Scale;
