//! What a bench is given, and what it gives back.

use std::time::Duration;

use kernelseer_core::{Failure, Job, Record};

use crate::bench::{Fault, Rival};
use crate::space::Row;

/// Candidates that are compiled together, and timed in turns.
#[derive(Clone, Debug)]
pub(super) struct Round {
    pub rows: Vec<Row>,
    /// The lowest time of the rounds before.
    pub time_to_beat: Option<f64>,
}

impl Job for Round {
    fn measurements(&self) -> usize {
        self.rows.len()
    }
}

/// What came of trying a row.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Outcome {
    /// Its result was right, and this is its fastest call.
    Milliseconds(f64),
    Rejected(Fault),
    /// An evaluation's replay asked for a row that the recording lacks.
    Unrecorded,
}

impl Outcome {
    /// Of a rival that was checked and timed.
    pub fn of(rival: &Rival) -> Self {
        match &rival.fault {
            Some(fault) => Self::Rejected(fault.clone()),
            None => Self::Milliseconds(rival.fastest()),
        }
    }
}

/// How a row fared in the last final, which checks its winner on every problem and not only on the timed one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Standing {
    Unconfirmed,
    Winner,
    /// It beat the other candidates, but not the library's own row.
    SlowerThanLibrary,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Measurement {
    pub row: Row,
    pub outcome: Outcome,
    pub standing: Standing,
    /// See [`Record::elapsed`].
    pub elapsed: Duration,
}

impl Measurement {
    pub fn new(row: Row, outcome: Outcome) -> Self {
        Self { row, outcome, standing: Standing::Unconfirmed, elapsed: Duration::ZERO }
    }

    /// Takes in later turns of its row: a lower time, or a fault.
    pub fn update(&mut self, rival: &Rival) {
        self.outcome = match (&self.outcome, Outcome::of(rival)) {
            (Outcome::Milliseconds(old), Outcome::Milliseconds(new)) => Outcome::Milliseconds(old.min(new)),
            (_, new) => new,
        };
    }

    pub fn milliseconds(&self) -> Option<f64> {
        match self.outcome {
            Outcome::Milliseconds(time) => Some(time),
            Outcome::Rejected(_) | Outcome::Unrecorded => None,
        }
    }

    pub fn fault(&self) -> Option<&Fault> {
        match &self.outcome {
            Outcome::Rejected(fault) => Some(fault),
            Outcome::Milliseconds(_) | Outcome::Unrecorded => None,
        }
    }
}

/// The indices of the measurements that have a time, fastest first. Equal ones keep their order.
pub(super) fn fastest_first(measurements: &[Measurement]) -> Vec<usize> {
    let time = |index: usize| measurements[index].milliseconds().unwrap_or(f64::INFINITY);
    let mut timed: Vec<usize> = (0..measurements.len()).filter(|&index| time(index).is_finite()).collect();
    timed.sort_by(|&a, &b| time(a).total_cmp(&time(b)));
    timed
}

impl Record for Measurement {
    type Key = Row;

    fn key(&self) -> Row {
        self.row.clone()
    }

    fn failure(&self) -> Option<Failure<'_>> {
        self.fault().map(|fault| Failure { kind: fault.kind.into(), detail: &fault.reason })
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }

    fn set_elapsed(&mut self, elapsed: Duration) {
        self.elapsed = elapsed;
    }
}
