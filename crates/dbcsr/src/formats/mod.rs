//! How files map to observations, and tables to files.
//!
//! Every error names the file and, where there is one, the line. This crate is internal to the
//! `kernelseer` command.

mod cp2k;
mod journal;
mod kind;
mod listing;
pub mod observations;
mod shape_list;
mod sheet;
mod table;

pub use cp2k::{Log, Usage};
pub use journal::ObservationJournal;
pub use kind::{Kind, kind_of};
pub use listing::Listing;
pub use shape_list::{Dimensions, Named, parse_shape_list, read_named, read_shapes};
pub use sheet::{Row, Sheet};
pub use table::{Entry, Fault, Problem, Table};
