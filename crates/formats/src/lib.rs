//! How files map to observations, and tables to files.
//!
//! Every error names the file and, where there is one, the line. This crate is internal to the
//! `kernelseer` command.

mod journal;
mod kind;
mod listing;
pub mod observations;
mod shape_list;
mod sheet;
mod table;

pub use journal::Journal;
pub use kind::{Kind, kind_of};
pub use listing::Listing;
pub use shape_list::{parse_shape_list, read_shapes};
use sheet::{Row, Sheet};
pub use table::{Entry, Fault, Problem, Table};
