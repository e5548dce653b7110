//! The JSON that the library's tuners write, and that its benchmark clients read.

mod contents;
mod document;
mod draft;
mod timing;

pub use contents::TunerFile;
pub(crate) use document::Document;
pub(crate) use draft::Draft;
pub use timing::Timing;
pub(crate) use timing::fastest;
