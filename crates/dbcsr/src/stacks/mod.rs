//! The stacks of a workload, as the host holds them: random, generated or recorded.

mod batch;
mod multiplication;
mod order;
mod random;
mod recorded;
mod stack;
mod traffic;

pub use batch::{Batch, Launch};
pub use recorded::RecordedStacks;
pub use stack::{Extent, Product, Stack};
