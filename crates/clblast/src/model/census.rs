//! Sorting the contents of tables and tuner files by device.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::known::{GroupDefault, KnownDevice};
use crate::device::{Device, Roster};
use crate::formats::{Cause, Corpus, Exclusion, Origin, Table, Timings, TunerFile};
use crate::space::{Limits, Slot, is_legal};

/// Three hundred times the library's. `check` compares every pair, and `merge` looks through a table for each.
const MAX_DEVICES: usize = 50_000;
/// A screenful. More warnings would hide the rest of the output.
const MAX_WARNINGS: usize = 20;

/// What tells apart devices that have the same keys, such as two Adrenos before CLBlast 1.6.0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Hardware<'a> {
    /// In full, where the lookup compares only its start.
    name: &'a str,
    compute_units: Option<&'a str>,
}

impl<'a> Hardware<'a> {
    fn of(file: &'a TunerFile) -> Self {
        Self { name: file.device.name.trim(), compute_units: file.compute_units() }
    }

    /// That with the most results. Files that do not give the compute units decide only if no others do.
    fn commonest(files: &[&'a TunerFile]) -> Option<Self> {
        let mut results: BTreeMap<Self, usize> = BTreeMap::new();
        for file in files {
            *results.entry(Self::of(file)).or_default() += file.timings.len();
        }
        let commonest = results.into_iter().max_by_key(|(hardware, count)| (hardware.compute_units.is_some(), *count));
        commonest.map(|(hardware, _)| hardware)
    }

    fn admits(self, file: &TunerFile) -> bool {
        let other = Hardware::of(file);
        other.name == self.name && (other.compute_units.is_none() || other.compute_units == self.compute_units)
    }

    fn text(self) -> String {
        match self.compute_units {
            Some(count) => format!("{:?} with {count} compute units", self.name),
            None => format!("{:?}", self.name),
        }
    }
}

/// Every device that a corpus says something of. A tuner file is taken to be newer than a table, and a fuller table
/// newer than another.
#[derive(Default)]
pub(crate) struct Census {
    /// In order.
    pub devices: Vec<KnownDevice>,
    /// Their indices before they are sorted.
    roster: Roster,
    /// The first of the warnings about rows and results that are not used.
    omissions: Vec<String>,
    omission_count: usize,
}

impl Census {
    pub fn of(corpus: &Corpus) -> Result<Self> {
        let mut census = Self::default();
        for exclusion in &corpus.exclusions {
            census.add_exclusion(exclusion)?;
        }
        census.add_tuner_files(&corpus.tuner_files)?;
        let mut tables: Vec<&Table> = corpus.tables.iter().collect();
        tables.sort_by_cached_key(|table| Reverse(table.row_count()));
        for table in tables {
            census.add_rows(table)?;
        }
        for table in Slot::all().filter_map(|slot| corpus.table(slot)) {
            census.add_defaults(table);
        }
        census.devices.iter_mut().for_each(conclude);
        census.devices.sort_by(|a, b| a.device.cmp(&b.device));
        Ok(census)
    }

    /// Tells the user what is not used.
    pub fn warn(&self) {
        for omission in &self.omissions {
            log::warn!("{omission}");
        }
        if self.omission_count > MAX_WARNINGS {
            log::warn!("and {} more such omissions", self.omission_count - MAX_WARNINGS);
        }
    }

    fn omit(&mut self, warning: String) {
        self.omission_count += 1;
        if self.omission_count <= MAX_WARNINGS {
            self.omissions.push(warning);
        }
    }

    /// A device's index, which is a new one if it has not been met in any spelling.
    fn index_of(&mut self, device: &Device) -> Result<usize> {
        let index = self.roster.enter(device);
        ensure!(index < MAX_DEVICES, "with {device}, the files have more than the limit of {MAX_DEVICES} devices");
        if index == self.devices.len() {
            self.devices.push(KnownDevice::new(device));
        }
        Ok(index)
    }

    fn add_exclusion(&mut self, Exclusion { slot, device, cause, rows }: &Exclusion) -> Result<()> {
        let index = self.index_of(device)?;
        let excluded = self.devices[index].excluded.entry(*slot).or_default();
        for row in rows {
            let gravest = excluded.entry(row.clone()).or_insert(*cause);
            *gravest = (*gravest).max(*cause);
        }
        Ok(())
    }

    fn add_tuner_files(&mut self, files: &[TunerFile]) -> Result<()> {
        let mut by_device: BTreeMap<usize, Vec<&TunerFile>> = BTreeMap::new();
        for file in files.iter().filter(|file| !file.timings.is_empty()) {
            by_device.entry(self.index_of(&file.device)?).or_default().push(file);
        }
        for (index, files) in by_device {
            let hardware = Hardware::commonest(&files).expect("the device has a file");
            let (mut own, others): (Vec<&TunerFile>, Vec<_>) = files.iter().partition(|file| hardware.admits(file));
            if let Some(other) = others.first() {
                self.omit(format!(
                    "{}: the lookup does not tell {} from {}, but their times cannot be compared; skipped {} tuner \
                     files that are not of the first",
                    own[0].device,
                    hardware.text(),
                    Hardware::of(other).text(),
                    others.len()
                ));
            }
            self.devices[index].device = own[0].device.clone();
            self.devices[index].compute_units = hardware.compute_units.and_then(|count| count.parse().ok());
            own.sort_by_key(|file| file.slot);
            for files in own.chunk_by(|a, b| a.slot == b.slot) {
                self.add_timings(index, files);
            }
        }
        Ok(())
    }

    /// Of one table.
    fn add_timings(&mut self, index: usize, files: &[&TunerFile]) {
        let TunerFile { slot, device, .. } = files[0];
        let known = &mut self.devices[index];
        let is_wrong = |row: &_| known.objection(*slot, row) == Some(Cause::Wrong);
        let wrong = files.iter().flat_map(|file| &file.timings).filter(|timing| is_wrong(&timing.row)).count();
        let (timings, unused) = Timings::of(slot.family, files, is_wrong);
        if let Some(timings) = timings {
            if timings.is_tuned {
                known.rows.insert(*slot, timings.fastest().row.clone());
            }
            known.timings.insert(*slot, timings);
        }
        for (count, reason) in [
            (wrong, "whose output tune found wrong"),
            (unused.illegal, "that break a rule of the family"),
            (unused.incomparable, "of another size or tuner than the fullest search"),
        ] {
            if count > 0 {
                self.omit(format!("{slot} of {device}: skipped {count} results {reason}"));
            }
        }
    }

    /// A row that a device already has stays.
    fn add_rows(&mut self, table: &Table) -> Result<()> {
        let slot = table.slot;
        for (device, entry) in table.entries().filter(|(_, entry)| entry.is_tuned_device()) {
            if let Some(objection) = device.ceiling().objection(slot, &entry.row) {
                self.omit(format!("{slot} of {device}: skipped its row, since {objection}"));
                continue;
            }
            let index = self.index_of(&device)?;
            let known = &mut self.devices[index];
            if known.objection(slot, &entry.row) == Some(Cause::Wrong) {
                self.omit(format!("{slot} of {device}: skipped its row, since {}", Cause::Wrong));
            } else {
                known.rows.entry(slot).or_insert_with(|| entry.row.clone());
            }
        }
        Ok(())
    }

    fn add_defaults(&mut self, table: &Table) {
        // The default of one device is its own row, and that of all devices says nothing about any.
        for default in table.defaults().filter(|default| default.members.len() > 1 && !default.is_global) {
            let entry = table.entry(&default);
            if entry.origin() != Origin::Tuned || !is_legal(table.slot.family, &entry.row) {
                continue;
            }
            let group =
                Arc::new(GroupDefault { slot: table.slot, row: entry.row.clone(), members: default.members.len() });
            for index in default.members.iter().filter_map(|member| self.roster.number(member)) {
                self.devices[index].defaults.push(Arc::clone(&group));
            }
        }
    }
}

/// Draws what follows from all that is known of a device.
fn conclude(known: &mut KnownDevice) {
    let needs = known.proven_rows().map(|(&slot, row)| Limits::needed(slot, row));
    known.proven_limits = needs.fold(Limits::default(), Limits::widened);
    for (slot, excluded) in &mut known.excluded {
        let timings = known.timings.get(slot);
        excluded.retain(|row, cause| {
            let is_tuned = known.rows.get(slot) == Some(row);
            match cause {
                Cause::Unfinished => !is_tuned,
                // A hang may be that of a busy machine, or of too short a time limit.
                Cause::Failed => !is_tuned && timings.is_none_or(|timings| timings.milliseconds(row).is_none()),
                Cause::Slower | Cause::Wrong => true,
            }
        });
    }
}

/// The devices of a [`Census`], after its warnings.
pub(crate) fn known_devices(corpus: &Corpus) -> Result<Vec<KnownDevice>> {
    let census = Census::of(corpus)?;
    census.warn();
    Ok(census.devices)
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
        let known = known_devices(&Corpus { tables: vec![table], tuner_files, ..Corpus::default() }).unwrap();
        let rows: Vec<_> = known.iter().map(|known| &known.rows[&Slot::single(Family::Xgemv)]).collect();
        assert_eq!(rows, [&[256, 4], &[64, 1]]);
    }
}
