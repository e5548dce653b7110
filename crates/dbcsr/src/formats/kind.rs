//! Telling which kind a file is.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use kernelseer_core::files::{is_model, start_of};

/// The kinds of file that can be told apart by their first characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// JSON, so one of DBCSR's tables.
    Table,
    /// Anything else in lines: observations, or a list of shapes.
    Lines,
}

/// Looks at the start of a file. Refuses an empty one, a model, and other binary data.
pub fn kind_of(path: &Path) -> Result<FileKind> {
    let start = start_of(path)?;
    ensure!(!is_model(&start), "{}: this is a model, which belongs after --model", path.display());
    ensure!(!start.contains(&0), "{}: this is binary data, not a table or a CSV file", path.display());
    match start.trim_ascii_start().first() {
        None => bail!("{}: the file is empty", path.display()),
        Some(b'[' | b'{') => Ok(FileKind::Table),
        Some(_) => Ok(FileKind::Lines),
    }
}
