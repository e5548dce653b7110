//! The headers and tuner files that a user names, singly or by folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files::read_whole;
use serde::{Deserialize, Serialize};

use super::recognise::{is_meant, walk};
use super::table::{Source, Table};
use super::timings::Timings;
use super::tuner_file::TunerFile;
use crate::device::Device;
use crate::space::{Row, Slot};

/// The oldest architecture in the library's tables is SM2.0. A smaller number is no compute capability times ten.
const FIRST_CAPABILITY: u32 = 20;

/// Tables and tuner files, as read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Corpus {
    /// There may be several for one family and precision.
    pub(crate) tables: Vec<Table>,
    pub(crate) tuner_files: Vec<TunerFile>,
    /// The files that it was read from.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

/// `sm_90` or `9.0` as the library spells it, `SM9.0`.
fn nvidia_architecture(typed: &str) -> Option<String> {
    let digits = typed.to_lowercase().trim_start_matches("sm").replace(['_', '.', ' '], "");
    let capability = digits.parse::<u32>().ok().filter(|&capability| capability >= FIRST_CAPABILITY)?;
    Some(format!("SM{}.{}", capability / 10, capability % 10))
}

impl Corpus {
    /// Reads files, and what folders hold at any usual depth, with a warning for whatever is skipped.
    pub fn from_paths(paths: &[PathBuf]) -> Result<Self> {
        let mut corpus = Self::default();
        for path in paths {
            if path.is_dir() {
                corpus.add_folder(path)?;
            } else {
                corpus.add_file(path, Path::new(path.file_name().unwrap_or_default()))?;
            }
        }
        Ok(corpus)
    }

    /// Headers that are to be updated, one for each family and precision.
    pub(crate) fn tables_to_update(path: &Path) -> Result<Self> {
        let corpus = Self::from_paths(&[path.into()])?;
        ensure!(!corpus.tables.is_empty(), "{}: it has no table header to update", path.display());
        let mut places = BTreeMap::new();
        for table in &corpus.tables {
            let place = table.place();
            if let Some(other) = places.insert(table.slot, place.clone()) {
                bail!("{} and {} are both tables of {}; name one", other.display(), place.display(), table.slot);
            }
        }
        Ok(corpus)
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let mut has_any = false;
        for entry in walk(folder) {
            let file = entry.with_context(|| format!("{}: cannot read it", folder.display()))?.into_path();
            if file.is_file() && is_meant(&file) {
                self.add_file(&file, file.strip_prefix(folder)?)?;
                has_any = true;
            }
        }
        ensure!(has_any, "{}: it has no CLBlast table (such as xgemm_32.hpp) and no tuner file", folder.display());
        Ok(())
    }

    /// `place` is the file's within the folder that was named.
    fn add_file(&mut self, file: &Path, place: &Path) -> Result<()> {
        if self.files.iter().any(|read| read == file) {
            return Ok(());
        }
        let text = read_whole(file)?;
        let name = || file.display().to_string();
        let is_json = text.trim_start().starts_with(['{', '[']);
        if is_json {
            let mut warn = |warning| log::warn!("{}: {warning}", file.display());
            if let Some(tuner_file) = TunerFile::parse(&text, &mut warn).with_context(name)? {
                self.tuner_files.push(tuner_file);
            }
        } else {
            let mut table = Table::parse(&text).with_context(name)?;
            let is_gzipped = place.extension().is_some_and(|extension| extension == "gz");
            let place = if is_gzipped { place.with_extension("") } else { place.into() };
            table.source = Some(Source { file: file.into(), place });
            self.tables.push(table);
        }
        self.files.push(file.into());
        Ok(())
    }

    /// Adds another's contents.
    pub(crate) fn extend(&mut self, other: Self) {
        self.tables.extend(other.tables);
        self.tuner_files.extend(other.tuner_files);
        self.files.extend(other.files);
    }

    /// The table for a family and precision; of several, the fullest, which is likely the newest.
    pub(crate) fn table(&self, slot: Slot) -> Option<&Table> {
        self.tables.iter().filter(|table| table.slot == slot).max_by_key(|table| table.entries().count())
    }

    /// The row that these files hold for a device, if any: the best in its tuner files, whichever device they name,
    /// or else what the library's lookup finds in the table.
    pub(crate) fn row(&self, slot: Slot, device: &Device) -> Option<Row> {
        let files: Vec<&TunerFile> = self.tuner_files.iter().filter(|file| file.slot == slot).collect();
        if let Some(timings) = Timings::of(slot.family, &files) {
            return Some(timings.fastest().row.clone());
        }
        if let Some(file) = files.last() {
            return Some(file.best.clone());
        }
        Some(self.table(slot)?.lookup(device, &[])?.row.clone())
    }

    /// A device as typed, in the letter case that the tables have for its vendor and architecture, since the lookup
    /// tells `nvidia` from `NVIDIA`.
    pub(crate) fn respelt(&self, typed: &Device) -> Device {
        let mut device = typed.clone();
        let blocks = self.tables.iter().flat_map(|table| &table.blocks);
        for block in blocks.filter(|block| block.vendor.eq_ignore_ascii_case(&typed.vendor)) {
            device.vendor.clone_from(&block.vendor);
            let mut names = block.architectures.iter().map(|architecture| &architecture.name);
            if let Some(name) = names.find(|name| name.eq_ignore_ascii_case(&typed.architecture)) {
                device.architecture.clone_from(name);
            }
        }
        if device.vendor == "NVIDIA"
            && let Some(architecture) = nvidia_architecture(&typed.architecture)
        {
            device.architecture = architecture;
        }
        device
    }

    /// The devices that its tuner files are for.
    pub(crate) fn timed_devices(&self) -> Vec<&Device> {
        let mut devices: Vec<&Device> = Vec::new();
        for file in &self.tuner_files {
            if !devices.iter().any(|device| device.is(&file.device)) {
                devices.push(&file.device);
            }
        }
        devices
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::DeviceType;
    use crate::space::Family;
    use crate::testing::{arm, gemv_file, nvidia, table_of};

    #[test]
    fn a_tuner_file_of_any_device_comes_before_the_lookup() {
        let slot = Slot::single(Family::Xgemv);
        let mut corpus = Corpus { tables: vec![table_of(&[(arm("Maple"), [32, 1])])], ..Corpus::default() };
        assert_eq!(corpus.row(slot, &arm("Maple")).unwrap(), [32, 1]);
        corpus.tuner_files.push(gemv_file(&arm("Myrtle"), [64, 2]));
        assert_eq!(corpus.row(slot, &arm("Maple")).unwrap(), [64, 2]);
        assert_eq!(corpus.row(Slot::single(Family::Copy), &arm("Maple")), None);
    }

    #[test]
    fn a_typed_device_gets_the_spelling_of_the_tables() {
        let corpus = Corpus { tables: vec![table_of(&[(nvidia("SM7.0", "Nutmeg"), [32, 1])])], ..Corpus::default() };
        for typed in ["sm_120", "12.0", "SM12.0"] {
            assert_eq!(corpus.respelt(&Device::new("nvidia", DeviceType::Gpu, typed, "New")), nvidia("SM12.0", "New"));
        }
    }
}
