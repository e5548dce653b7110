//! What is kept of a tuner file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::draft::Draft;
use super::timing::{Timing, fastest};
use crate::device::Device;
use crate::formats::Origin;
use crate::space::{Family, Row, Slot};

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
    pub(crate) timings: Vec<Timing>,
    /// The fastest row, or the predicted one.
    pub(crate) best: Row,
}

impl TunerFile {
    /// A row with the timings that found it, or with none if it is predicted.
    pub fn new(slot: Slot, device: &Device, best: Row, timings: Vec<Timing>) -> Self {
        Self {
            slot,
            device: device.clone(),
            origin: if timings.is_empty() { Origin::Predicted } else { Origin::Measured },
            arguments: BTreeMap::new(),
            circumstances: BTreeMap::new(),
            timings,
            best,
        }
    }

    /// Reads a file; `None` if none of its results can be used. What is skipped or doubtful goes to `warn`.
    pub fn parse(json: &str, warn: &mut dyn FnMut(String)) -> Result<Option<Self>> {
        let document = Document::parse(json)?;
        let mut timings = document.timings()?;
        let results = document.results()?.len();
        let skipped = results - timings.len();
        if skipped > 0 {
            warn(format!("skipped {skipped} of {results} results with a time of zero or less"));
        }
        if document.is_unfinished() {
            let cause = "tune was stopped before its final, so the fastest row is checked on one size only";
            warn(format!("{cause}; run the same tune again"));
        }
        let best = if document.origin == Origin::Predicted {
            timings.clear();
            document.best_parameters()?
        } else if let Some(timing) = fastest(&timings) {
            timing.row.clone()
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
            timings,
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
        let Self { slot, device, origin, timings, best, .. } = self;
        Draft { slot: *slot, device, origin: *origin, best: Some(best), timings }.text(())
    }
}
