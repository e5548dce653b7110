//! One module for each command: its flags, its glue and its summary.

pub mod check;
pub mod describe;
pub mod measure;
pub mod predict;
pub mod score;
pub mod train;
pub mod tune;
pub mod validate;
