//! Tables of DBCSR's OpenCL back end, `tune_multiply_<GPU>.csv`.
//!
//! Their rows are winners, mostly without a speed, so there is no speed to model. A new row takes
//! its sizes from the nearest tuned shape, and its other columns from a vote of the tuned shapes.
//! This crate is internal to the `kernelseer` command.

mod device;
mod evaluate;
mod loader;
mod model;
mod parzen;
mod predictor;
mod row;
mod table;

pub use evaluate::{Agreement, HeldOut, Scores, Trial, cross_validate, score};
pub use loader::Inspection;
pub use model::{About, Model, Outcome, Source, Target};
pub use row::{DECIDING, Precision, Row};
pub use table::Table;

/// Whether a file that starts like this is one of these tables, or a model of them.
pub fn recognises(start: &[u8]) -> bool {
    let names_type =
        |line: &str| line.split([';', ',', '\t', '|']).any(|cell| cell.trim_matches([' ', '"']) == "typeid");
    model::FORMAT.matches(start) || String::from_utf8_lossy(start).to_lowercase().split(['\n', '\r']).any(names_type)
}
