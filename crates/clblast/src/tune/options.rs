//! What `tune` is asked to do.

use std::path::PathBuf;

use kernelseer_core::Budget;

use crate::knowledge::Sources;
use crate::outputs::{Destinations, Outputs};
use crate::selection::Selection;
use crate::space::{Precision, Version};

/// What to tune, from what, and where the results go.
#[derive(Clone, Debug)]
pub struct Options {
    /// The model and the tables.
    pub sources: Sources,
    /// The tables to tune. Without precisions, only single precision is tuned, as by the library's own tuners.
    pub selection: Selection,
    /// A count is for each table, and a time for all of them together.
    pub budget: Budget,
    /// A release whose faulty rows are avoided, beside those of the installed one.
    pub version: Option<Version>,
    /// The folder of the tuner files to write, or to continue.
    pub output: PathBuf,
    /// Where the winners go.
    pub destinations: Destinations,
    /// Fixes the training, the routines' inputs and the intervals.
    pub seed: u64,
}

impl Options {
    /// The selection, with its default filled in.
    pub(super) fn tables(&self) -> Selection {
        let mut selection = self.selection.clone();
        if selection.precisions.is_empty() {
            selection.precisions.push(Precision::Single);
        }
        selection
    }

    /// The release that the outputs are for.
    pub(super) fn wanted_version(&self, outputs: &Outputs) -> Version {
        self.version.or(outputs.old_release()).unwrap_or(Version::NEWEST)
    }
}
