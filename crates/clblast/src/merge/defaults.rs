//! Tuned rows into tables, and the default rows by the rule of the library's script.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::known::{Known, merged};
use crate::rules::broken_rule;
use crate::tuner_file::{Trials, fastest};
use crate::{Corpus, Device, Family, Origin, Row, Slot, Table, TunerFile};

/// The row that suits all the sections of one kernel best.
fn compromise(family: Family, sections: &[Trials]) -> Option<Row> {
    // Each row's number of sections and sum of relative times.
    let mut totals: BTreeMap<&Row, (usize, f64)> = BTreeMap::new();
    for section in sections {
        let best = if family == Family::GemmRoutine { 1.0 } else { fastest(section)?.1 };
        for (row, time) in section {
            let total = totals.entry(row).or_default();
            *total = (total.0 + 1, total.1 + time / best);
        }
    }
    let in_exactly = |count: usize| totals.values().filter(|total| total.0 == count).count();
    let most = totals.values().map(|total| total.0).max()?;
    // A tie goes to the first in the order that the script has at this point.
    let (wanted, order) = match most {
        _ if most == sections.len() => (most, &sections[most - 1..]),
        1 => {
            let winners =
                sections.iter().flat_map(|one| one.iter().filter(|t| fastest(one).is_some_and(|f| f.1 == t.1)));
            let smaller = |a: Row, b: Row| a.into_iter().zip(b).map(|(a, b)| a.min(b)).collect();
            return winners.map(|(row, _)| row.clone()).reduce(smaller);
        }
        _ if most > 2 && in_exactly(most - 1) > in_exactly(most) => (most - 1, sections),
        _ => (most, sections),
    };
    let candidates = order.iter().flatten().map(|(row, _)| row).filter(|row| totals[row].0 == wanted);
    candidates.min_by(|a, b| totals[a].1.total_cmp(&totals[b].1)).cloned()
}

/// The default of some devices. `None` unless all of them were timed on one problem, and the
/// rule gives a legal row: its last resort, the smallest of each value, need not.
fn default_of(family: Family, devices: &[Device], runs: &[&TunerFile]) -> Option<Row> {
    let runs = Vec::from_iter(runs.iter().copied().filter(|run| devices.iter().any(|device| device.is(&run.device))));
    let all_timed = devices.iter().all(|device| runs.iter().any(|run| device.is(&run.device)));
    if !all_timed || runs.iter().any(|run| run.arguments != runs[0].arguments) {
        return None;
    }
    let mut kernels: BTreeMap<bool, BTreeMap<_, Vec<&TunerFile>>> = BTreeMap::new();
    for run in runs {
        let is_epilogue = family == Family::Xdot && run.best[0] == 0;
        kernels.entry(is_epilogue).or_default().entry((&run.device, &run.circumstances)).or_default().push(run);
    }
    let parts =
        kernels.into_values().map(|sections| compromise(family, &Vec::from_iter(sections.into_values().map(merged))));
    let join = |a: Row, b: Row| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
    parts.collect::<Option<Vec<_>>>()?.into_iter().reduce(join).filter(|row| broken_rule(family, row).is_none())
}

/// What a merge changed.
#[derive(Debug, Default, Serialize)]
pub struct Merged {
    /// Device rows that are new or different.
    pub rows: usize,
    /// Default rows that were computed from timings, whether or not they changed.
    pub defaults_computed: usize,
}

/// The tuned rows and timings of some files, ready to go into tables.
pub struct Additions<'a> {
    corpus: &'a Corpus,
    known: Vec<Known>,
}

impl<'a> Additions<'a> {
    /// Takes stock of the files.
    pub fn new(corpus: &'a Corpus) -> Self {
        Self { corpus, known: Known::all(corpus) }
    }

    /// Whether there is a row for this table.
    pub fn has(&self, slot: Slot) -> bool {
        self.known.iter().any(|known| known.rows.contains_key(&slot) || known.timings.contains_key(&slot))
    }

    /// Inserts every device's row, then computes the defaults that can be.
    pub fn merge_into(&self, table: &mut Table, merged: &mut Merged) -> Result<()> {
        let slot = table.slot;
        for known in &self.known {
            let tuned = known.rows.get(&slot).map(|row| (row, Origin::Tuned));
            if let Some((row, origin)) = tuned.or(known.timings.get(&slot).map(|one| (&one.best().0, Origin::Measured)))
            {
                merged.rows += usize::from(table.insert(&known.device, row, origin)?);
            }
        }
        merged.defaults_computed += self.compute_defaults(table);
        Ok(())
    }

    /// Computes each default whose devices all come with the full timings of the library's tuner,
    /// and counts them. Any other is kept: a few devices must not decide for a hundred.
    pub fn compute_defaults(&self, table: &mut Table) -> usize {
        let slot = table.slot;
        let searched = |run: &&TunerFile| {
            let own = self.known.iter().find(|known| known.device.is(&run.device));
            run.origin == Origin::Tuned && own.and_then(|own| own.timings.get(&slot)).is_some_and(|one| one.tuned)
        };
        let runs = Vec::from_iter(self.corpus.runs.iter().filter(|run| run.slot == slot).filter(searched));
        let mut computed = 0;
        for ([block, architecture, entry], members) in table.defaults() {
            if let Some(row) = default_of(slot.family, &members, &runs) {
                table.blocks[block].architectures[architecture].entries[entry].set(&row, Origin::Tuned);
                computed += 1;
            }
        }
        computed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn default(sections: &[&[([u32; 2], f64)]]) -> Row {
        let trials = |section: &&[([u32; 2], f64)]| section.iter().map(|(row, time)| (row.to_vec(), *time)).collect();
        compromise(Family::Xgemv, &Vec::from_iter(sections.iter().map(trials))).unwrap()
    }

    const A: [u32; 2] = [32, 4];
    const B: [u32; 2] = [64, 2];
    const C: [u32; 2] = [128, 1];

    #[test]
    fn the_default_has_the_lowest_sum_of_relative_times_and_need_not_win_anywhere() {
        // A: 1 + 2, B: 1.2 + 1.3, C: 3 + 1.
        assert_eq!(default(&[&[(A, 1.0), (B, 1.2), (C, 3.0)], &[(A, 200.0), (B, 130.0), (C, 100.0)]]), B);
    }

    #[test]
    fn with_no_row_common_to_all_a_wider_choice_beats_one_more_section() {
        // A is in three sections of four, but B and C are both in two.
        let sections: [&[_]; 4] = [&[(A, 1.0), (B, 3.0)], &[(A, 1.0), (C, 2.0)], &[(A, 1.0)], &[(B, 1.0), (C, 1.0)]];
        assert_eq!(default(&sections), C);
        assert_eq!(default(&[&[(A, 2.0), (B, 1.0)], &[(A, 1.0)], &[(C, 1.0)]]), A);
    }

    #[test]
    fn with_nothing_shared_each_value_is_the_smallest_among_the_winners() {
        assert_eq!(default(&[&[(A, 1.0), (C, 2.0)], &[(B, 1.0)]]), [32, 2]);
    }
}
