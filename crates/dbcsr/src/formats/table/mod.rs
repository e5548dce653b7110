//! DBCSR's `parameters_<GPU>.json`, and our kernel lists: one entry on each line, kept as it was written.

mod entry;
mod file;
mod items;
mod list;
mod problem;

pub use entry::Entry;
pub use file::Table;
#[cfg(feature = "report")]
pub(crate) use list::is_kernel_list;
pub use problem::{Fault, TableProblem};
