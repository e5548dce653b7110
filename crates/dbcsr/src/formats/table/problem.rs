//! What can be wrong with a table.

use std::fmt;

use serde::Serialize;

use crate::kernel::Shape;

/// What is wrong with an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// It is none of these kernels: an unknown algorithm, or a dimension outside 1..80.
    Foreign,
    /// DBCSR's loader fails on it, and then builds with an empty table.
    Refused,
    /// The loader takes it, but the GPU does not.
    CannotLaunch,
    /// Its shape has an earlier entry.
    Repeated,
}

/// A fault and its place.
#[derive(Clone, Debug, PartialEq)]
pub struct TableProblem {
    /// The line, from 1.
    pub line: usize,
    /// The entry's shape, if that could be read.
    pub shape: Option<Shape>,
    /// The kind of fault.
    pub fault: Fault,
    /// The cause, in words.
    pub cause: String,
}

impl fmt::Display for TableProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: ", self.line)?;
        if let Some(shape) = self.shape {
            write!(f, "{shape}: ")?;
        }
        let consequence = match self.fault {
            Fault::Foreign | Fault::Repeated => "",
            Fault::Refused => "DBCSR's loader would refuse it: ",
            Fault::CannotLaunch => "cannot launch: ",
        };
        write!(f, "{consequence}{}", self.cause)
    }
}
