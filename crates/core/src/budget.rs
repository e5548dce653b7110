//! The limit of a search.

use std::time::Duration;

/// How much to measure, counting what an earlier run left in the same file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// For so long.
    Time(Duration),
    /// So many configurations, failures included.
    Measurements(usize),
}
