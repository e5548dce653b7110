//! An observation file as the journal of a run.

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files::{self, LockedFile};
use kernelseer_core::journal::{Format, Recovered};

use super::observations::{self, Defaults, HEADER, read_sheet, write_rows};
use super::sheet::Sheet;
use crate::kernel::{Observation, Setup};

/// The observations of one run.
#[derive(Debug)]
pub struct ObservationJournal {
    /// A file of another device or kernel set is refused.
    pub setup: Arc<Setup>,
    /// Whether the rows are copied from a recording. A file of the other kind is refused.
    pub is_replay: bool,
}

/// Whether a file begins with our header, or was cut short within it.
fn is_journal(start: &[u8]) -> bool {
    let columns = HEADER.trim_end().as_bytes();
    start.starts_with(columns) || columns.starts_with(start)
}

/// The rows whose lines are complete.
fn recover_rows(path: &Path, mut bytes: Vec<u8>) -> Result<Recovered<Observation>> {
    let intact_bytes = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
    let is_torn = intact_bytes < bytes.len();
    bytes.truncate(intact_bytes);
    let mut records = Vec::new();
    let has_rows = bytes.trim_ascii_end().len() >= HEADER.len();
    if has_rows {
        let sheet = Sheet::from_text(path, Cursor::new(bytes))?;
        records = read_sheet(sheet, path, &Defaults::default())?.rows;
    }
    Ok(Recovered { records, intact_bytes, is_torn })
}

impl ObservationJournal {
    /// The usual ending of its name.
    pub const EXTENSION: &str = "csv";

    /// The rows of a file whose run may have been killed at any byte, even before its first row.
    /// Any other observation file is read as usual.
    pub fn read(path: &Path) -> Result<Vec<Observation>> {
        if !is_journal(&files::start_of(path)?) {
            return Ok(observations::read(path, &Defaults::default())?.rows);
        }
        let mut bytes = Vec::new();
        files::open(path)?.read_to_end(&mut bytes).with_context(|| format!("{}: cannot read it", path.display()))?;
        Ok(recover_rows(path, bytes)?.records)
    }
}

impl Format for ObservationJournal {
    type Record = Observation;

    fn extension(&self) -> &'static str {
        Self::EXTENSION
    }

    fn recover(&mut self, path: &Path, bytes: Vec<u8>) -> Result<Recovered<Observation>> {
        let name = path.display();
        ensure!(
            is_journal(&bytes),
            "{name}, line 1: this file exists, and its header is not the one that kernelseer writes; \
             name another output"
        );
        let recovered = recover_rows(path, bytes)?;
        if let Some(other) = recovered.records.iter().find(|row| !row.setup.matches(&self.setup)) {
            bail!(
                "{name}: it holds measurements of {}, and this run has {}; name another output",
                other.setup,
                self.setup
            );
        }
        ensure!(
            recovered.records.iter().all(|row| row.is_replayed() == self.is_replay),
            "{name}: replayed and live measurements cannot share a file; name another output"
        );
        Ok(recovered)
    }

    fn begin(&mut self, file: &mut LockedFile) -> Result<()> {
        if file.is_empty() { file.append(HEADER.as_bytes()) } else { Ok(()) }
    }

    fn append(&mut self, file: &mut LockedFile, rows: &[Observation]) -> Result<()> {
        let mut bytes = Vec::new();
        write_rows(&mut bytes, rows)?;
        file.append(&bytes)
    }
}
