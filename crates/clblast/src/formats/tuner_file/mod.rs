//! The JSON that the library's tuners write, and that its benchmark clients read.

mod contents;
mod document;
mod draft;
mod exclusion;
mod json;
mod screening;
mod timing;

pub use contents::TunerFile;
pub(crate) use document::{COMPUTE_UNITS_KEY, DEFAULT_KEPT_KEY, Document, REJECTED_KEY, SIZES_KEY, UNFINISHED_KEY};
pub(crate) use draft::{Draft, Members};
pub(crate) use exclusion::{Cause, Exclusion};
pub(crate) use json::{Object, as_json};
pub(crate) use screening::Screening;
pub use timing::Timing;
pub(crate) use timing::fastest;
