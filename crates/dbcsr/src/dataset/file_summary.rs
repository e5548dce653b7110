//! What one file held.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::kernel::Device;

/// The counts of a file. It displays as a line of a job's summary.
#[derive(Debug, Default, Serialize)]
pub struct FileSummary {
    pub(super) file: String,
    pub(super) device: String,
    pub(super) measurements: usize,
    pub(super) failures: usize,
    pub(super) winners: usize,
    /// Entries that are no evidence, since they were not measured.
    pub(super) predicted_skipped: usize,
    pub(super) shapes: usize,
}

impl FileSummary {
    /// The file, if it has autotuned entries of this GPU.
    pub(crate) fn table_of(&self, device: &Device) -> Option<&Path> {
        (self.winners > 0 && self.device == device.name).then_some(Path::new(&self.file))
    }
}

impl fmt::Display for FileSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, measurements, failures, winners, predicted_skipped, shapes, .. } = self;
        let is_table = measurements + failures == 0;
        if is_table {
            write!(
                f,
                "Read {file}: {winners} autotuned entries; {predicted_skipped} predicted ones are not learnt from"
            )
        } else {
            write!(f, "Read {file}: {measurements} measurements and {failures} failures of {shapes} shapes")
        }
    }
}
