//! One result of a tuner.

use serde::{Deserialize, Serialize};

use crate::space::Row;

/// A row and its time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The row.
    pub row: Row,
    /// Its fastest call.
    pub milliseconds: f64,
}

/// On a tie the first, as in the library's script.
pub(crate) fn fastest(timings: &[Timing]) -> Option<&Timing> {
    timings.iter().min_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds))
}
