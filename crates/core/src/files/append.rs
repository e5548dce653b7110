//! A file that grows as measurements arrive, and that a later run continues.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// A killed process loses nothing that it wrote. This bounds what a crash of the node can lose.
const SYNC_EVERY: Duration = Duration::from_secs(2);

/// A file that is locked for appending.
#[derive(Debug)]
pub struct Appender {
    path: PathBuf,
    file: File,
    length: u64,
    synced: Instant,
}

impl Appender {
    /// Creates the file, or opens it and returns what it holds. `extension` is the usual one of its kind.
    pub fn open(path: &Path, extension: &str) -> Result<(Self, Vec<u8>)> {
        let name = path.display();
        let packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        ensure!(
            !packed,
            "{name}: measurements are appended as they arrive; name a plain .{extension} and gzip it afterwards"
        );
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
        Ok((Self { path: path.into(), file, length: bytes.len() as u64, synced: Instant::now() }, bytes))
    }

    /// Drops the last `count` bytes.
    pub fn shorten(&mut self, count: usize) -> Result<()> {
        self.length = self.length.saturating_sub(count as u64);
        self.file.set_len(self.length).with_context(|| format!("{}: cannot write it", self.path.display()))
    }

    /// Adds bytes. If that fails, the file keeps exactly what it had.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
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
