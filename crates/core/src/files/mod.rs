//! Reading, writing and storing files, whichever library they belong to.
//!
//! Every error names the file. This crate is internal to the `kernelseer` command.

mod append;
mod input;
mod model;
mod output;

pub use append::Appender;
pub use input::{Lines, open, read_whole, start_of};
pub use model::{ModelFormat, is_model};
pub use output::{check_writable, write_atomically, write_whole};
