//! The tuned rows and timings of some files, ready to go into tables.

use anyhow::Result;

use super::defaults::default_row;
use crate::formats::{Corpus, Origin, Table, TunerFile};
use crate::model::{KnownDevice, known_devices};
use crate::space::Slot;

pub(crate) struct Additions<'a> {
    corpus: &'a Corpus,
    known: Vec<KnownDevice>,
}

impl<'a> Additions<'a> {
    pub fn new(corpus: &'a Corpus) -> Self {
        Self { corpus, known: known_devices(corpus) }
    }

    /// Whether there is a row for this table.
    pub fn has(&self, slot: Slot) -> bool {
        self.known.iter().any(|known| known.rows.contains_key(&slot) || known.timings.contains_key(&slot))
    }

    /// Inserts every device's row, and counts those that are new or different.
    pub fn insert_rows(&self, table: &mut Table) -> Result<usize> {
        let mut changed = 0;
        for KnownDevice { device, rows, timings, .. } in &self.known {
            let is_changed = match (rows.get(&table.slot), timings.get(&table.slot)) {
                (Some(row), _) => table.insert(device, row, Origin::Tuned)?,
                (None, Some(timings)) => table.insert(device, &timings.fastest().row, Origin::Measured)?,
                (None, None) => false,
            };
            changed += usize::from(is_changed);
        }
        Ok(changed)
    }

    /// Whether a file is part of a full search by the library's tuner.
    fn is_of_full_search(&self, file: &TunerFile) -> bool {
        let known = self.known.iter().find(|known| known.device.is(&file.device));
        let timings = known.and_then(|known| known.timings.get(&file.slot));
        file.origin == Origin::Tuned && timings.is_some_and(|timings| timings.is_tuned)
    }

    /// Computes each default whose devices all come with the full timings of the library's tuner, and counts them. Any
    /// other is kept: a few devices must not decide for a hundred.
    pub fn compute_defaults(&self, table: &mut Table) -> usize {
        let of_table = self.corpus.tuner_files.iter().filter(|file| file.slot == table.slot);
        let files: Vec<&TunerFile> = of_table.filter(|file| self.is_of_full_search(file)).collect();
        let mut computed = 0;
        for default in table.defaults() {
            if let Some(row) = default_row(table.slot.family, &default.members, &files) {
                table.entry_mut(&default).set(&row, Origin::Tuned);
                computed += 1;
            }
        }
        computed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{arm, gemv_file, nvidia, table_of};

    #[test]
    fn a_device_decides_only_the_defaults_that_it_alone_is_behind() {
        let mut table = table_of(&[(arm("Maple"), [32, 1]), (nvidia("SM7.0", "Nutmeg"), [64, 1])]);
        let corpus = Corpus { tuner_files: vec![gemv_file(&arm("Maple"), [256, 4])], ..Corpus::default() };
        let additions = Additions::new(&corpus);
        assert_eq!(additions.insert_rows(&mut table).unwrap(), 1);
        assert_eq!(additions.compute_defaults(&mut table), 1);

        assert_eq!(table.lookup(&arm("New"), &[]).unwrap().row, &[256, 4]);
        let global = table.defaults().into_iter().find(|default| default.is_global).unwrap();
        assert_eq!(table.entry(&global).row, [32, 1]);
        assert_eq!(additions.insert_rows(&mut table).unwrap(), 0);
    }
}
