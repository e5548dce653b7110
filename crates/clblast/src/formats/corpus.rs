//! The headers and tuner files that a user names, singly or by folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{read_whole, start_of};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::known::Timings;
use crate::{Device, Precision, Row, Slot, Table, TunerFile};

/// From the root of the library's sources to a table, and one more.
const MAX_DEPTH: usize = 6;
/// Recognising a folder must not walk a whole disk.
const GLANCE_ENTRIES: usize = 2000;

/// Tables and tuner files, as read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Corpus {
    /// The headers. There may be several for one family and precision.
    pub tables: Vec<Table>,
    pub(crate) runs: Vec<TunerFile>,
    /// The files that it was read from.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

fn contains(start: &[u8], words: &[&str]) -> bool {
    let start = String::from_utf8_lossy(start);
    words.iter().any(|word| start.contains(word))
}

/// Whether a file in a folder is meant as a table or a tuner file, even if it is damaged.
fn is_meant(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match name.trim_end_matches(".gz").rsplit_once('.') {
        _ if name.starts_with('.') => false,
        Some((stem, "hpp")) => Precision::ALL.iter().any(|precision| stem.ends_with(&format!("_{precision}"))),
        Some((stem, "json")) => {
            stem.starts_with("clblast_") || start_of(path).is_ok_and(|start| contains(&start, &["\"kernel_family\""]))
        }
        _ => false,
    }
}

fn walk(folder: &Path) -> walkdir::IntoIter {
    WalkDir::new(folder).follow_links(true).max_depth(MAX_DEPTH).sort_by_file_name().into_iter()
}

impl Corpus {
    /// Whether this is a header or a tuner file, or a folder with one.
    pub fn recognises(path: &Path) -> bool {
        if path.is_dir() {
            return walk(path).take(GLANCE_ENTRIES).flatten().any(|entry| is_meant(entry.path()));
        }
        let words = ["namespace clblast", "const DatabaseEntry", "\"kernel_family\""];
        is_meant(path) || start_of(path).is_ok_and(|start| contains(&start, &words))
    }

    /// Reads files, and what folders hold at any usual depth. What is skipped goes to `warn`.
    pub fn read(paths: &[PathBuf], warn: &mut dyn FnMut(String)) -> Result<Self> {
        let mut corpus = Self::default();
        for path in paths {
            if !path.is_dir() {
                corpus.add(path, Path::new(path.file_name().unwrap_or_default()), warn)?;
                continue;
            }
            let mut found = false;
            for entry in walk(path) {
                let file = entry.with_context(|| format!("{}: cannot read it", path.display()))?.into_path();
                if file.is_file() && is_meant(&file) {
                    corpus.add(&file, file.strip_prefix(path)?, warn)?;
                    found = true;
                }
            }
            ensure!(found, "{}: it has no CLBlast table (such as xgemm_32.hpp) and no tuner file", path.display());
        }
        Ok(corpus)
    }

    /// Reads files, and what folders hold at any usual depth, with a warning for whatever is skipped.
    pub fn from_paths(paths: &[PathBuf]) -> Result<Self> {
        Self::read(paths, &mut |warning| log::warn!("{warning}"))
    }

    /// Headers that are to be updated, one for each family and precision.
    pub fn tables_to_update(path: &Path) -> Result<Self> {
        let corpus = Self::from_paths(&[path.into()])?;
        ensure!(!corpus.tables.is_empty(), "{}: it has no table header to update", path.display());
        let mut places = std::collections::BTreeMap::new();
        for table in &corpus.tables {
            if let Some(other) = places.insert(table.slot, table.place()) {
                anyhow::bail!(
                    "{} and {} are both tables of {}; name one",
                    other.display(),
                    table.place().display(),
                    table.slot
                );
            }
        }
        Ok(corpus)
    }

    fn add(&mut self, file: &Path, place: &Path, warn: &mut dyn FnMut(String)) -> Result<()> {
        if self.files.iter().any(|read| read == file) {
            return Ok(());
        }
        let (text, name) = (read_whole(file)?, || file.display().to_string());
        if text.trim_start().starts_with(['{', '[']) {
            let run = TunerFile::parse(&text, &mut |warning| warn(format!("{}: {warning}", file.display())));
            self.runs.extend(run.with_context(name)?);
        } else {
            let place =
                if place.extension().is_some_and(|end| end == "gz") { place.with_extension("") } else { place.into() };
            let mut table = Table::parse(&text).with_context(name)?;
            table.source = Some((file.into(), place));
            self.tables.push(table);
        }
        self.files.push(file.into());
        Ok(())
    }

    /// Adds another's contents.
    pub fn extend(&mut self, other: Self) {
        self.tables.extend(other.tables);
        self.runs.extend(other.runs);
        self.files.extend(other.files);
    }

    /// The table for a family and precision; of several, the fullest, which is likely the newest.
    pub fn table(&self, slot: Slot) -> Option<&Table> {
        self.tables.iter().filter(|table| table.slot == slot).max_by_key(|table| table.entries().count())
    }

    /// The row that these files hold for a device, if any: the best in its tuner files, whichever
    /// device they name, or else what the library's lookup finds in the table.
    pub fn row(&self, slot: Slot, device: &Device) -> Option<Row> {
        let runs = Vec::from_iter(self.runs.iter().filter(|run| run.slot == slot));
        let timed = Timings::new(slot.family, &runs).map(|timings| timings.best().0.clone());
        let listed = || self.table(slot)?.lookup(device, &[]).map(|(row, _)| row.clone());
        timed.or_else(|| runs.last().map(|run| run.best.clone())).or_else(listed)
    }

    /// A device as typed, in the letter case that the tables have for its vendor and architecture,
    /// since the lookup tells `nvidia` from `NVIDIA`. `sm_90` and `9.0` become `SM9.0`.
    pub fn respelt(&self, typed: &Device) -> Device {
        let mut device = typed.clone();
        let blocks = self.tables.iter().flat_map(|table| &table.blocks);
        for block in blocks.filter(|block| block.vendor.eq_ignore_ascii_case(&typed.vendor)) {
            device.vendor.clone_from(&block.vendor);
            if let Some(known) =
                block.architectures.iter().find(|one| one.name.eq_ignore_ascii_case(&typed.architecture))
            {
                device.architecture.clone_from(&known.name);
            }
        }
        let digits = typed.architecture.to_lowercase().trim_start_matches("sm").replace(['_', '.', ' '], "");
        if let (Ok(number @ 20..), "NVIDIA") = (digits.parse::<u32>(), device.vendor.as_str()) {
            device.architecture = format!("SM{}.{}", number / 10, number % 10);
        }
        device
    }

    /// The devices that its tuner files are for.
    pub fn timed_devices(&self) -> Vec<&Device> {
        let mut devices: Vec<&Device> = Vec::new();
        for run in &self.runs {
            if !devices.iter().any(|device| device.is(&run.device)) {
                devices.push(&run.device);
            }
        }
        devices
    }
}
