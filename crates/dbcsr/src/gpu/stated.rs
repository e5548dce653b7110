//! The GPU that a file itself says it was measured on.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kernelseer_core::terminal::silently;

use super::lookalike::Lookalike;
use crate::formats::observations::open_any_sheet;
use crate::formats::{Sheet, SheetRow};
use crate::kernel::Device;

/// The column of observations that names their GPU.
const NAME_COLUMN: &str = "device";
/// The column that describes a GPU whose name alone does not.
const LIMITS_COLUMN: &str = "device_limits";
/// More ways to spell one GPU than the releases and the boards behind one file can have.
const MOST_SPELLINGS: usize = 100;

/// A GPU, and the file that states it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stated {
    /// The GPU.
    pub device: Device,
    /// The file.
    pub path: PathBuf,
}

/// What a row has in the two columns.
struct Cells {
    name: String,
    limits: String,
}

impl Cells {
    fn device(&self) -> Option<Device> {
        if self.limits.is_empty() {
            return Device::named(&self.name).ok();
        }
        Some(Device { name: self.name.clone(), limits: self.limits.parse().ok()? })
    }
}

impl Stated {
    /// The columns in which a row states its GPU.
    pub(crate) const COLUMNS: [&str; 2] = [NAME_COLUMN, LIMITS_COLUMN];

    /// What states this GPU in those.
    pub fn cells(device: &Device) -> [String; 2] {
        [device.name.clone(), if device.is_in_catalogue() { String::new() } else { device.limits.to_string() }]
    }

    /// That of a kernel list, if the file is one.
    pub(crate) fn by_list(list_for: Option<&Device>, path: &Path) -> Option<Self> {
        list_for.map(|device| Self { device: device.clone(), path: path.into() })
    }

    /// Whether the file is CSV with a column for the GPU. Only its header is read.
    pub(crate) fn has_column(path: &Path) -> bool {
        Sheet::open(path).is_ok_and(|sheet| sheet.has(NAME_COLUMN))
    }

    /// The GPU of all rows of a CSV file. Any file may have a column `device`, so one that names several GPUs, or
    /// something else, just states none.
    pub(crate) fn in_rows_of(path: &Path) -> Result<Option<Self>> {
        if !Self::has_column(path) {
            return Ok(None);
        }
        let mut spellings: Vec<Cells> = Vec::new();
        let note_spelling = |row: &SheetRow| {
            let name = row.text(NAME_COLUMN).unwrap_or_default();
            let limits = row.text(LIMITS_COLUMN).unwrap_or_default();
            let is_new = !spellings.iter().any(|cells| cells.name == name && cells.limits == limits);
            if is_new && spellings.len() <= MOST_SPELLINGS {
                spellings.push(Cells { name: name.into(), limits: limits.into() });
            }
            Ok(())
        };
        // Whoever reads the rows themselves warns of their faults.
        silently(|| open_any_sheet(path)?.for_each_row(note_spelling))?;
        let devices: Option<Vec<Device>> = spellings.iter().map(Cells::device).collect();
        if let Some([device]) = devices.as_ref().map(Device::distinct).as_deref()
            && spellings.len() <= MOST_SPELLINGS
        {
            return Ok(Some(Self { device: device.clone(), path: path.into() }));
        }
        let is_like_gpu = |name: &str| Device::mentioned_in(name).is_some() || Lookalike::in_name(name).is_some();
        if let Some(Cells { name, .. }) = spellings.iter().find(|cells| is_like_gpu(&cells.name)) {
            log::warn!("{}: its column `device` has {name:?}, but names no single known GPU.", path.display());
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Limits;

    fn stated_in(text: &str) -> Option<Device> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Stated::in_rows_of(file.path()).unwrap().map(|stated| stated.device)
    }

    #[test]
    fn a_gpu_is_stated_by_its_name_or_with_its_limits() {
        let a100 = Device::named("A100").unwrap();
        assert_eq!(stated_in("m,n,k,device\n4,4,4,a100\n4,4,5,a100\n"), Some(a100.clone()));
        let drivers = Limits { fp64_gflops: 9745, ..a100.limits };
        let resumed = format!("m,n,k,device,device_limits\n4,4,4,A100,\n4,4,5,A100,{drivers}\n");
        assert_eq!(stated_in(&resumed), Some(a100.clone()));
        let described = format!("m,n,k,device,device_limits\n4,4,4,Mine,{}\n", a100.limits);
        assert_eq!(stated_in(&described), Some(Device { name: "Mine".into(), ..a100 }));
    }

    #[test]
    fn a_table_and_a_column_of_anything_else_state_none() {
        for text in ["[]", "m,n,k\n4,4,4\n", "m,n,k,device\n4,4,4,cuda:0\n", "m,n,k,device\n4,4,4,A100\n4,4,4,V100\n"] {
            assert_eq!(stated_in(text), None, "{text}");
        }
    }
}
