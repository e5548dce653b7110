//! The tuned rows and timings of some files, ready to go into tables.

use std::collections::BTreeMap;

use anyhow::Result;

use super::defaults::default_row;
use crate::device::{Device, Roster};
use crate::formats::{Corpus, Origin, Table, Timing, TunerFile};
use crate::model::KnownDevice;
use crate::space::{Row, Slot, Version};

pub(crate) struct Additions<'a> {
    corpus: &'a Corpus,
    known: &'a [KnownDevice],
    /// Numbers the devices as `known` does.
    roster: Roster,
    /// The release whose faults are avoided.
    version: Version,
    /// The release whose lookup reads the tables.
    release_of_tables: Version,
}

impl<'a> Additions<'a> {
    /// `known` are the corpus's devices.
    pub fn new(corpus: &'a Corpus, known: &'a [KnownDevice], version: Version, release_of_tables: Version) -> Self {
        let roster = Roster::of(known.iter().map(|known| &known.device));
        Self { corpus, known, roster, version, release_of_tables }
    }

    fn known(&self, device: &Device) -> Option<&KnownDevice> {
        self.roster.number(device).map(|index| &self.known[index])
    }

    /// The rows that headers mark as measured. Nothing is learnt from them, so they are not among the known ones.
    fn measured_entries(&self, slot: Slot) -> impl Iterator<Item = (Device, &Row)> {
        let entries = self.corpus.tables.iter().filter(move |table| table.slot == slot).flat_map(Table::entries);
        let measured = entries.filter(|(_, entry)| !entry.is_default() && entry.origin() == Origin::Measured);
        measured.map(|(device, entry)| (device, &entry.row))
    }

    /// Whether there is a row for this table.
    pub fn has(&self, slot: Slot) -> bool {
        let has_row = |known: &KnownDevice| {
            self.best_row(known, slot).is_some_and(|(row, _)| self.objection(&known.device, slot, row).is_none())
        };
        self.known.iter().any(has_row) || self.measured_entries(slot).next().is_some()
    }

    /// Why a device must not be given a row, if it must not.
    pub fn objection(&self, device: &Device, slot: Slot, row: &Row) -> Option<String> {
        let recorded = self.known(device).and_then(|known| known.objection(slot, row));
        let of_row = || device.ceiling().objection(slot, row).or_else(|| self.version.objection(slot.family, row));
        recorded.map(|cause| cause.to_string()).or_else(of_row)
    }

    /// A device's tuned row, or else its fastest that the release computes rightly.
    fn best_row(&self, known: &'a KnownDevice, slot: Slot) -> Option<(&'a Row, Origin)> {
        let is_right = |row: &Row| self.version.objection(slot.family, row).is_none();
        let tuned = known.rows.get(&slot).map(|row| (row, Origin::Tuned));
        let Some(timings) = known.timings.get(&slot).filter(|_| tuned.is_none_or(|(row, _)| !is_right(row))) else {
            return tuned;
        };
        let right = timings.entries.iter().filter(|timing| is_right(&timing.row));
        let fastest = right.min_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds));
        let Timing { row, .. } = fastest.unwrap_or(timings.fastest());
        Some((row, if timings.is_tuned { Origin::Tuned } else { Origin::Measured }))
    }

    /// Warns of each row that is left out, or that stands in for a faster one, unless the table has it already.
    pub fn warn(&self, slot: Slot, table: Option<&Table>) {
        let known = self.known.iter().filter_map(|known| Some((known.device.clone(), self.best_row(known, slot)?.0)));
        for (device, row) in known.chain(self.measured_entries(slot)) {
            let is_new = || table.and_then(|table| table.own_entry(&device)).is_none_or(|entry| entry.row != *row);
            let fastest =
                self.known(&device).and_then(|known| known.timings.get(&slot)).map(|timings| timings.fastest());
            if let Some(objection) = self.objection(&device, slot, row) {
                if is_new() {
                    log::warn!("{slot} of {device}: left out its row, since {objection}");
                }
            } else if let Some(fault) = fastest.and_then(|timing| self.version.objection(slot.family, &timing.row)) {
                log::warn!("{slot} of {device}: passed over its fastest row, since {fault}; see --clblast-version");
            }
        }
    }

    /// Every device's row that there is no objection to.
    pub fn rows(&self, slot: Slot) -> BTreeMap<Device, (&Row, Origin)> {
        let mut rows: BTreeMap<Device, (&Row, Origin)> =
            self.measured_entries(slot).map(|(device, row)| (device, (row, Origin::Measured))).collect();
        rows.extend(self.known.iter().filter_map(|known| Some((known.device.clone(), self.best_row(known, slot)?))));
        rows.retain(|device, (row, _)| self.objection(device, slot, row).is_none());
        rows
    }

    /// Inserts those, and counts the ones that are new or different.
    pub fn insert_rows(&self, table: &mut Table) -> Result<usize> {
        let mut changed = 0;
        for (device, (row, origin)) in self.rows(table.slot) {
            changed += usize::from(table.insert(&device.seen_by(self.release_of_tables), row, origin)?);
        }
        Ok(changed)
    }

    /// By device, the files that are part of a full search of a table by the library's tuner.
    fn full_searches(&self, slot: Slot) -> BTreeMap<usize, Vec<&TunerFile>> {
        let mut searches: BTreeMap<usize, Vec<&TunerFile>> = BTreeMap::new();
        for file in self.corpus.tuner_files.iter().filter(|file| file.slot == slot && file.origin == Origin::Tuned) {
            let is_full = |&index: &usize| self.known[index].timings.get(&slot).is_some_and(|timings| timings.is_tuned);
            if let Some(index) = self.roster.number(&file.device).filter(is_full) {
                searches.entry(index).or_default().push(file);
            }
        }
        searches
    }

    /// Computes each default whose devices all come with the full timings of the library's tuner, and counts them. Any
    /// other is kept: a few devices must not decide for a hundred.
    pub fn compute_defaults(&self, table: &mut Table) -> usize {
        let slot = table.slot;
        let searches = self.full_searches(slot);
        if searches.is_empty() {
            return 0;
        }
        let row_for = |members: &[Device]| {
            let mut files = Vec::new();
            for member in members {
                files.extend(searches.get(&self.roster.number(member)?)?);
            }
            let row = default_row(slot.family, &files)?;
            members.iter().all(|member| self.objection(member, slot, &row).is_none()).then_some(row)
        };
        let computed: Vec<_> =
            table.defaults().filter_map(|default| Some((row_for(&default.members)?, default))).collect();
        for (row, default) in &computed {
            table.entry_mut(default).set(row, Origin::Tuned);
        }
        computed.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::known_devices;
    use crate::testing::{arm, gemv_file, nvidia, table_of};

    #[test]
    fn a_device_decides_only_the_defaults_that_it_alone_is_behind() {
        let mut table = table_of(&[(arm("Maple"), [32, 1]), (nvidia("SM7.0", "Nutmeg"), [64, 1])]);
        let corpus = Corpus { tuner_files: vec![gemv_file(&arm("Maple"), [256, 4])], ..Corpus::default() };
        let known = known_devices(&corpus).unwrap();
        let additions = Additions::new(&corpus, &known, Version::NEWEST, Version::NEWEST);
        assert_eq!(additions.insert_rows(&mut table).unwrap(), 1);
        assert_eq!(additions.compute_defaults(&mut table), 1);

        assert_eq!(table.lookup(&arm("New")).unwrap().row, &[256, 4]);
        let global = table.defaults().find(|default| default.is_global).unwrap();
        assert_eq!(table.entry(&global).row, [32, 1]);
        assert_eq!(additions.insert_rows(&mut table).unwrap(), 0);
    }
}
