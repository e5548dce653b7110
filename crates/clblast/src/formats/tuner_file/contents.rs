//! What is kept of a tuner file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kernelseer_core::files::{Holdings, read_whole, write_output};
use serde::{Deserialize, Serialize};

use super::document::{COMPUTE_UNITS_KEY, Document, KEPT_KEY, UNFINISHED_KEY};
use super::draft::{Draft, Members};
use super::json::as_json;
use super::screening::Screening;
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
    /// Whether a predicted row is only there to be tried, and the library's stays. No model has a use for it.
    #[serde(skip)]
    pub(crate) is_kept: bool,
}

/// The times and the rejected rows in a tuner file. Those of a replay are copies.
fn holdings(path: &Path) -> Result<Holdings> {
    let text = read_whole(path)?;
    let json = as_json(&text);
    let document = Document::parse(&json)?;
    let mut holdings = Holdings::default();
    if document.origin == Origin::Predicted {
        return Ok(holdings);
    }
    let subject = (document.slot, &document.device, document.arguments());
    document.for_each_result(|Timing { row, milliseconds }, _| {
        holdings.add((&subject, row, milliseconds.to_bits()));
        Ok(())
    })?;
    document.for_each_rejection(|row, _| {
        holdings.add((&subject, row));
        Ok(())
    })?;
    Ok(holdings)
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
            is_kept: false,
        }
    }

    /// Reads a file; `None` if none of its results can be used. What is skipped or doubtful goes to `warn`.
    pub fn parse(text: &str, warn: &mut dyn FnMut(String)) -> Result<Option<Self>> {
        Self::of(&Document::parse(&as_json(text))?, warn)
    }

    /// The same for a file that has been opened.
    pub(crate) fn of(document: &Document, warn: &mut dyn FnMut(String)) -> Result<Option<Self>> {
        let mut timings = Vec::new();
        let mut repetition = document.keys.check_repetition(&document.keys.object);
        document.for_each_result(|timing, result| {
            timings.push(timing);
            if repetition.is_ok() {
                repetition = document.keys.check_repetition(&result);
            }
            Ok(())
        })?;
        if let Err(repetition) = repetition {
            warn(format!("{repetition}; only its last value counts"));
        }
        if document.has_flag(UNFINISHED_KEY)? {
            let cause = "tune was stopped before its final, so the fastest row is checked on one size only";
            warn(format!("{cause}; run the same tune again"));
        }

        let is_predicted = document.origin == Origin::Predicted;
        let file = Self {
            slot: document.slot,
            origin: document.origin,
            arguments: document.arguments(),
            circumstances: document.circumstances(),
            device: document.device.clone(),
            timings: if is_predicted { Vec::new() } else { timings },
            best: if is_predicted { document.best_parameters()? } else { Row::new() },
            is_kept: document.has_flag(KEPT_KEY)?,
        };
        Ok(file.screened(warn))
    }

    /// Without the results that cannot be real, and with the fastest of the rest as its best. `None` if none is left.
    pub(crate) fn screened(mut self, warn: &mut dyn FnMut(String)) -> Option<Self> {
        if self.origin == Origin::Predicted {
            return Some(self);
        }
        let screening =
            Screening { slot: self.slot, device: &self.device, origin: self.origin, arguments: &self.arguments };
        let defects = screening.reported_defects(&self.timings, warn);
        let sound = self.timings.into_iter().zip(defects).filter(|(_, defect)| defect.is_none());
        self.timings = sound.map(|(timing, _)| timing).collect();
        let Some(best) = fastest(&self.timings) else {
            warn("skipped the file, which has no usable result".into());
            return None;
        };
        self.best = best.row.clone();
        Some(self)
    }

    /// How many compute units its device has, if it says.
    pub(crate) fn compute_units(&self) -> Option<&str> {
        self.circumstances.get(COMPUTE_UNITS_KEY).map(String::as_str)
    }

    /// The name under which the library's tuners would look for it.
    pub(crate) fn name(slot: Slot) -> PathBuf {
        let stage = if matches!(slot.family, Family::Xgemm | Family::XgemmDirect) { "_1" } else { "" };
        format!("clblast_{}{stage}_{}.json", slot.family, slot.precision).into()
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        write_output(path, holdings, |out| out.write_all(self.text().as_bytes()))
    }

    /// The file's text.
    pub fn text(&self) -> String {
        let Self { slot, device, origin, timings, best, .. } = self;
        let draft = Draft { slot: *slot, device, origin: *origin, best: Some(best), timings };
        let mut keys = Members::default();
        if self.is_kept {
            keys.set(KEPT_KEY, true);
        }
        draft.text(keys, timings.iter().map(|timing| draft.result(timing)).collect())
    }
}
