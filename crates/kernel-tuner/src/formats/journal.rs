//! A cache that grows as measurements arrive, and that this program or Kernel Tuner continues.
//!
//! While it is open, each entry is followed by a comma, as in Kernel Tuner's own unfinished caches.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kernelseer_core::files::{LockedFile, read_whole};
use kernelseer_core::journal::{self, Recovered};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cache::{self, Heading};
use super::document::{Document, without_nan};
use crate::results::{Entry, RecordedRun, Results, same_device};

/// Where a cache's entries come from. Kernel Tuner passes over this member of the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    version: u32,
    /// Whether they were copied from a recording.
    #[serde(rename = "replay")]
    pub is_replay: bool,
    /// The hash of the kernel's source, headers and compiler options.
    source: Option<String>,
}

impl Origin {
    /// Rises when an older kernelseer could no longer continue the file.
    const VERSION: u32 = 1;

    /// Measured from the source of this hash.
    pub fn live(source_hash: &str) -> Self {
        Self { version: Self::VERSION, is_replay: false, source: Some(source_hash.into()) }
    }

    /// Copied from a recording.
    pub fn replayed() -> Self {
        Self { version: Self::VERSION, is_replay: true, source: None }
    }
}

/// What a cache holds so far.
pub(crate) struct StoredCache {
    /// The kernel and its parameters, without the run.
    pub kernel: Results,
    pub run: RecordedRun,
    /// `None` if Kernel Tuner began the file.
    pub origin: Option<Origin>,
}

impl StoredCache {
    fn of(document: &Document) -> Result<Self> {
        ensure!(document.ends_with_cache(), "this file exists, and is no cache that can be continued");
        let origin: Option<Origin> = document.optional(cache::ORIGIN)?;
        ensure!(origin.as_ref().is_none_or(|origin| origin.version <= Origin::VERSION), "a newer kernelseer wrote it");
        let mut kernel = cache::read(document)?;
        let run = kernel.take_only_run().expect("a cache is one run");
        Ok(Self { kernel, run, origin })
    }

    /// Reads a cache whose run may have been killed at any byte. `None` if that was before its first entry.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let text = read_whole(path)?;
        if cache::is_within_opening(&text) {
            return Ok(None);
        }
        let stored = Document::parse(&without_nan(&text)).and_then(|document| Self::of(&document));
        let stored = stored.with_context(|| path.display().to_string())?;
        Ok(if stored.run.entries.is_empty() { None } else { Some(stored) })
    }
}

/// The cache of one run, as a journal.
#[derive(Clone, Debug)]
pub(crate) struct CacheJournal {
    pub heading: Heading,
    origin: Origin,
    has_entries: bool,
}

impl CacheJournal {
    /// The usual ending of a cache's name.
    pub const EXTENSION: &str = "json";

    pub fn new(heading: Heading, origin: Origin) -> Self {
        Self { heading, origin, has_entries: false }
    }

    /// The entries of a cache, unless they are of anything but this run.
    pub fn admit(&self, stored: StoredCache) -> Result<Vec<Entry>> {
        let StoredCache { kernel: Results { kernel, names, .. }, run, origin } = stored;
        let wanted = &self.heading;
        ensure!(kernel == wanted.kernel, "it holds the kernel {kernel}, not {}", wanted.kernel);
        ensure!(names == wanted.names, "its parameters are {}, not {}", names.join(", "), wanted.names.join(", "));
        let is_same_device = same_device(&run.device, &wanted.device);
        ensure!(is_same_device, "it holds measurements of {:?}, not {:?}", run.device, wanted.device);
        let is_same_size = run.size == wanted.size || run.spelt_size.is_none();
        ensure!(is_same_size, "it holds the problem size {}, not {}", run.size, wanted.size);

        let is_replay = origin.as_ref().is_some_and(|origin| origin.is_replay);
        ensure!(is_replay == self.origin.is_replay, "replayed and live measurements cannot share a file");
        if origin.is_some_and(|origin| origin != self.origin) {
            bail!("the kernel's source or options have changed since it was written");
        }
        Ok(run.entries)
    }

    fn opening(&self) -> String {
        self.heading.opening(Some(json!(self.origin)))
    }

    fn recover_entries(&self, bytes: &[u8]) -> Result<Recovered<Entry>> {
        // What follows a torn character is dropped with its entry.
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        ensure!(bytes.len() - valid.len() < char::MAX_LEN_UTF8, "this file exists, and is not plain text in UTF-8");
        let text = without_nan(valid);
        let body = text.trim_start_matches('\u{feff}');
        let byte_order_mark = text.len() - body.len();
        let document = Document::parse(body)?;
        Ok(Recovered {
            records: self.admit(StoredCache::of(&document)?)?,
            intact_bytes: document.end_of_entries().map_or(0, |end| byte_order_mark + end),
            is_torn: document.is_torn(),
        })
    }
}

impl journal::Format for CacheJournal {
    type Record = Entry;

    fn extension(&self) -> &'static str {
        Self::EXTENSION
    }

    fn recover(&mut self, path: &Path, bytes: Vec<u8>) -> Result<Recovered<Entry>> {
        if self.opening().as_bytes().starts_with(&bytes) {
            return Ok(Recovered::nothing());
        }
        self.recover_entries(&bytes).map_err(|error| anyhow!("{}: {error:#}; name another output", path.display()))
    }

    fn begin(&mut self, file: &mut LockedFile) -> Result<()> {
        self.has_entries = !file.is_empty();
        if self.has_entries { file.append(b",") } else { file.append(self.opening().as_bytes()) }
    }

    fn append(&mut self, file: &mut LockedFile, entries: &[Entry]) -> Result<()> {
        let lines: String = entries.iter().map(|entry| cache::line(&self.heading.names, entry)).collect();
        file.append(lines.as_bytes())?;
        self.has_entries |= !entries.is_empty();
        Ok(())
    }

    /// Makes the file valid JSON. One without entries stays open, as Kernel Tuner needs it.
    fn close(&mut self, file: &mut LockedFile) -> Result<()> {
        if !self.has_entries {
            return Ok(());
        }
        file.truncate(file.len() - ",".len())?;
        file.append(cache::CLOSING.as_bytes())
    }
}
