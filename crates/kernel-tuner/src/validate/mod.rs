//! `validate`: checking a table's configurations on the GPU, and timing them beside their rivals.

mod findings;
mod summary;
mod tables;

pub(crate) use summary::AtSize;
pub use summary::Summary;
pub use tables::{Options, validate};
