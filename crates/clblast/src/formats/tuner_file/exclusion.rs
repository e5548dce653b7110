//! What `tune` has recorded against rows. It holds for their device, whatever another file says of them.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::document::{DEFAULT_KEPT_KEY, Document, UNFINISHED_KEY};
use super::timing::Timing;
use crate::device::Device;
use crate::space::{Row, Slot};

/// Why a row is not written, from the reason that is most easily overruled to that which never is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    #[strum(serialize = "tune could not run it")]
    Failed,
    #[strum(serialize = "tune was stopped before its final; run the same tune again")]
    Unfinished,
    #[strum(serialize = "tune found the library's own row faster, or as fast")]
    Slower,
    #[strum(serialize = "tune found its output wrong")]
    Wrong,
}

impl Cause {
    /// Whether the row itself is at fault, so that it is no candidate and its times mean nothing.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Failed | Self::Wrong)
    }
}

/// Rows that a device must not be given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Exclusion {
    pub slot: Slot,
    pub device: Device,
    pub cause: Cause,
    pub rows: Vec<Row>,
}

impl Exclusion {
    /// Those of a file with these timings. If its fastest row has not won a final, none of its rows has.
    pub fn all(document: &Document, timings: &[Timing]) -> Result<Vec<Self>> {
        let mut wrong = Vec::new();
        let mut failed = Vec::new();
        document.for_each_rejection(|row, rejection| {
            let is_wrong = rejection.text("kind").is_some_and(|kind| kind == "wrong");
            if is_wrong { &mut wrong } else { &mut failed }.push(row);
            Ok(())
        })?;
        let mut lists = vec![(Cause::Wrong, wrong), (Cause::Failed, failed)];
        for (key, cause) in [(UNFINISHED_KEY, Cause::Unfinished), (DEFAULT_KEPT_KEY, Cause::Slower)] {
            if document.has_flag(key)? {
                lists.push((cause, timings.iter().map(|timing| timing.row.clone()).collect()));
            }
        }
        lists.retain(|(_, rows)| !rows.is_empty());
        let exclusion = |(cause, rows)| Self { slot: document.slot, device: document.device.clone(), cause, rows };
        Ok(lists.into_iter().map(exclusion).collect())
    }
}
