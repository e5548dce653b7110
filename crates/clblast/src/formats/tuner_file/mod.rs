//! The JSON that the library's tuners write, and that its benchmark clients read.

mod contents;
mod document;
mod draft;

pub(crate) use contents::fastest;
pub use contents::{Trials, TunerFile};
pub(crate) use document::Document;
pub(crate) use draft::Draft;
