//! The observation format: one CSV row for each measurement. `docs/reference/dbcsr/formats.md` describes it.
//!
//! Files without the columns `format`, `device` and `kernel_set` are read too. That is the layout
//! of the first H100 measurements, which were taken with DBCSR's kernels.

mod autotuner;
mod columns;
mod contents;
mod detect;
mod layout;
mod reader;
mod writer;

pub(super) use columns::{HEADER, VERSION, headers};
pub use contents::{Defaults, Observations};
pub(crate) use detect::count_rows;
pub(super) use detect::read_any;
pub use detect::{is_autotuners, read};
pub(super) use layout::Layout;
pub(crate) use reader::open_any_sheet;
pub(super) use reader::{has_times, read_sheet};
pub use writer::write;
