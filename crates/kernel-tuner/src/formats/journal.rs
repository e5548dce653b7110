//! A cache that grows as measurements arrive, and that this program or Kernel Tuner continues.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kernelseer_core::files::LockedFile;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cache::{self, CLOSING};
use super::document::{Document, without_nan};
use crate::{Entry, Objective, Results, same_device};

/// Where a cache's entries come from. Kernel Tuner passes over this member of the header.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    version: u32,
    /// Whether they were copied from a record.
    replay: bool,
    /// The hash of the kernel's source, headers and compiler options.
    source: Option<String>,
}

impl Origin {
    const VERSION: u32 = 1;

    /// Measured from the source of this hash, or without one, replayed.
    pub fn new(source: Option<String>) -> Self {
        Self { version: Self::VERSION, replay: source.is_none(), source }
    }

    /// Whether the entries were copied from a record.
    pub fn is_replay(&self) -> bool {
        self.replay
    }
}

/// A cache, locked for appending.
pub struct Journal {
    file: LockedFile,
    names: Vec<String>,
    has_entries: bool,
    /// Whether an unfinished last entry was dropped on opening.
    pub dropped_torn_line: bool,
}

/// What a cache holds so far.
pub struct Recorded {
    /// With one run.
    pub results: Results,
    /// `None` if Kernel Tuner began the file.
    pub origin: Option<Origin>,
}

impl Recorded {
    fn of(document: &Document) -> Result<Self> {
        ensure!(
            document.has("cache") && document.ends_with_cache(),
            "this file exists, and is no cache that can be continued"
        );
        let origin = document.optional::<Origin>("kernelseer")?;
        ensure!(origin.as_ref().is_none_or(|it| it.version <= Origin::VERSION), "a newer kernelseer wrote it");
        Ok(Self { results: cache::read(document)?, origin })
    }

    /// Reads a cache whose run may have been killed at any byte. `None` if that was before its first entry.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let text = kernelseer_core::files::read_whole(path)?;
        if cache::is_within_opening(&text) {
            return Ok(None);
        }
        let found = Document::parse(&without_nan(&text)).and_then(|document| Self::of(&document));
        Ok(Some(found.with_context(|| path.display().to_string())?).filter(|it| it.results.entries().next().is_some()))
    }

    /// Its entries, unless they are of anything but the one run of `wanted`.
    pub fn entries_for(self, wanted: &Results, origin: &Origin) -> Result<Vec<Entry>> {
        let mut found = self.results;
        let (own, run) = (found.runs.swap_remove(0), &wanted.runs[0]);
        ensure!(found.kernel == wanted.kernel, "it holds the kernel {}, not {}", found.kernel, wanted.kernel);
        ensure!(
            found.names == wanted.names,
            "its parameters are {}, not {}",
            found.names.join(", "),
            wanted.names.join(", ")
        );
        ensure!(
            same_device(&own.device, &run.device),
            "it holds measurements of {:?}, not {:?}",
            own.device,
            run.device
        );
        ensure!(
            own.size == run.size || own.spelt_size.is_none(),
            "it holds the problem size {}, not {}",
            own.size,
            run.size
        );
        match self.origin {
            stored if stored.as_ref().is_some_and(|stored| stored.replay) != origin.replay => {
                bail!("replayed and live measurements cannot share a file")
            }
            Some(stored) if stored != *origin => {
                bail!("the kernel's source or options have changed since it was written")
            }
            _ => Ok(own.entries),
        }
    }
}

impl Journal {
    /// Creates the cache for the one run of `wanted`, or continues it and returns what it holds. A
    /// file of anything else is refused and left as it is.
    pub fn open(path: &Path, wanted: &Results, objective: &Objective, origin: &Origin) -> Result<(Self, Vec<Entry>)> {
        let (mut file, bytes) = LockedFile::open(path, "json")?;
        let opening = cache::opening(wanted, objective, Some(json!(origin)));
        let (mut earlier, mut end, mut dropped_torn_line) = (Vec::new(), None, false);
        if !opening.as_bytes().starts_with(&bytes) {
            // What follows a torn character is dropped with its entry.
            let text = without_nan(bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
            let mut read = || {
                ensure!(bytes.len() - text.len() < 4, "this file exists, and is not plain text in UTF-8");
                let body = text.trim_start_matches('\u{feff}');
                let document = Document::parse(body)?;
                earlier = Recorded::of(&document)?.entries_for(wanted, origin)?;
                (end, dropped_torn_line) =
                    (document.end_of_entries().map(|end| end + text.len() - body.len()), document.torn());
                anyhow::Ok(())
            };
            read().map_err(|error| anyhow!("{}: {error:#}; name another output", path.display()))?;
        }
        file.truncate(end.unwrap_or(0))?;
        file.append(if end.is_some() { b"," } else { opening.as_bytes() })?;
        Ok((Self { file, names: wanted.names.clone(), has_entries: end.is_some(), dropped_torn_line }, earlier))
    }

    /// Adds an entry. If that fails, the file keeps exactly those that it had.
    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        self.file.append(cache::line(&self.names, entry).as_bytes())?;
        self.has_entries = true;
        Ok(())
    }

    /// Makes the file valid JSON. One without entries stays open, as Kernel Tuner needs it.
    pub fn close(mut self) -> Result<()> {
        if self.has_entries {
            self.file.truncate(self.file.len() - 1)?;
            self.file.append(CLOSING.as_bytes())?;
        }
        Ok(())
    }
}
