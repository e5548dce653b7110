//! One of the library's table headers: blocks of a vendor and type, their architectures, and their devices' rows.

mod defaults;
mod insert;
mod line;
mod lookup;
mod read;
mod structure;
mod write;

pub use lookup::Found;
pub(crate) use lookup::LookupStep;
pub use structure::Table;
pub(crate) use structure::{Entry, Source};
