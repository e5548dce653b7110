//! DBCSR's and CP2K's files, and ours: tables, observations, logs and lists of shapes.
//!
//! Every error names the file and, where there is one, the line.

mod cell;
mod cp2k;
mod dimensions;
mod journal;
mod kind;
mod listing;
pub mod observations;
mod order;
mod plausible;
mod row_limit;
mod shape_file;
mod shape_list;
mod sheet;
mod stack_file;
mod table;

pub use cp2k::{Log, Runs, Seconds, Settings, Timing, Usage};
pub use dimensions::Dimensions;
pub use journal::ObservationJournal;
pub use kind::{FileKind, kind_of};
pub use listing::{AddedColumns, Listing};
pub(crate) use listing::{kernel_cells, kernel_columns, parameter_cells};
pub(crate) use order::insert_in_order;
pub(crate) use plausible::{LeftOut, is_possible_speed};
pub(crate) use row_limit::{COUNT_AHEAD_AT, RowCount};
pub(crate) use shape_file::read_if_log;
pub use shape_file::{ShapeFile, read_shapes};
pub use shape_list::parse_shape_list;
pub(crate) use sheet::{Sheet, SheetRow};
pub use stack_file::{read_stacks, write_stacks};
#[cfg(feature = "report")]
pub(crate) use table::is_kernel_list;
pub use table::{Entry, Fault, Table, TableProblem};
