//! A log's shapes and what runs each, as one value for both text and JSON.

use std::collections::BTreeMap;
use std::path::Path;

use kernelseer_dbcsr::formats::{Dimensions, Log, Table, Usage};
use kernelseer_dbcsr::kernel::{Config, Workload, fallback};
use serde::Serialize;

use super::saving::Saving;
use crate::cli::console;
use crate::cli::dbcsr::request::percent;

/// What runs a shape.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Tuned,
    Predicted,
    Generic,
    Cpu,
    TooLarge,
}

impl Status {
    const ALL: [Self; 5] = [Self::Tuned, Self::Predicted, Self::Generic, Self::Cpu, Self::TooLarge];

    fn name(self) -> &'static str {
        ["tuned", "predicted", "generic", "on the CPU", "too large"][self as usize]
    }
}

#[derive(Serialize)]
pub struct Row {
    pub shape: Dimensions,
    pub flops: u128,
    pub status: Status,
    /// The part of its flops that the GPU did in the log.
    gpu_share: f64,
    /// The kernel that a predicted entry would take the place of, where that is known.
    #[serde(skip)]
    pub present: Option<Config>,
    /// The speed of a predicted entry over that kernel's.
    pub estimated_gain: Option<f64>,
}

impl Row {
    /// The log's shapes by falling flops: as DBCSR would run them with the table, or else as it did.
    pub fn all(log: &Log, table: Option<&Table>) -> Vec<Self> {
        let entries = table.map(Table::by_shape);
        let classify = |dimensions: Dimensions, usage: &Usage| {
            let Some(shape) = dimensions.shape() else { return (Status::TooLarge, None) };
            let generic = fallback(shape);
            match entries.as_ref().map(|entries| entries.get(&shape)) {
                Some(Some(entry)) => (entry.perf.map_or(Status::Predicted, |_| Status::Tuned), Some(entry.config)),
                Some(None) => (generic.map_or(Status::Cpu, |_| Status::Generic), generic),
                None if usage.generic => (Status::Generic, generic),
                // A busy GPU leaves some stacks to the CPU, so any share shows that there was a kernel.
                None if usage.gpu_share() > 0.0 => (Status::Tuned, None),
                None => (Status::Cpu, generic),
            }
        };
        let row = |(shape, usage): (Dimensions, &Usage)| {
            let (status, present) = classify(shape, usage);
            Self { shape, flops: usage.flops, status, gpu_share: usage.gpu_share(), present, estimated_gain: None }
        };
        log.heaviest_first().into_iter().map(row).collect()
    }
}

#[derive(Default, Serialize)]
struct Total {
    shapes: usize,
    flops: u128,
}

#[derive(Serialize)]
pub struct Report {
    shapes: usize,
    flops: u128,
    blocks: usize,
    /// In stacks of mixed shapes; not part of `flops`.
    mixed_flops: u128,
    skipped_rows: usize,
    gpu_stack_size: Option<f64>,
    table: Option<String>,
    by_status: BTreeMap<Status, Total>,
    estimate: Option<Saving>,
    rows: Vec<Row>,
}

impl Report {
    pub fn new(log: &Log, table: Option<&Path>, rows: Vec<Row>, estimate: Option<Saving>) -> Self {
        let total = |status| {
            let add =
                |sum: Total, row: &Row| Total { shapes: sum.shapes + 1, flops: sum.flops.saturating_add(row.flops) };
            (status, rows.iter().filter(|row| row.status == status).fold(Total::default(), add))
        };
        Self {
            shapes: rows.len(),
            flops: log.flops(),
            blocks: log.blocks,
            mixed_flops: log.mixed_flops,
            skipped_rows: log.skipped_rows,
            gpu_stack_size: log.gpu_stack_size(),
            table: table.map(|path| path.display().to_string()),
            by_status: Status::ALL.map(total).into(),
            estimate,
            rows,
        }
    }

    fn share(&self, flops: u128) -> String {
        percent(flops as f64 / self.flops.max(1) as f64)
    }

    pub fn lines(&self) -> Vec<String> {
        let Self { shapes, flops, blocks, mixed_flops, .. } = *self;
        let runs = if blocks == 1 { "1 run".into() } else { format!("{blocks} runs") };
        let mut lines = vec![format!("{shapes} shapes with {flops} flops, in {runs}.")];
        if mixed_flops > 0 {
            lines.push(format!(
                "A further {mixed_flops} flops were in stacks of mixed shapes, which no GPU kernel takes."
            ));
        }
        if self.rows.is_empty() {
            lines.push("There is no shape that a table could serve.".into());
            return lines;
        }
        lines.splice(0..0, self.shape_table().into_iter().chain([String::new()]));
        let cells = |(status, total): (&Status, &Total)| {
            vec![format!("  {}", status.name()), total.shapes.to_string(), format!("{:>6}", self.share(total.flops))]
        };
        let header = ["  kernel", "shapes", " flops"].map(String::from).to_vec();
        lines.extend(console::columns(&Vec::from_iter([header].into_iter().chain(self.by_status.iter().map(cells)))));
        lines.push(match &self.table {
            Some(table) => format!("This is what DBCSR 2.7 or later would do with {table}."),
            None => "This is what the log says. It shows predicted entries as tuned; --table tells them apart.".into(),
        });
        lines.extend(self.estimate.iter().flat_map(Saving::lines));
        let least = f64::from(*Workload::KNOWN_STACK_SIZES.start());
        if let Some(size) = self.gpu_stack_size.filter(|size| *size < least / 2.0 && self.estimate.is_some()) {
            lines.push(format!(
                "The run's stacks held only {size:.1} products on average. Launching them takes much of their time, \
                 so expect a longer time and a smaller saving."
            ));
        }
        lines
    }

    fn shape_table(&self) -> Vec<String> {
        let header = ["shape", "flops", " share", "so far", "on GPU", "kernel", "estimated gain"];
        let (mut rows, mut so_far) = (vec![header.map(String::from).to_vec()], 0u128);
        for row in &self.rows {
            so_far = so_far.saturating_add(row.flops);
            let shares = [self.share(row.flops), self.share(so_far), percent(row.gpu_share)];
            let mut cells = vec![row.shape.to_string(), row.flops.to_string()];
            cells.extend(shares.map(|share| format!("{share:>6}")));
            cells
                .extend([row.status.name().into(), row.estimated_gain.map_or("-".into(), |gain| format!("{gain:.2}"))]);
            rows.push(cells);
        }
        console::columns(&rows)
    }
}
