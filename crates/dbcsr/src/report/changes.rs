//! What a table changes, shape by shape.

use super::inputs::TableFile;
use super::material::Material;
use crate::formats::TableProblem;
use crate::kernel::{Shape, generic_kernel};

/// Numbers of shapes. Without an old table, every entry counts as added.
#[derive(Debug, Default)]
pub(super) struct Changes {
    /// Those that get an entry, and have no generic kernel.
    pub from_cpu: usize,
    pub from_generic: usize,
    /// Those that get another entry than they had.
    pub replaced: usize,
    /// Of those, the ones whose old entry was autotuned.
    pub replaced_autotuned: usize,
    pub unchanged: usize,
    /// Those that lose their entry.
    pub lost: Vec<Shape>,
    /// What `check` objects to.
    pub problems: Vec<TableProblem>,
}

impl Changes {
    pub fn of(table: &TableFile, material: &Material) -> Self {
        let mut changes = Self { problems: table.problems(&material.device.limits), ..Self::default() };
        for (&shape, new) in &table.entries {
            match material.against.and_then(|old| old.entries.get(&shape)) {
                Some(old) if old.config == new.config => changes.unchanged += 1,
                Some(old) => {
                    changes.replaced += 1;
                    changes.replaced_autotuned += usize::from(old.is_autotuned);
                }
                None if generic_kernel(shape).is_some() => changes.from_generic += 1,
                None => changes.from_cpu += 1,
            }
        }
        let old_shapes = material.against.iter().flat_map(|old| old.entries.keys().copied());
        changes.lost = old_shapes.filter(|shape| table.config(*shape).is_none()).collect();
        changes
    }

    /// The entries that DBCSR does not have yet.
    pub fn new_entries(&self) -> usize {
        self.from_cpu + self.from_generic + self.replaced
    }
}
