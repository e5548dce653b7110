//! An observation file that grows as measurements arrive, and that a later run continues.

use std::io::{Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files::Appender;

use crate::formats::Sheet;
use crate::formats::observations::{
    Defaults, HEADER, read_sheet, write_rows, {self},
};
use crate::kernel::{Observation, Setup};

/// An observation file, locked for appending.
#[derive(Debug)]
pub struct Journal {
    file: Appender,
    /// Whether an unfinished last line was dropped on opening.
    pub dropped_torn_line: bool,
}

fn is_journal(start: &[u8]) -> bool {
    let columns = HEADER.trim_end().as_bytes();
    start.starts_with(columns) || columns.starts_with(start)
}

fn whole_lines(bytes: &[u8]) -> usize {
    bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1)
}

fn finished_rows(path: &Path, mut bytes: Vec<u8>) -> Result<Vec<Observation>> {
    bytes.truncate(whole_lines(&bytes));
    if bytes.trim_ascii_end().len() < HEADER.len() {
        return Ok(Vec::new());
    }
    Ok(read_sheet(Sheet::from_text(path, Cursor::new(bytes))?, path, &Defaults::default())?.rows)
}

impl Journal {
    /// The rows of a file whose run may have been killed at any byte, even before its first row.
    /// Any other observation file is read as usual.
    pub fn read(path: &Path) -> Result<Vec<Observation>> {
        if !is_journal(&kernelseer_core::files::start_of(path)?) {
            return Ok(observations::read(path, &Defaults::default())?.rows);
        }
        let mut bytes = Vec::new();
        let read = kernelseer_core::files::open(path)?.read_to_end(&mut bytes);
        read.with_context(|| format!("{}: cannot read it", path.display()))?;
        finished_rows(path, bytes)
    }

    /// Creates the file, or continues it and returns what it holds. A file of another kind, device
    /// or kernel set is refused and left as it is.
    pub fn open(path: &Path, setup: &Setup) -> Result<(Self, Vec<Observation>)> {
        let name = path.display();
        let (mut file, bytes) = Appender::open(path, "csv")?;
        ensure!(
            is_journal(&bytes),
            "{name}, line 1: this file exists, and its header is not the one that kernelseer writes; \
             name another output"
        );
        let (length, whole) = (bytes.len(), whole_lines(&bytes));
        let (earlier, torn) = (finished_rows(path, bytes)?, length - whole);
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
