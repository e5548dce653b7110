//! What is known of one device: its tuned rows and its timings. Nothing predicted gets in here.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::device::Device;
use crate::formats::Timings;
use crate::space::{Family, Limits, Row, Slot};

/// Two devices can be told to be copies if so many tables list both. In fewer they may agree by chance.
const COPY_TABLES: usize = 10;
/// They are copies if they agree in this fraction of them. Among the published tables, independently tuned twins agree
/// in less than half.
const COPY_FRACTION: f64 = 0.9;

/// The default row of an architecture or a vendor. It is all that the tables keep of its members' timings: a row that
/// is fast on every one of them, where a winner may owe its place to noise.
#[derive(Debug)]
pub(crate) struct GroupDefault {
    pub slot: Slot,
    pub row: Row,
    /// How many devices it was computed from.
    pub members: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct KnownDevice {
    pub device: Device,
    /// The winners of the library's tuner.
    pub rows: BTreeMap<Slot, Row>,
    pub timings: BTreeMap<Slot, Timings>,
    /// Those that it is a member of.
    pub defaults: Vec<Arc<GroupDefault>>,
}

/// Two devices of which one has the other's rows.
#[derive(Debug, Serialize)]
pub(crate) struct Copies {
    /// The tables do not tell which is the original.
    pub devices: [Device; 2],
    /// The tables that list both.
    #[serde(rename = "shared")]
    pub common: usize,
    /// Those in which their rows are equal.
    pub equal: usize,
}

impl KnownDevice {
    /// One of which only the name is known.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), rows: BTreeMap::new(), timings: BTreeMap::new(), defaults: Vec::new() }
    }

    /// Every row that ran on it, tuned or timed.
    pub fn proven_rows(&self) -> impl Iterator<Item = (&Slot, &Row)> {
        let timed = self.timings.iter().flat_map(|(slot, timings)| {
            let rows = timings.entries.iter().map(|timing| &timing.row);
            rows.map(move |row| (slot, row))
        });
        self.rows.iter().chain(timed)
    }

    /// The most that its rows and timings ask of it, which it must therefore allow.
    pub fn proven_limits(&self) -> Limits {
        let needs = self.proven_rows().map(|(&slot, row)| Limits::needed(slot, row));
        needs.fold(Limits::default(), Limits::widened)
    }

    /// How far the two agree, if that is too far for separate tuning.
    pub fn copy_of(&self, other: &Self) -> Option<Copies> {
        let mut common = 0;
        let mut equal = 0;
        for (slot, row) in &self.rows {
            // Families with a handful of rows agree by chance.
            let is_telling = !matches!(slot.family, Family::Invert | Family::TrsvRoutine);
            if is_telling && let Some(other_row) = other.rows.get(slot) {
                common += 1;
                equal += usize::from(row == other_row);
            }
        }
        let are_copies = common >= COPY_TABLES && equal as f64 >= COPY_FRACTION * common as f64;
        are_copies.then(|| Copies { devices: [self.device.clone(), other.device.clone()], common, equal })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::arm;

    /// With a row in the first `tables` tables, of which the first `odd` have another value than the rest.
    fn with_rows(tables: usize, odd: usize) -> KnownDevice {
        let row = |(index, slot)| (slot, vec![u32::from(index < odd)]);
        KnownDevice { rows: Slot::all().take(tables).enumerate().map(row).collect(), ..KnownDevice::new(&arm("Maple")) }
    }

    #[test]
    fn copies_agree_in_nine_of_ten_tables_or_more() {
        let are_copies = |tables, odd| with_rows(tables, odd).copy_of(&with_rows(tables, 0)).is_some();
        assert!(are_copies(10, 1));
        assert!(!are_copies(10, 2));
        assert!(!are_copies(9, 0));
    }
}
