//! What a run did, as one value for both text and JSON.

use std::collections::BTreeMap;

use kernelseer_core::stats::geometric_mean;
use kernelseer_core::table;
use serde::Serialize;

use crate::bench::Verdict;
use crate::device::Device;
use crate::space::{Row, Slot, Version};

/// A table whose final was held.
#[derive(Debug, Serialize)]
pub(super) struct TunedTable {
    /// Of its winner, or else of a row that was rejected.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Rows in its file, the rejected ones included.
    pub measured: usize,
    /// Those that this run added.
    pub new_measurements: usize,
    pub rejected: usize,
    /// Those of earlier runs included.
    pub seconds: f64,
    /// Whether the library's own row won, or was as fast.
    pub default_kept: bool,
}

/// A table whose search was replayed.
#[derive(Debug, Serialize)]
pub(super) struct ReplayedTable {
    #[serde(flatten)]
    pub slot: Slot,
    #[serde(skip)]
    pub row: Row,
    pub parameters: BTreeMap<&'static str, u32>,
    /// Rows in its file.
    pub replayed: usize,
    /// Rows that the search could choose from.
    pub recorded: usize,
    pub recorded_milliseconds: f64,
    /// The row's speed over that of the fastest of them.
    pub fraction_of_best: f64,
}

impl ReplayedTable {
    fn cells(&self) -> Vec<String> {
        vec![
            self.slot.to_string(),
            self.replayed.to_string(),
            self.recorded.to_string(),
            format!("{:.3}", self.recorded_milliseconds),
            format!("{:.2}", self.fraction_of_best),
            self.slot.family.spell(&self.row),
        ]
    }
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Tables {
    Live {
        clblast_version: Option<Version>,
        speedup: Option<f64>,
        rows: Vec<TunedTable>,
        /// Those that a budget in time did not reach.
        out_of_time: Vec<Slot>,
    },
    Replayed {
        /// The geometric mean over the tables.
        fraction_of_best: Option<f64>,
        rows: Vec<ReplayedTable>,
    },
}

/// The tables that a run finished.
#[derive(Debug, Serialize)]
pub struct Summary {
    device: Device,
    replay: bool,
    interrupted: bool,
    #[serde(flatten)]
    tables: Tables,
}

fn verdicts(tables: &[TunedTable]) -> Vec<Verdict> {
    tables.iter().map(|table| table.verdict.clone()).collect()
}

impl Summary {
    pub(super) fn live(
        device: Device,
        clblast_version: Option<Version>,
        rows: Vec<TunedTable>,
        out_of_time: Vec<Slot>,
        interrupted: bool,
    ) -> Self {
        let speedup = Verdict::mean_speedup(&verdicts(&rows));
        Self {
            device,
            replay: false,
            interrupted,
            tables: Tables::Live { clblast_version, speedup, rows, out_of_time },
        }
    }

    pub(super) fn replayed(device: Device, rows: Vec<ReplayedTable>, interrupted: bool) -> Self {
        let fractions: Vec<f64> = rows.iter().map(|table| table.fraction_of_best).collect();
        let tables = Tables::Replayed { fraction_of_best: geometric_mean(&fractions), rows };
        Self { device, replay: true, interrupted, tables }
    }

    /// Whether a correct row was found for every table that was finished.
    pub fn passed(&self) -> bool {
        match &self.tables {
            Tables::Live { rows, .. } => rows.iter().all(|table| table.verdict.correct),
            Tables::Replayed { .. } => true,
        }
    }

    /// Whether any row has beaten the library's own on the device.
    pub fn has_winners(&self) -> bool {
        let has_won = |table: &TunedTable| table.verdict.correct && !table.default_kept;
        matches!(&self.tables, Tables::Live { rows, .. } if rows.iter().any(has_won))
    }

    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        match &self.tables {
            Tables::Live { rows, out_of_time, .. } => {
                if !rows.is_empty() {
                    lines.extend(Verdict::lines(&verdicts(rows), "default"));
                }
                let kept: Vec<Slot> = rows.iter().filter(|row| row.default_kept).map(|row| row.verdict.slot).collect();
                if !kept.is_empty() {
                    lines.push(format!("No row beat the library's own in {}, so that stays.", Slot::list(&kept)));
                }
                if !out_of_time.is_empty() {
                    let names = Slot::list(out_of_time);
                    lines.push(format!("No time was left for {names}; a larger --budget goes on from here."));
                }
            }
            Tables::Replayed { fraction_of_best, rows } => {
                if let Some(fraction) = fraction_of_best {
                    let header = ["table", "replayed", "of", "recorded ms", "of best", "row"];
                    lines.extend(table::with_header(&header, rows.iter().map(ReplayedTable::cells)));
                    lines.push(format!("The rows have {fraction:.2} of the best recorded speed (geometric mean)."));
                }
                lines.push(format!("Replayed recorded timings of {}; nothing was measured.", self.device));
            }
        }
        if self.interrupted {
            lines.push("Interrupted; the same command goes on from here.".into());
        }
        lines
    }
}
