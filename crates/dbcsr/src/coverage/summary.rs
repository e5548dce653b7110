//! A log's shapes and what runs each, as one value for both text and JSON.

use std::collections::BTreeMap;
use std::path::Path;

use kernelseer_core::table::{self, percent};
use serde::Serialize;
use strum::VariantArray;

use super::saving::Saving;
use super::shapes::{RunBy, ShapeCoverage};
use super::verdict::Verdict;
use crate::formats::Log;
use crate::kernel::Workload;

/// Estimates are for the smallest stack that the models know, if the run's were smaller. Below this fraction of that
/// size, the two are different enough to say so.
const TINY_STACK_FRACTION: f64 = 0.5;
/// With more shapes than this, the verdict has left a terminal by the time that all is printed.
const ROWS_OF_A_SCREEN: usize = 20;

#[derive(Debug, Default, Serialize)]
struct Total {
    shapes: usize,
    flops: u128,
}

/// The verdict on some runs, their shapes by flops, and what entries would save.
#[derive(Debug, Serialize)]
pub struct Summary {
    verdict: Verdict,
    shapes: usize,
    flops: u128,
    /// One for each run.
    blocks: usize,
    /// In stacks of mixed shapes; an upper bound, and not part of `flops`.
    mixed_flops: u128,
    skipped_rows: usize,
    gpu_stack_size: Option<f64>,
    table: Option<String>,
    #[serde(rename = "by_status")]
    totals: BTreeMap<RunBy, Total>,
    #[serde(rename = "estimate")]
    saving: Option<Saving>,
    rows: Vec<ShapeCoverage>,
}

impl Summary {
    pub(super) fn new(
        verdict: Verdict,
        log: &Log,
        table: Option<&Path>,
        rows: Vec<ShapeCoverage>,
        saving: Option<Saving>,
    ) -> Self {
        let mut totals: BTreeMap<RunBy, Total> =
            RunBy::VARIANTS.iter().map(|run_by| (*run_by, Total::default())).collect();
        for row in &rows {
            let total = totals.entry(row.run_by).or_default();
            total.shapes += 1;
            total.flops = total.flops.saturating_add(row.flops);
        }
        Self {
            verdict,
            shapes: rows.len(),
            flops: log.flops(),
            blocks: log.blocks,
            mixed_flops: log.mixed_flops,
            skipped_rows: log.skipped_rows,
            gpu_stack_size: log.gpu_stack_size(),
            table: table.map(|path| path.display().to_string()),
            totals,
            saving,
            rows,
        }
    }

    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.verdict.lines();
        lines.push(String::new());
        lines.extend(self.details());
        if self.rows.len() > ROWS_OF_A_SCREEN {
            lines.push(String::new());
            lines.push(format!("{} Its reasons are at the top.", self.verdict.first_line()));
        }
        lines
    }

    /// Whether the verdict proposes anything.
    pub fn has_steps(&self) -> bool {
        self.verdict.has_steps()
    }

    fn details(&self) -> Vec<String> {
        if self.rows.is_empty() {
            let mut lines = self.flops_lines();
            lines.push("There is no shape that a table could serve.".into());
            return lines;
        }
        let mut lines = self.shape_table();
        lines.push(String::new());
        lines.extend(self.flops_lines());
        lines.extend(self.totals_table());
        lines.push(match &self.table {
            Some(table) => format!("This is what DBCSR 2.7 or later would do with {table}."),
            None => "This is what the log says. It shows predicted entries as tuned; --table tells them apart.".into(),
        });
        if let Some(saving) = self.saving.as_ref().filter(|saving| !saving.lines().is_empty()) {
            lines.push(String::new());
            lines.extend(saving.lines());
            if let Some(size) = self.tiny_stack_size().filter(|_| saving.has_times()) {
                lines.push(format!(
                    "The run's stacks held only {size:.1} products on average. Launching them takes much of their \
                     time, so expect a longer time and a smaller saving."
                ));
            }
        }
        lines
    }

    fn tiny_stack_size(&self) -> Option<f64> {
        let least_known = f64::from(*Workload::KNOWN_STACK_SIZES.start());
        self.gpu_stack_size.filter(|size| *size < TINY_STACK_FRACTION * least_known)
    }

    fn flops_lines(&self) -> Vec<String> {
        let Self { shapes, flops, blocks, mixed_flops, .. } = *self;
        let runs = if blocks == 1 { "run" } else { "runs" };
        let mut lines = vec![format!("{shapes} shapes with {flops} flops, in {blocks} {runs}.")];
        if mixed_flops > 0 {
            lines.push(format!(
                "At most {mixed_flops} further flops were in stacks of mixed shapes, which no entry serves."
            ));
        }
        lines
    }

    fn shape_table(&self) -> Vec<String> {
        let mut rows = Vec::new();
        let mut flops_so_far: u128 = 0;
        for row in &self.rows {
            flops_so_far = flops_so_far.saturating_add(row.flops);
            rows.push(vec![
                row.dimensions.to_string(),
                row.flops.to_string(),
                percent(self.fraction(row.flops)),
                percent(self.fraction(flops_so_far)),
                percent(row.gpu_fraction),
                row.run_by.to_string(),
                row.estimated_gain.map_or("-".into(), |gain| format!("{gain:.2}")),
            ]);
        }
        table::with_header(&["shape", "flops", "share", "so far", "on GPU", "kernel", "estimated gain"], rows)
    }

    fn totals_table(&self) -> Vec<String> {
        let rows = self.totals.iter().map(|(run_by, total)| {
            vec![format!("  {run_by}"), total.shapes.to_string(), percent(self.fraction(total.flops))]
        });
        table::with_header(&["  kernel", "shapes", "flops"], rows)
    }

    fn fraction(&self, flops: u128) -> f64 {
        flops as f64 / self.flops.max(1) as f64
    }
}
