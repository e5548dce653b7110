//! Rows that are checked and timed together, and what does that.

use anyhow::Result;

use super::fault::Fault;
use crate::space::Row;

/// A row, and what is known of it so far.
#[derive(Clone, Debug)]
pub(crate) struct Rival {
    /// `None` stands for the row that the installed library has for the device.
    pub row: Option<Row>,
    /// Once it has one, it is not run again.
    pub fault: Option<Fault>,
    /// Its time in each turn.
    pub milliseconds: Vec<f64>,
}

impl Rival {
    pub fn of(row: &Row) -> Self {
        Self { row: Some(row.clone()), ..Self::library() }
    }

    pub fn library() -> Self {
        Self { row: None, fault: None, milliseconds: Vec::new() }
    }

    pub fn is_sound(&self) -> bool {
        self.fault.is_none()
    }

    /// The time of its fastest turn.
    pub fn fastest(&self) -> f64 {
        self.milliseconds.iter().copied().fold(f64::INFINITY, f64::min)
    }
}

/// Which of a family's problems a row's results are compared on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Checks {
    /// The one that is timed.
    TimedProblem,
    AllProblems,
}

/// Runs the rows of one table. Both methods pass over the rivals that have a fault, and note any that they find.
pub(crate) trait Executor {
    /// Compiles the rivals, and compares their results with the CPU's. An error is no row's fault.
    fn check(&mut self, rivals: &mut [Rival], checks: Checks) -> Result<()>;

    /// Times the rivals in turns, in place of any earlier times.
    fn time(&mut self, rivals: &mut [Rival], turns: usize);
}
