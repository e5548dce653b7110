//! The points of the density estimate.

use super::kernel::levels;
use super::known::KnownDevice;
use crate::space::{Family, Precision};

/// A device's row, ready for comparing with others.
pub(super) struct Winner {
    /// Its index among the known devices.
    pub device: usize,
    pub precision: Precision,
    /// See [`levels`].
    pub levels: Vec<usize>,
}

impl Winner {
    /// The tuned rows of a family, in all precisions.
    pub fn all(family: Family, known: &[&KnownDevice]) -> Vec<Self> {
        let mut winners = Vec::new();
        for (device, known) in known.iter().enumerate() {
            for (slot, row) in known.rows.iter().filter(|(slot, _)| slot.family == family) {
                winners.push(Self { device, precision: slot.precision, levels: levels(family, row) });
            }
        }
        winners
    }
}
