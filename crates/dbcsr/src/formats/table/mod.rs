//! DBCSR's tables.

mod file;

pub use file::{Entry, Fault, Problem, Table};
