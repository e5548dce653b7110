//! An observation file that grows as measurements arrive, and that a later run continues.

use std::fs::{File, TryLockError};
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use kernelseer_smm::{Observation, Setup};

use crate::Sheet;
use crate::observations::{Defaults, HEADER, read_sheet, write_rows};

/// A killed process loses nothing that it wrote. This bounds what a crash of the node can lose.
const SYNC_EVERY: Duration = Duration::from_secs(2);

/// An observation file, locked for appending.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    file: File,
    length: u64,
    synced: Instant,
    /// Whether an unfinished last line was dropped on opening.
    pub dropped_torn_line: bool,
}

impl Journal {
    /// Creates the file, or continues it and returns what it holds. A file of another kind, device
    /// or kernel set is refused and left as it is.
    pub fn open(path: &Path, setup: &Setup) -> Result<(Self, Vec<Observation>)> {
        let name = path.display();
        let packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        ensure!(!packed, "{name}: measurements are appended as they arrive; name a plain .csv and gzip it afterwards");
        let file = File::options().read(true).append(true).create(true).open(path);
        let mut file = file.with_context(|| format!("{name}: cannot write it"))?;
        ensure!(file.metadata()?.is_file(), "{name}: measurements need a plain file, so that a run can be resumed");
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!("{name}: another run is writing this file"),
            Err(TryLockError::Error(error)) => return Err(error).with_context(|| format!("{name}: cannot lock it")),
        }

        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).with_context(|| format!("{name}: cannot read it"))?;
        let columns = HEADER.trim_end().as_bytes();
        ensure!(
            bytes.starts_with(columns) || columns.starts_with(&bytes),
            "{name}, line 1: this file exists, and its header is not the one that kernelseer writes; \
             name another output"
        );
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let dropped_torn_line = whole < bytes.len();
        bytes.truncate(whole);
        let mut earlier = Vec::new();
        if bytes.trim_ascii_end().len() > columns.len() {
            earlier = read_sheet(Sheet::from_text(path, Cursor::new(bytes))?, path, &Defaults::default())?.rows;
        }
        if let Some(other) = earlier.iter().find(|row| !row.setup.matches(setup)) {
            bail!("{name}: it holds measurements of {}, and this run has {setup}; name another output", other.setup);
        }

        let mut journal =
            Self { path: path.into(), file, length: whole as u64, synced: Instant::now(), dropped_torn_line };
        journal.file.set_len(journal.length).with_context(|| format!("{name}: cannot write it"))?;
        if whole == 0 {
            journal.write(HEADER.as_bytes())?;
        }
        Ok((journal, earlier))
    }

    /// Adds rows. If that fails, the file keeps exactly the rows that it had.
    pub fn append(&mut self, observations: &[Observation]) -> Result<()> {
        let mut bytes = Vec::new();
        write_rows(&mut bytes, observations)?;
        self.write(&bytes)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let mut written = self.file.write_all(bytes);
        if written.is_ok() && self.synced.elapsed() > SYNC_EVERY {
            self.synced = Instant::now();
            written = self.file.sync_data();
        }
        match written {
            Ok(()) => self.length += bytes.len() as u64,
            // If this fails too, the next run drops the torn line.
            Err(_) => drop(self.file.set_len(self.length)),
        }
        written.with_context(|| {
            format!("{}: cannot append to it; the measurements so far are intact", self.path.display())
        })
    }
}
