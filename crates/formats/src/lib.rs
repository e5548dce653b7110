//! How files map to observations, and tables to files.
//!
//! Every error names the file and, where there is one, the line. This crate is internal to the
//! `kernelseer` command.

mod input;
mod journal;
mod listing;
pub mod observations;
mod output;
mod shape_list;
mod sheet;
mod table;

pub use input::{Kind, kind_of};
pub use journal::Journal;
pub use listing::Listing;
pub use output::{check_writable, write_atomically};
pub use shape_list::{parse_shape_list, read_shapes};
use sheet::{Row, Sheet};
pub use table::{Entry, Fault, Problem, Table};
