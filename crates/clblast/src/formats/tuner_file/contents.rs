//! What is kept of a tuner file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::draft::Draft;
use crate::{Device, Family, Origin, Row, Slot};

/// Rows and their times in milliseconds.
pub type Trials = Vec<(Row, f64)>;

/// The fastest of some trials; on a tie the first, as in the library's script.
pub(crate) fn fastest(trials: &[(Row, f64)]) -> Option<&(Row, f64)> {
    trials.iter().min_by(|a, b| a.1.total_cmp(&b.1))
}

/// One tuner file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TunerFile {
    pub(crate) slot: Slot,
    pub(crate) device: Device,
    pub(crate) origin: Origin,
    /// The problem that was timed, with each scalar in one spelling.
    pub(crate) arguments: BTreeMap<String, String>,
    /// The driver, the clock and the like.
    pub(crate) circumstances: BTreeMap<String, String>,
    /// The two kernels of `xdot` are timed apart, each with 0 for the other's parameter.
    pub(crate) trials: Trials,
    /// The fastest row, or the predicted one.
    pub(crate) best: Row,
}

impl TunerFile {
    /// A row with the timings that found it, or with none if it is predicted.
    pub fn new(slot: Slot, device: &Device, best: Row, trials: Trials) -> Self {
        Self {
            slot,
            device: device.clone(),
            origin: if trials.is_empty() { Origin::Predicted } else { Origin::Measured },
            arguments: BTreeMap::new(),
            circumstances: BTreeMap::new(),
            trials,
            best,
        }
    }

    /// Reads a file; `None` if none of its results can be used. What is skipped goes to `warn`.
    pub fn parse(json: &str, warn: &mut dyn FnMut(String)) -> Result<Option<Self>> {
        let document = Document::parse(json)?;
        let mut trials = document.timings()?;
        let results = document.results()?.len();
        let skipped = results - trials.len();
        if skipped > 0 {
            warn(format!("skipped {skipped} of {results} results with a time of zero or less"));
        }
        let best = if document.origin == Origin::Predicted {
            trials.clear();
            document.best_parameters()?
        } else if let Some(timing) = fastest(&trials) {
            timing.0.clone()
        } else {
            warn("skipped the file, which has no usable result".into());
            return Ok(None);
        };
        Ok(Some(Self {
            slot: document.slot,
            origin: document.origin,
            arguments: document.arguments(),
            circumstances: document.circumstances(),
            device: document.device,
            trials,
            best,
        }))
    }

    /// The name under which the library's tuners would look for it.
    pub(crate) fn name(slot: Slot) -> PathBuf {
        let stage = if matches!(slot.family, Family::Xgemm | Family::XgemmDirect) { "_1" } else { "" };
        format!("clblast_{}{stage}_{}.json", slot.family, slot.precision).into()
    }

    /// The file's text.
    pub fn text(&self) -> String {
        let Self { slot, device, origin, trials, best, .. } = self;
        Draft { slot: *slot, device, origin: *origin, best: Some(best), timings: trials }.text(())
    }
}
