//! What the loop has to know of a library's measurements.

use std::hash::Hash;
use std::time::Duration;

/// Why a configuration has no time.
#[derive(Clone, Copy, Debug)]
pub struct Failure<'a> {
    /// As the library's files spell it.
    pub kind: &'static str,
    /// What the compiler, the driver or the check said. It may be empty.
    pub detail: &'a str,
}

/// One measurement of one configuration.
pub trait Record {
    /// See [`Self::key`].
    type Key: Eq + Hash;

    /// What a measurement has in common with the copies of it in other files, and with nothing else.
    fn key(&self) -> Self::Key;

    /// `None` if the configuration ran and gave the right result.
    fn failure(&self) -> Option<Failure<'_>>;

    /// How long its run had been measuring when it arrived. A later run counts that towards its budget.
    fn elapsed(&self) -> Duration;

    /// Sets [`Self::elapsed`].
    fn set_elapsed(&mut self, elapsed: Duration);
}
