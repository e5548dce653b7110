//! Whether a predicted row is written, or the device keeps the library's.

use super::gain::Gain;
use crate::formats::{ChosenRow, Found};
use crate::space::{Constraints, Row, Slot};

/// What decides that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    /// What the library's row has to keep to. Limits that are only assumed say nothing against it.
    pub certain: Constraints,
    /// Whether the model's first choice is written without evidence too.
    pub is_unconditional: bool,
}

/// The outcome for one table.
#[derive(Debug)]
pub(crate) struct Choice<'a> {
    /// The best row by the model and the device's timings.
    pub best: ChosenRow,
    /// The library's, if there is a table to look it up in.
    pub today: Option<Found<'a>>,
    /// Of the one over the other, where they differ and anything is known of that.
    pub gain: Option<Gain>,
    /// Whether the library's row stays.
    pub is_kept: bool,
}

impl Choice<'_> {
    /// The row that the device will run with, as far as that is known.
    pub fn row(&self) -> &Row {
        self.today.filter(|_| self.is_kept).map_or(&self.best.row, |today| today.row)
    }
}

impl Policy {
    /// Whether the library's row stays in place of a row that is no more than the model's guess.
    pub fn keeps(&self, slot: Slot, today: Option<Found>, gain: Option<Gain>) -> bool {
        let is_unusable = today.is_some_and(|today| self.certain.objection(slot, today.row).is_some());
        !(self.is_unconditional || is_unusable || gain.is_some_and(|gain| gain.is_convincing()))
    }
}
