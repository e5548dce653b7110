//! Sorting the contents of tables and tuner files by device.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::known::{GroupDefault, KnownDevice};
use crate::device::Device;
use crate::formats::{Corpus, Origin, Table, Timings, TunerFile};
use crate::space::{Slot, is_legal};

#[derive(Default)]
struct Census {
    devices: Vec<KnownDevice>,
    /// The index for each spelling of a device that has been met.
    indices: BTreeMap<Device, usize>,
}

impl Census {
    /// A device's index, which is a new one if it has not been met in any spelling.
    fn index_of(&mut self, device: &Device) -> usize {
        if let Some(&index) = self.indices.get(device) {
            return index;
        }
        let index = self.devices.iter().position(|known| known.device.is(device)).unwrap_or(self.devices.len());
        if index == self.devices.len() {
            self.devices.push(KnownDevice::new(device));
        }
        self.indices.insert(device.clone(), index);
        index
    }

    fn add_timings(&mut self, files: &[TunerFile]) {
        let mut groups: BTreeMap<(usize, Slot), Vec<&TunerFile>> = BTreeMap::new();
        for file in files.iter().filter(|file| !file.timings.is_empty()) {
            let index = self.index_of(&file.device);
            groups.entry((index, file.slot)).or_default().push(file);
        }
        for ((index, slot), files) in groups {
            let Some(timings) = Timings::of(slot.family, &files) else { continue };
            let known = &mut self.devices[index];
            if timings.is_tuned {
                known.rows.insert(slot, timings.fastest().row.clone());
            }
            known.timings.insert(slot, timings);
        }
    }

    /// A row that a device already has stays.
    fn add_rows(&mut self, table: &Table) {
        for (device, entry) in table.entries() {
            if entry.is_tuned_device() && is_legal(table.slot.family, &entry.row) {
                let index = self.index_of(&device);
                self.devices[index].rows.entry(table.slot).or_insert_with(|| entry.row.clone());
            }
        }
    }

    fn add_defaults(&mut self, table: &Table) {
        // The default of one device is its own row, and that of all devices says nothing about any.
        for default in table.defaults().iter().filter(|default| default.members.len() > 1 && !default.is_global) {
            let entry = table.entry(default);
            if entry.origin() != Origin::Tuned || !is_legal(table.slot.family, &entry.row) {
                continue;
            }
            let group =
                Arc::new(GroupDefault { slot: table.slot, row: entry.row.clone(), members: default.members.len() });
            for &index in default.members.iter().filter_map(|member| self.indices.get(member)) {
                self.devices[index].defaults.push(Arc::clone(&group));
            }
        }
    }
}

/// Every device that has a legal tuned row or a timing, in order. A tuner file is taken to be newer than a table, and
/// a fuller table newer than another.
pub(crate) fn known_devices(corpus: &Corpus) -> Vec<KnownDevice> {
    let mut census = Census::default();
    census.add_timings(&corpus.tuner_files);
    let mut tables: Vec<&Table> = corpus.tables.iter().collect();
    tables.sort_by_cached_key(|table| Reverse(table.entries().count()));
    for table in tables {
        census.add_rows(table);
    }
    for table in Slot::all().filter_map(|slot| corpus.table(slot)) {
        census.add_defaults(table);
    }
    census.devices.sort_by(|a, b| a.device.cmp(&b.device));
    census.devices
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::Family;
    use crate::testing::{arm, gemv_file, table_of};

    #[test]
    fn a_search_overrides_the_table_and_nothing_predicted_or_illegal_is_known() {
        let mut table = table_of(&[(arm("Maple"), [32, 1]), (arm("Myrtle"), [64, 1]), (arm("Illegal"), [0, 1])]);
        table.insert(&arm("Predicted"), &[128, 1], Origin::Predicted).unwrap();
        let tuner_files = vec![gemv_file(&arm(" Maple"), [256, 4])];
        let known = known_devices(&Corpus { tables: vec![table], tuner_files, files: Vec::new() });
        let rows: Vec<_> = known.iter().map(|known| &known.rows[&Slot::single(Family::Xgemv)]).collect();
        assert_eq!(rows, [&[256, 4], &[64, 1]]);
    }
}
