//! CSV files of shapes and configurations.

mod reader;

pub use reader::{Row, Sheet};
