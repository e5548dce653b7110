//! What the model makes of a table before anything is measured on the device.

use super::kernel::doublings_between;
use crate::space::{Row, Slot};

/// What a row of GEMM is expected to lose beside a good one, for each doubling between their mean parameters.
pub(crate) const LOSS_WITH_DISTANCE: f32 = 0.3;
/// The same for the other families. With so few parameters, a dozen timings do better to look everywhere. It was chosen
/// on replays of an H200's GEMV kernels, started from each row in the tables.
const SMALL_LOSS_WITH_DISTANCE: f32 = 0.03;

/// The legal candidates for one table, most promising first.
pub(crate) struct Ranking {
    pub slot: Slot,
    pub rows: Vec<Row>,
    /// The expected logarithm of each one's speed over the best speed.
    pub expected: Vec<f32>,
}

impl Ranking {
    pub fn index_of(&self, row: &Row) -> Option<usize> {
        self.rows.iter().position(|candidate| candidate == row)
    }

    /// Whether it expects more of some rows than of others, which it does not where nothing is known.
    pub fn has_preference(&self) -> bool {
        self.expected.first() > self.expected.last()
    }

    /// Puts a row first if it is a candidate, and expects of it what was expected of the first.
    pub fn promote(&mut self, row: &Row) {
        let Some(index) = self.index_of(row) else { return };
        self.expected[index] = self.expected[0];
        self.rows[..=index].rotate_right(1);
        self.expected[..=index].rotate_right(1);
    }

    /// Adds the library's own row for the device, and favours the rows near it. That row comes first, unless the model
    /// had a preference.
    pub fn lean_towards(&mut self, own: &Row) {
        let first = if self.has_preference() { self.rows[0].clone() } else { own.clone() };
        if self.index_of(own).is_none() {
            self.rows.push(own.clone());
            self.expected.push(self.expected[0]);
        }
        let loss = if self.slot.family.is_of_gemm() { LOSS_WITH_DISTANCE } else { SMALL_LOSS_WITH_DISTANCE };
        let leaning = |(row, expected): (Row, &f32)| (expected - loss * doublings_between(&row, own), row);
        let mut ranked: Vec<(f32, Row)> = self.rows.drain(..).zip(&self.expected).map(leaning).collect();
        ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        (self.expected, self.rows) = ranked.into_iter().unzip();
        self.promote(&first);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::Family;

    fn leaning(expected: [f32; 3]) -> Vec<u32> {
        let rows = vec![vec![32, 1], vec![64, 1], vec![128, 1]];
        let mut ranking = Ranking { slot: Slot::single(Family::Xgemv), rows, expected: expected.into() };
        ranking.lean_towards(&vec![256, 1]);
        ranking.rows.iter().map(|row| row[0]).collect()
    }

    #[test]
    fn the_librarys_row_leads_unless_the_model_has_a_favourite() {
        assert_eq!(leaning([0.0; 3]), [256, 128, 64, 32]);
        assert_eq!(leaning([0.0, -0.01, -0.02]), [32, 256, 128, 64]);
    }
}
