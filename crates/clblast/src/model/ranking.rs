//! What the model makes of a table before anything is measured on the device.

use crate::space::{Row, Slot};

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
}
