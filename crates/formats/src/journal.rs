//! An observation file that grows as measurements arrive, and that a later run continues.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use kernelseer_files::Appender;
use kernelseer_smm::{Observation, Setup};

use crate::Sheet;
use crate::observations::{Defaults, HEADER, read_sheet, write_rows};

/// An observation file, locked for appending.
#[derive(Debug)]
pub struct Journal {
    file: Appender,
    /// Whether an unfinished last line was dropped on opening.
    pub dropped_torn_line: bool,
}

impl Journal {
    /// Creates the file, or continues it and returns what it holds. A file of another kind, device
    /// or kernel set is refused and left as it is.
    pub fn open(path: &Path, setup: &Setup) -> Result<(Self, Vec<Observation>)> {
        let name = path.display();
        let (mut file, mut bytes) = Appender::open(path, "csv")?;
        let columns = HEADER.trim_end().as_bytes();
        ensure!(
            bytes.starts_with(columns) || columns.starts_with(&bytes),
            "{name}, line 1: this file exists, and its header is not the one that kernelseer writes; \
             name another output"
        );
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let torn = bytes.len() - whole;
        bytes.truncate(whole);
        let mut earlier = Vec::new();
        if bytes.trim_ascii_end().len() > columns.len() {
            earlier = read_sheet(Sheet::from_text(path, Cursor::new(bytes))?, path, &Defaults::default())?.rows;
        }
        if let Some(other) = earlier.iter().find(|row| !row.setup.matches(setup)) {
            bail!("{name}: it holds measurements of {}, and this run has {setup}; name another output", other.setup);
        }

        file.shorten(torn)?;
        if whole == 0 {
            file.append(HEADER.as_bytes())?;
        }
        Ok((Self { file, dropped_torn_line: torn > 0 }, earlier))
    }

    /// Adds rows. If that fails, the file keeps exactly the rows that it had.
    pub fn append(&mut self, observations: &[Observation]) -> Result<()> {
        let mut bytes = Vec::new();
        write_rows(&mut bytes, observations)?;
        self.file.append(&bytes)
    }
}
