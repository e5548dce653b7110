//! `merge`: tuned rows into tables, and the default rows by the rule of the library's script.

mod additions;
mod defaults;
mod headers;

pub(crate) use additions::Additions;
pub use headers::{Summary, merge};
