//! The search of one table: rounds of candidates, each chosen in the light of all earlier times.

use anyhow::Result;
use kernelseer_core::{Room, Strategy};

use super::measurement::{Measurement, Round};
use crate::space::{Row, Slot};

/// The fewest candidates in a round, and those of a replay. With more, a search chooses more of them before it has seen
/// the times of the others.
pub(super) const SMALLEST_ROUND: usize = 2;

/// A way to pick candidates.
pub(super) trait Chooser {
    /// Up to `count` rows that have not been `tried`. The budget has room for `left`, these included.
    fn choose(&mut self, tried: &[Measurement], count: usize, left: usize) -> Result<Vec<Row>>;
}

pub(super) struct Search<'a> {
    slot: Slot,
    chooser: Box<dyn Chooser + 'a>,
    /// How many candidates are compiled at once.
    pub round_size: usize,
    /// What the progress line calls the table.
    pub label: String,
    tried: Vec<Measurement>,
    is_round_under_way: bool,
}

impl<'a> Search<'a> {
    /// One that goes on from `earlier` measurements.
    pub fn new(slot: Slot, chooser: Box<dyn Chooser + 'a>, earlier: &[Measurement]) -> Self {
        let label = slot.to_string();
        Self { slot, chooser, round_size: SMALLEST_ROUND, label, tried: earlier.into(), is_round_under_way: false }
    }

    fn fastest(&self) -> Option<f64> {
        self.tried.iter().filter_map(Measurement::milliseconds).reduce(f64::min)
    }
}

impl Strategy for Search<'_> {
    type Job = Round;
    type Record = Measurement;

    fn propose(&mut self, room: Room) -> Result<Vec<Round>> {
        if room.measurements == 0 {
            return Ok(Vec::new());
        }
        let rows = self.chooser.choose(&self.tried, room.measurements.min(self.round_size), room.measurements)?;
        self.is_round_under_way = !rows.is_empty();
        Ok(if rows.is_empty() { Vec::new() } else { vec![Round { rows, time_to_beat: self.fastest() }] })
    }

    fn observe(&mut self, _round: &Round, measurements: &[Measurement]) {
        self.is_round_under_way = false;
        self.tried.extend_from_slice(measurements);
    }

    /// The final needs the workers, so it would have to wait for that round anyway.
    fn needs_overtime(&self) -> bool {
        self.is_round_under_way
    }

    fn status(&self) -> Option<String> {
        Some(match self.fastest() {
            Some(fastest) => format!("{}, best {fastest:.3} ms", self.label),
            None => self.label.clone(),
        })
    }

    fn describe(&self, measurement: &Measurement) -> String {
        format!("{} with {}", self.slot, self.slot.family.spell(&measurement.row))
    }
}
