//! Rows that are checked and timed together, and what does that.

use anyhow::Result;

use super::fault::Fault;
use crate::space::{Row, Rows};

/// A row, and what is known of it so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rival {
    /// `None` stands for the row that the installed library has for the device.
    pub row: Option<Row>,
    /// Rows of other families that its routine runs with, in place of the library's.
    pub companions: Rows,
    /// Once it has one, it is not run again.
    pub fault: Option<Fault>,
    /// Its time in each turn, as the weighted mean over the timed problems.
    pub milliseconds: Vec<f64>,
    /// The same for each of those problems.
    pub by_problem: Vec<Vec<f64>>,
}

impl Rival {
    pub fn of(row: &Row) -> Self {
        Self { row: Some(row.clone()), ..Self::library() }
    }

    pub fn library() -> Self {
        Self::default()
    }

    pub fn is_sound(&self) -> bool {
        self.fault.is_none()
    }

    /// The time of its fastest turn.
    pub fn fastest(&self) -> f64 {
        lowest(&self.milliseconds)
    }
}

pub(super) fn lowest(times: &[f64]) -> f64 {
    times.iter().copied().fold(f64::INFINITY, f64::min)
}

/// Which of a trial's problems a row's results are compared on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Checks {
    TimedProblems,
    AllProblems,
}

/// Runs the rows of one table. Both methods pass over the rivals that have a fault, and note any that they find.
pub(crate) trait Executor {
    /// Compiles the rivals, and compares their results with the CPU's. An error is no row's fault.
    fn check(&mut self, rivals: &mut [Rival], checks: Checks) -> Result<()>;

    /// Times the rivals in turns, in place of any earlier times.
    fn time(&mut self, rivals: &mut [Rival], turns: usize);
}
