//! Sorting the data of a training, and whether there are enough.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::settings::Training;
use crate::kernel::{Observation, Reason, Shape, Status};

/// Measurements have to span this many shapes, so that some are left when each member holds one out.
const LEAST_SHAPES: usize = 5;
/// A table needs this many entries, so that there is one for each fold.
const LEAST_WINNERS: usize = 10;

/// The observations that are learnt from.
pub(super) struct Data<'a> {
    pub timed: Vec<&'a Observation>,
    pub failed: Vec<&'a Observation>,
    /// Those of the timed observations and of the winners.
    pub shapes: BTreeSet<Shape>,
    /// Whether the timed ones are enough for a regression. If not, the winners are enough.
    pub has_enough_timings: bool,
}

impl<'a> Data<'a> {
    /// Refuses too little.
    pub fn of(training: &Training<'a>) -> Result<Self> {
        let usable = training.observations.iter().filter(|row| !row.origin.has(Reason::Probe));
        let (timed, failed): (Vec<_>, Vec<_>) = usable.partition(|row| row.outcome.status == Status::Ok);
        // Collecting would first copy and sort the shape of every row.
        let mut shapes = BTreeSet::new();
        shapes.extend(timed.iter().map(|row| row.shape));
        let has_enough_timings = are_enough(timed.iter().copied());
        ensure!(
            has_enough_timings || training.winners.len() >= LEAST_WINNERS,
            "too little data to learn from: {} timed configurations of {} shapes and {} autotuned entries; \
             it takes {} configurations of {LEAST_SHAPES} shapes, or {LEAST_WINNERS} entries",
            timed.len(),
            shapes.len(),
            training.winners.len(),
            Training::LEAST_MEASUREMENTS,
        );
        shapes.extend(training.winners.iter().map(|winner| winner.shape));
        Ok(Self { timed, failed, shapes, has_enough_timings })
    }
}

impl Training<'_> {
    /// Whether the data hold times of configurations that DBCSR's autotuner does not try, enough of them to learn
    /// from. Tables and the autotuner's logs do not.
    pub fn measured_freely(observations: &[Observation]) -> bool {
        let is_free = |row: &&Observation| row.outcome.status == Status::Ok && !row.origin.has(Reason::Imported);
        are_enough(observations.iter().filter(is_free))
    }
}

fn are_enough<'a>(timed: impl Iterator<Item = &'a Observation>) -> bool {
    let mut shapes = BTreeSet::new();
    for (count, row) in (1..).zip(timed) {
        shapes.insert(row.shape);
        if count >= Training::LEAST_MEASUREMENTS && shapes.len() >= LEAST_SHAPES {
            return true;
        }
    }
    false
}
