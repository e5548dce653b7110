//! Kernel Tuner's and Kernel Launcher's files. Every error names the file and the place.

mod cache;
mod document;
mod fields;
mod file;
mod header;
mod journal;
mod kind;
mod store;
pub(crate) mod t1;
mod t4;
#[cfg(test)]
mod tests;
mod winners;
mod wisdom;

pub(crate) use cache::Heading;
pub(crate) use file::write;
pub use file::{Contents, read};
pub(crate) use journal::{CacheJournal, Origin, StoredCache};
pub use kind::{Format, recognises};
pub(crate) use kind::{MODEL_FORMAT, is_problem};
