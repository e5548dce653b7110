//! How many rows or trials may be read, and a quick no for files that have more.

use std::path::Path;

use anyhow::{Result, ensure};
use kernelseer_core::files::{self, Lines};

/// As many as fit in 4 GB of memory. A GPU measures for a day or two to get them.
const MAX_ROWS: usize = 13_000_000;
/// The same for rows that have the further times of version 2.
const MAX_WIDE_ROWS: usize = 10_000_000;
/// What the header of such rows has.
const WIDE_COLUMN: &[u8] = b"us_full";
/// Once so many are parsed, the rest are counted first. Smaller files are read only once.
pub(crate) const COUNT_AHEAD_AT: usize = 200_000;

/// Tells at a glance whether a line holds a row.
pub(super) type IsRow = fn(&[u8]) -> bool;

/// The rows of all files that one command reads.
#[derive(Default)]
pub(crate) struct RowCount {
    rows: usize,
    /// Those of them that are wide.
    wide_rows: usize,
}

impl RowCount {
    /// Refuses this file if the rows so far pass the limit.
    fn check(&self, path: &Path) -> Result<()> {
        let counted = self.rows - self.wide_rows + self.wide_rows * MAX_ROWS / MAX_WIDE_ROWS;
        let millions = if self.wide_rows > 0 { MAX_WIDE_ROWS } else { MAX_ROWS } / 1_000_000;
        ensure!(counted <= MAX_ROWS, "{}: this makes more rows than the limit of {millions} million", path.display());
        Ok(())
    }

    /// Adds all of its rows, without parsing them.
    pub(super) fn add_file(&mut self, path: &Path, is_row: IsRow) -> Result<()> {
        let mut lines = Lines::new(path, files::open(path)?);
        let mut has_wide_header = false;
        while let Some(line) = lines.next_line()? {
            if is_row(line.bytes) {
                self.rows += 1;
                self.wide_rows += usize::from(has_wide_header && !line.bytes.starts_with(b"1,"));
                self.check(path)?;
            } else {
                has_wide_header |= memchr::memmem::find(line.bytes, WIDE_COLUMN).is_some();
            }
        }
        Ok(())
    }

    /// Adds a row that is being parsed.
    pub(super) fn add_parsed(&mut self, path: &Path, is_row: IsRow) -> Result<()> {
        if self.rows == COUNT_AHEAD_AT {
            Self::default().add_file(path, is_row)?;
        }
        self.rows += 1;
        self.check(path)
    }
}
