//! What is known of one device: its tuned rows and its timings. Nothing predicted gets in here.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::device::Device;
use crate::formats::{Cause, Timings};
use crate::space::{Limits, Row, Slot};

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
    /// The rows that it must not be given.
    pub excluded: BTreeMap<Slot, BTreeMap<Row, Cause>>,
    /// The most that its rows and timings ask of it, which it must therefore allow.
    pub proven_limits: Limits,
    /// If its tuner files give them.
    pub compute_units: Option<u32>,
}

impl KnownDevice {
    /// One of which only the name is known.
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            rows: BTreeMap::new(),
            timings: BTreeMap::new(),
            defaults: Vec::new(),
            excluded: BTreeMap::new(),
            proven_limits: Limits::default(),
            compute_units: None,
        }
    }

    /// Whether there is anything to learn from it. Of some devices, only failures are known.
    pub fn has_rows(&self) -> bool {
        !self.rows.is_empty() || !self.timings.is_empty()
    }

    /// Why it must not be given a row, if it must not.
    pub fn objection(&self, slot: Slot, row: &Row) -> Option<Cause> {
        self.excluded.get(&slot)?.get(row).copied()
    }

    /// Whether `tune` has measured a table without finding a row that beats the library's own.
    pub fn has_withheld_rows(&self, slot: Slot) -> bool {
        self.excluded.get(&slot).is_some_and(|rows| rows.values().any(|cause| !cause.is_fault()))
    }

    /// Every row that ran on it, tuned or timed.
    pub fn proven_rows(&self) -> impl Iterator<Item = (&Slot, &Row)> {
        let timed = self.timings.iter().flat_map(|(slot, timings)| {
            let rows = timings.entries.iter().map(|timing| &timing.row);
            rows.map(move |row| (slot, row))
        });
        self.rows.iter().chain(timed)
    }
}
