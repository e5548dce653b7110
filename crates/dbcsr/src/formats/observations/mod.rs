//! The observation format: one CSV row for each measurement. `docs/formats.md` describes it.
//!
//! Files without the columns `format`, `device` and `kernel_set` are read too. That is the layout
//! of the first H100 measurements, which were taken with DBCSR's kernels.

mod autotuner;
mod columns;
mod contents;
mod detect;
mod reader;
mod writer;

pub(super) use columns::HEADER;
pub use contents::{Defaults, Observations};
pub use detect::{is_autotuners, read};
pub(super) use reader::read_sheet;
pub use writer::write;
pub(super) use writer::write_rows;
