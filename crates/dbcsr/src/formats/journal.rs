//! An observation file as the journal of a run.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kernelseer_core::files::{self, LockedFile};
use kernelseer_core::journal::{Format, Recovered};

use super::observations::{self, Defaults, HEADER, Layout, VERSION, headers, read_sheet};
use super::row_limit::RowCount;
use super::sheet::Sheet;
use crate::kernel::{Observation, Setup};

/// The observations of one run.
#[derive(Debug)]
pub struct ObservationJournal {
    setup: Arc<Setup>,
    is_replay: bool,
    /// That of the file, once it has been read.
    layout: Layout,
}

impl ObservationJournal {
    /// The usual ending of its name.
    pub const EXTENSION: &str = "csv";

    /// It refuses a file of another device or kernel set, and one that would mix live rows with those of a replay.
    pub fn new(setup: Arc<Setup>, is_replay: bool) -> Self {
        Self { setup, is_replay, layout: Layout::default() }
    }

    /// The rows of a file whose run may have been killed at any byte, even before its first row.
    /// Any other observation file is read as usual.
    pub fn read(path: &Path) -> Result<Vec<Observation>> {
        if is_start_of_header(&files::start_of(path)?) {
            return Ok(Vec::new());
        }
        Ok(observations::read_any(path, &Defaults::default())?.rows)
    }

    /// Refuses files that have too many rows to be read together. One that does not exist yet has none.
    pub(crate) fn refuse_too_many_rows(paths: &[&Path]) -> Result<()> {
        let mut count = RowCount::default();
        paths.iter().filter(|path| path.is_file()).try_for_each(|path| observations::count_rows(path, &mut count))
    }

    fn refuse_other_runs(&self, path: &Path, rows: &[Observation]) -> Result<()> {
        let name = path.display();
        if let Some(other) = rows.iter().find(|row| !row.setup.matches(&self.setup)) {
            bail!(
                "{name}: it holds measurements of {}, and this run has {}; name another output",
                other.setup,
                self.setup
            );
        }
        ensure!(
            rows.iter().all(|row| row.is_replayed() == self.is_replay),
            "{name}: replayed and live measurements cannot share a file; name another output"
        );
        Ok(())
    }
}

/// Whether a file has no more than a header of ours.
fn is_start_of_header(bytes: &[u8]) -> bool {
    headers().iter().any(|header| header.as_bytes().starts_with(bytes))
}

/// Whether a line without its end is a row of ours that lacks the last digit, which is the first decimal of a time.
fn is_cut_in_last_cell(line: &[u8]) -> bool {
    let is_ours = (1..=VERSION).any(|version| line.starts_with(format!("{version},").as_bytes()));
    is_ours && !matches!(line, [.., b'.', b'0'..=b'9'])
}

/// The file's first `length` bytes. They are not unpacked or decoded, since rows are appended as plain UTF-8.
fn sheet_of(path: &Path, length: usize) -> Result<Sheet> {
    let file = File::open(path).with_context(|| format!("{}: cannot read it", path.display()))?;
    Sheet::from_text(path, file.take(length as u64))
}

impl Format for ObservationJournal {
    type Record = Observation;

    fn extension(&self) -> &'static str {
        Self::EXTENSION
    }

    fn recover(&mut self, path: &Path, bytes: Vec<u8>) -> Result<Recovered<Observation>> {
        if is_start_of_header(&bytes) {
            return Ok(Recovered::nothing());
        }
        let is_foreign = || {
            let name = path.display();
            format!("{name}, line 1: this file exists, and its header is not the one that kernelseer writes")
        };
        self.layout = sheet_of(path, bytes.len())
            .map_err(|_| anyhow!("it has none in plain UTF-8"))
            .and_then(|sheet| Layout::of(sheet.header(), &bytes))
            .map_err(|cause| anyhow!("{}: {cause}; name another output", is_foreign()))?;

        let length = bytes.len();
        let last_line = memchr::memrchr2(b'\n', b'\r', &bytes).map_or(0, |end| end + 1);
        let is_as_written = headers().iter().any(|header| bytes.starts_with(header.as_bytes()));
        let is_cut = is_as_written && is_cut_in_last_cell(&bytes[last_line..]);
        // A large file and its rows need not be in memory together.
        drop(bytes);
        let found = read_sheet(sheet_of(path, if is_cut { last_line } else { length })?, path, &Defaults::default())?;
        self.refuse_other_runs(path, &found.rows)?;

        let is_torn = is_cut || found.is_torn;
        Ok(Recovered { records: found.rows, intact_bytes: if is_torn { last_line } else { length }, is_torn })
    }

    fn begin(&mut self, file: &mut LockedFile) -> Result<()> {
        if file.is_empty() {
            return file.append(HEADER.as_bytes());
        }
        if file.ends_a_line()? { Ok(()) } else { file.append(self.layout.line_end()) }
    }

    fn append(&mut self, file: &mut LockedFile, rows: &[Observation]) -> Result<()> {
        file.append(&self.layout.lines(rows)?)
    }
}
