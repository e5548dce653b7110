//! What `tune` is asked to do.

use std::path::PathBuf;

use kernelseer_core::Budget;

use crate::formats::TunerFile;
use crate::gate::Planned;
use crate::knowledge::{Knowledge, Sources};
use crate::outputs::Destinations;
use crate::selection::Selection;
use crate::space::{Slot, Version, Workload};

/// What to tune, from what, and where the results go.
#[derive(Clone, Debug)]
pub struct Options {
    /// The model and the tables, if there are any.
    pub sources: Sources,
    /// The tables to tune. Without precisions, only single precision is tuned, as by the library's own tuners.
    pub selection: Selection,
    /// A count is for each table, and a time for all of them together. Without one, each family has its usual count.
    pub budget: Option<Budget>,
    /// The user's calls of GEMM.
    pub workload: Workload,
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
    /// The release that the outputs are for.
    pub(super) fn wanted_version(&self, knowledge: &Knowledge) -> Version {
        self.version.unwrap_or_else(|| knowledge.tables.release())
    }

    /// The tuner files of these tables.
    pub(super) fn journals(&self, slots: &[Slot]) -> impl Iterator<Item = Planned> {
        slots.iter().map(|&slot| Planned::journal(&self.output, &TunerFile::name(slot)))
    }
}
