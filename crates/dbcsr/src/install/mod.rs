//! Getting a new table into DBCSR, as a file or as a patch, without losing a shape.

mod cost;
mod generator;
mod patch;
pub mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
#[cfg(feature = "report")]
pub(crate) use cost::build_cost;
use kernelseer_core::files::{file_name, write_output};
use kernelseer_core::terminal::silently;
use patch::Patch;
pub use patch::{PatchOptions, WrittenPatch};

use crate::formats::Table;
use crate::kernel::{Device, Shape, generic_kernel};

/// A table of more entries gets a note on compiling. DBCSR's tuned entries and the common shapes together are fewer.
const LARGE_TABLE: usize = 10_000;

/// A table that the new one takes the place of.
struct Replaced {
    path: PathBuf,
    shapes: Vec<Shape>,
}

impl Replaced {
    /// `None` if there is no such file, or it is no table. The gate for outputs keeps a backup of that.
    fn read(path: &Path) -> Option<Self> {
        let table = silently(|| Table::read(path)).ok()?;
        Some(Self { path: path.into(), shapes: table.entries.iter().map(|entry| entry.shape).collect() })
    }

    /// What to say if the `new` table lacks some of its shapes.
    fn loss(&self, new: &Table) -> Option<String> {
        let entries = new.by_shape();
        let lost: Vec<Shape> = self.shapes.iter().copied().filter(|shape| !entries.contains_key(shape)).collect();
        let on_cpu: Vec<Shape> = lost.iter().copied().filter(|shape| generic_kernel(*shape).is_none()).collect();
        let example = on_cpu.first().or(lost.first())?;
        Some(format!(
            "{}: the new table lacks {} of its {} shapes, such as {example}. DBCSR would run {} of them on the CPU, \
             and {} with its generic kernel; --merge keeps a table's entries.",
            self.path.display(),
            lost.len(),
            self.shapes.len(),
            on_cpu.len(),
            lost.len() - on_cpu.len()
        ))
    }
}

/// Where a new table goes. It is opened before the work, and before any file that it reads is written over.
pub(crate) struct Destination {
    table: Option<PathBuf>,
    patch: Option<Patch>,
    replaced: Vec<Replaced>,
}

impl Destination {
    /// For a table that starts as `new`.
    pub fn open(table: Option<&Path>, patch: Option<&PatchOptions>, new: &Table, device: &Device) -> Result<Self> {
        if new.is_list() {
            return Self::for_list(table, patch);
        }
        let mut old_tables: Vec<&Path> = table.into_iter().chain(patch.map(|patch| patch.base.as_path())).collect();
        old_tables.dedup();
        Ok(Self {
            table: table.map(PathBuf::from),
            patch: patch.map(|options| Patch::open(options, device)).transpose()?,
            replaced: old_tables.into_iter().filter_map(Replaced::read).collect(),
        })
    }

    /// A kernel list never takes the place of a table, which would leave DBCSR's build without one.
    fn for_list(list: Option<&Path>, patch: Option<&PatchOptions>) -> Result<Self> {
        ensure!(patch.is_none(), "--patch changes DBCSR's table, and that cannot hold the tensor-core kernels");
        if let Some(path) = list {
            let is_table = file_name(path).to_lowercase().starts_with("parameters_") || Replaced::read(path).is_some();
            ensure!(
                !is_table,
                "{}: this is the place of a DBCSR table, and that cannot hold the tensor-core kernels; \
                 name a kernel list, such as kernels.json",
                path.display()
            );
        }
        Ok(Self { table: list.map(PathBuf::from), patch: None, replaced: Vec::new() })
    }

    /// Whether there is anything to write.
    pub fn is_named(&self) -> bool {
        self.table.is_some() || self.patch.is_some()
    }

    /// These shapes, and those of the tables that are replaced unless `merged` has them, sorted.
    pub fn with_old_shapes(&self, shapes: &[Shape], merged: &Table) -> Vec<Shape> {
        let mut all: BTreeSet<Shape> = shapes.iter().copied().collect();
        let kept = merged.by_shape();
        for Replaced { path, shapes } in &self.replaced {
            let before = all.len();
            all.extend(shapes.iter().filter(|shape| !kept.contains_key(shape)));
            if all.len() > before {
                log::info!("{}: its {} other shapes get an entry too.", path.display(), all.len() - before);
            }
        }
        all.into_iter().collect()
    }

    /// Writes the table and the patch, and says what their user should know before building DBCSR.
    pub fn write(&self, table: &Table) -> Result<Option<WrittenPatch>> {
        for loss in self.replaced.iter().filter_map(|old| old.loss(table)) {
            log::warn!("{loss}");
        }
        if let Some(path) = &self.table {
            write_output(path, Table::holdings, |out| table.write(out))?;
        }
        let patch = self.patch.as_ref().map(|patch| patch.write(table)).transpose()?;
        let entries = table.entries.len();
        if entries > LARGE_TABLE && !table.is_list() && !patch.as_ref().is_some_and(WrittenPatch::has_generator) {
            log::info!(
                "With {entries} entries, DBCSR's libsmm_acc.cpp takes up to 2 GB to compile, and with GCC 12 as C++17 \
                 many minutes. --patch on the table in DBCSR's source tree makes that seconds; --shapes common \
                 gives a small table."
            );
        }
        Ok(patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, predicted, shape, table};

    #[test]
    fn old_shapes_are_added_or_else_named_as_lost() {
        let folder = Folder::new();
        let path = folder.write_table("t.json", &[predicted(4, 32), predicted(5, 32), predicted(60, 32)]);
        let destination =
            Destination::open(Some(&path), None, &Table::default(), &Device::named("H100").unwrap()).unwrap();
        let merged = table(&[predicted(5, 32)]);
        assert_eq!(destination.with_old_shapes(&[shape(6)], &merged), [4, 6, 60].map(shape));

        let loss = destination.replaced[0].loss(&merged).unwrap();
        assert!(
            loss.contains("lacks 2 of its 3 shapes, such as 4x4x60. DBCSR would run 1 of them on the CPU"),
            "{loss}"
        );
        assert_eq!(destination.replaced[0].loss(&Table::read(&path).unwrap()), None);
    }
}
