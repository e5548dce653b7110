//! Kernel Tuner's and Kernel Launcher's files. Every error names the file and the place.

mod cache;
mod damage;
mod entry;
mod file;
mod header;
mod inventory;
mod journal;
mod json;
mod kind;
mod list;
mod output;
mod spelling;
mod store;
pub(crate) mod t1;
mod t4;
#[cfg(test)]
mod tests;
mod units;
mod winners;
mod wisdom;

pub(crate) use cache::Heading;
pub(crate) use file::warn_of_torn_entry;
pub use file::{Contents, read};
pub(crate) use journal::{CacheJournal, Origin, StoredCache};
pub use kind::{Format, recognises};
pub(crate) use kind::{MODEL_FORMAT, MODEL_FORMAT_WITHOUT_TUPLES, has_any_key, is_problem};
pub(crate) use output::write;
