//! What a run did, as one value for both text and JSON.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kernelseer_core::Run;
use serde::Serialize;

use super::polish_summary::PolishSummary;
use crate::bench::Testbed;
use crate::install::WrittenPatch;
use crate::install::tree::place_of_table;
use crate::kernel::{Observation, Setup, Status};
use crate::merge::Merged;

/// Where a run's rows came from.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(super) enum Rows {
    Measured {
        #[serde(flatten)]
        setup: Setup,
        replay: bool,
        /// Rows in the file, failures included.
        measurements: usize,
        /// Those that this run added.
        new_measurements: usize,
        failures: BTreeMap<Status, usize>,
        seconds: f64,
        per_second: f64,
        probe_gain: Option<f64>,
        interrupted: bool,
    },
    Gathered {
        #[serde(flatten)]
        setup: Setup,
        shares: usize,
        measurements: usize,
        new_measurements: usize,
        replay: bool,
    },
    /// Of a shard that was dealt no shape.
    None { measurements: usize, new_measurements: usize },
}

impl Rows {
    /// `rows` are the run's and all earlier ones.
    pub fn measured(run: &Run<Observation>, rows: &[Observation], testbed: &Testbed, probe_gain: Option<f64>) -> Self {
        let mut failures = BTreeMap::new();
        for row in rows.iter().filter(|row| row.outcome.status != Status::Ok) {
            *failures.entry(row.outcome.status).or_default() += 1;
        }
        Self::Measured {
            setup: (*testbed.setup).clone(),
            replay: !testbed.is_live(),
            measurements: rows.len(),
            new_measurements: run.new,
            failures,
            seconds: run.elapsed.as_secs_f64(),
            per_second: run.rate,
            probe_gain,
            interrupted: run.interrupted,
        }
    }

    fn lines(&self, output: &Path) -> Vec<String> {
        let output = output.display();
        let mut lines = Vec::new();
        match self {
            Self::Measured {
                setup,
                replay,
                measurements,
                new_measurements: new,
                failures,
                seconds,
                per_second,
                probe_gain,
                interrupted,
            } => {
                lines.push(if *replay {
                    format!("Replayed {new} recorded configurations ({setup}); nothing was measured.")
                } else {
                    format!("Measured {new} configurations, {per_second:.0} a second ({setup}); {seconds:.0} s spent in all.")
                });
                let failures: String =
                    failures.iter().map(|(status, count)| format!(", {count} {}", status.name())).collect();
                lines.push(format!("{output} holds {measurements} rows{failures}."));
                if let Some(gain) = probe_gain {
                    lines.push(format!(
                        "On probe shapes kept out of training, the model's choice is {gain:.2}x the generic kernel."
                    ));
                }
                if *interrupted {
                    lines.push("Interrupted; the same command goes on from here.".into());
                }
            }
            Self::Gathered { setup, shares, measurements, new_measurements: new, replay } => {
                let kind = if *replay { "replayed rows" } else { "rows" };
                lines.push(format!("Gathered {new} new {kind} from {shares} shards ({setup})."));
                lines.push(format!("{output} holds {measurements} rows."));
            }
            Self::None { .. } => lines.push("This shard has nothing to measure.".into()),
        }
        lines
    }
}

#[derive(Debug)]
pub(super) struct WrittenModel {
    pub path: PathBuf,
    /// What it was trained on.
    pub about: String,
}

#[derive(Debug, Serialize)]
pub(super) struct WrittenTable {
    #[serde(rename = "table")]
    pub merged: Merged,
    /// `None` for a kernel list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dbcsr_file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<WrittenPatch>,
    /// `None` if there is only the patch.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// Whether it started from the present table.
    #[serde(skip)]
    pub has_merged: bool,
    /// Why no new entry is marked as autotuned, if none is.
    #[serde(skip)]
    pub why_predicted: Option<&'static str>,
}

impl WrittenTable {
    fn lines(&self) -> Vec<String> {
        let mut lines = self.merged.lines(None);
        if let Some(why) = self.why_predicted {
            lines.push(format!("All new entries are marked predicted, since {why}."));
        }
        if self.dbcsr_file.is_some() && !self.has_merged {
            lines.push("The table has none of DBCSR's own entries. To keep those, name its table with --merge.".into());
        }
        let entries = self.merged.entries;
        lines.push(match (&self.path, &self.dbcsr_file) {
            (Some(path), Some(file)) => {
                format!("Wrote {} with {entries} entries, for DBCSR's {}", path.display(), place_of_table(file))
            }
            (Some(path), None) => format!("Wrote the kernel list {} with {entries} entries.", path.display()),
            (None, _) => format!("The new table has {entries} entries."),
        });
        lines.extend(self.patch.iter().flat_map(WrittenPatch::lines));
        lines
    }
}

/// What a run measured or gathered, found and wrote.
#[derive(Debug, Serialize)]
pub struct Summary {
    #[serde(skip)]
    output: PathBuf,
    #[serde(flatten)]
    rows: Rows,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) polish: Option<PolishSummary>,
    #[serde(skip)]
    pub(super) model: Option<WrittenModel>,
    #[serde(flatten)]
    pub(super) table: Option<WrittenTable>,
}

impl Summary {
    pub(super) fn new(output: &Path, rows: Rows) -> Self {
        Self { output: output.into(), rows, polish: None, model: None, table: None }
    }

    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.rows.lines(&self.output);
        if let Some(polish) = &self.polish {
            lines = [polish.table(), lines, polish.totals()].concat();
        }
        if let Some(WrittenModel { path, about }) = &self.model {
            lines.push(format!("Wrote {}: {about}.", path.display()));
        }
        if let Some(table) = &self.table {
            lines.extend(table.lines());
        }
        lines
    }
}
