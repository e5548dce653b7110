//! `kernelseer diff`

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_core::stats::geometric_mean;
use kernelseer_dbcsr::formats::{Entry, Table};
use kernelseer_dbcsr::gpu::ModelOnGpu;
use kernelseer_dbcsr::kernel::{Shape, fallback};
use kernelseer_dbcsr::model::Estimator;
use kernelseer_dbcsr::validate::{Duel, Weighted};
use rayon::prelude::*;
use serde::Serialize;

use crate::cli::console;
use crate::cli::dbcsr::coverage::warn_if_illegal;
use crate::cli::dbcsr::devices::ModelFlags;
use crate::cli::dbcsr::request::{ShapeFlags, WorkloadFlags};
use crate::cli::flags::Common;

/// How many entries each list of the text names. The JSON has all.
const LISTED: usize = 10;
/// An estimated loss smaller than this is within the model's error.
const SLOWER: f64 = 0.98;

#[derive(Args)]
#[command(after_help = "Without --shapes, all entries are compared. With a log, the effect is also weighted by flops.")]
pub struct Flags {
    /// The DBCSR table before the change
    old: PathBuf,
    /// The table after it
    new: PathBuf,
    #[command(flatten)]
    shapes: ShapeFlags,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    workload: WorkloadFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Added,
    Changed,
    Lost,
    /// The same kernel with another `source` or `perf`.
    Relabelled,
}

#[derive(Serialize)]
struct Change {
    shape: String,
    change: Kind,
    old: Option<String>,
    new: Option<String>,
    was_autotuned: bool,
    /// The new speed over the old. Without an entry the generic kernel counts, and the CPU has no estimate.
    estimated_gain: Option<f64>,
}

#[derive(Serialize)]
struct Report {
    device: String,
    workload: String,
    added: usize,
    changed: usize,
    lost: usize,
    relabelled: usize,
    unchanged: usize,
    /// Autotuned entries that were changed or lost.
    autotuned_dropped: usize,
    /// Rules that the new table's entries break.
    problems: usize,
    /// The geometric mean for each kind of change.
    estimated_gain: BTreeMap<Kind, f64>,
    estimated_slower: usize,
    /// Over all of a log's shapes, changed or not.
    by_flops: Option<Weighted>,
    changes: Vec<Change>,
}

fn kind_of(old: Option<&Entry>, new: Option<&Entry>) -> Option<Kind> {
    match (old, new) {
        (None, Some(_)) => Some(Kind::Added),
        (Some(_), None) => Some(Kind::Lost),
        (Some(old), Some(new)) if old.config != new.config => Some(Kind::Changed),
        (Some(old), Some(new)) if old.perf != new.perf => Some(Kind::Relabelled),
        _ => None,
    }
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let tables = [Table::read(&flags.old)?, Table::read(&flags.new)?];
    let request = flags.shapes.request()?;
    let blend = request.blend(&flags.workload)?;
    let ModelOnGpu { model, device } = flags.model.options().choose(None, &[&flags.new, &flags.old])?;
    let estimator = Estimator { model: &model, device: &device.limits };

    let entries = tables.each_ref().map(Table::by_shape);
    let pair = |shape: &Shape| entries.each_ref().map(|entries| entries.get(shape).copied());
    let duel = |shape: &Shape| {
        let [old, new] = pair(shape).map(|entry| entry.map(|entry| entry.config).or(fallback(*shape)));
        Duel::estimated(estimator, *shape, old?, new?, &blend)
    };
    let change = |shape: &Shape| {
        let [old, new] = pair(shape);
        let (change, text) = (kind_of(old, new)?, |entry: &Entry| entry.config.to_string());
        Some(Change {
            shape: shape.to_string(),
            change,
            old: old.map(text),
            new: new.map(text),
            was_autotuned: old.is_some_and(|old| old.perf.is_some()),
            estimated_gain: duel(shape).map(|duel| duel.gain()),
        })
    };
    let mut shapes = BTreeSet::from_iter(entries.iter().flat_map(|entries| entries.keys().copied()));
    shapes.retain(|shape| request.named.as_ref().is_none_or(|named| named.binary_search(shape).is_ok()));
    let changes: Vec<Change> = shapes.par_iter().filter_map(change).collect();

    let of = |kind| changes.iter().filter(move |change| change.change == kind);
    let mean = |kind| Some((kind, geometric_mean(&Vec::from_iter(of(kind).filter_map(|c| c.estimated_gain)))?));
    let report = Report {
        device: device.name.clone(),
        workload: blend.to_string(),
        added: of(Kind::Added).count(),
        changed: of(Kind::Changed).count(),
        lost: of(Kind::Lost).count(),
        relabelled: of(Kind::Relabelled).count(),
        unchanged: shapes.len() - changes.len(),
        autotuned_dropped: of(Kind::Changed).chain(of(Kind::Lost)).filter(|change| change.was_autotuned).count(),
        problems: warn_if_illegal(&flags.new, &tables[1], &device),
        estimated_gain: [Kind::Added, Kind::Changed, Kind::Lost].into_iter().filter_map(mean).collect(),
        estimated_slower: changes.iter().filter(|change| change.is_slower()).count(),
        by_flops: request.estimated_gain(&request.kernels_in(&tables[0]), &tables[1], estimator, &blend),
        changes,
    };
    console::summary(common.json, &report, || report.lines())
}

impl Change {
    fn is_slower(&self) -> bool {
        self.estimated_gain.is_some_and(|gain| gain < SLOWER)
    }

    fn cells(&self) -> Vec<String> {
        let kernel = |entry: &Option<String>| entry.clone().unwrap_or("no entry".into());
        let gain = self.estimated_gain.map_or("-".into(), |gain| format!("{gain:.3}"));
        vec![format!("  {}", self.shape), gain, kernel(&self.old), "->".into(), kernel(&self.new)]
    }
}

impl Report {
    fn lines(&self) -> Vec<String> {
        let Self { device, workload, added, changed, lost, relabelled, unchanged, autotuned_dropped, .. } = self;
        let mut lines = vec![format!("{added} added, {changed} changed, {lost} lost, {unchanged} unchanged.")];
        if *relabelled > 0 {
            lines.push(format!("{relabelled} more keep their kernel, with another source or perf."));
        }
        if *autotuned_dropped > 0 {
            lines.push(format!("{autotuned_dropped} of the changed and lost entries were autotuned."));
        }
        if self.problems > 0 {
            lines.push("The new table has illegal entries; `kernelseer check` lists them.".into());
        }
        if !self.estimated_gain.is_empty() {
            lines.push(format!("Estimated speed, new over old, on the {device} and {workload}. Nothing was measured."));
            let names = ["added, over the generic kernel", "changed", "lost, now the generic kernel"];
            let line =
                |(kind, gain): (&Kind, &f64)| format!("  {}: {gain:.3}x (geometric mean)", names[*kind as usize]);
            lines.extend(self.estimated_gain.iter().map(line));
            lines.extend(self.by_flops.iter().map(|weighted| format!("  the log's shapes: {weighted}")));
        }
        let unknown = self.changes.iter().filter(|change| change.estimated_gain.is_none()).count();
        if unknown > 0 {
            lines.push(format!("{unknown} changes have no estimate, as one side runs on the CPU or cannot launch."));
        }
        lines.extend(self.list("Lost", |change| change.change == Kind::Lost));
        lines.extend(self.list("Estimated to be slower", |change| change.change != Kind::Lost && change.is_slower()));
        lines
    }

    /// The worst few of some changes, under a title.
    fn list(&self, title: &str, wanted: impl Fn(&&Change) -> bool) -> Vec<String> {
        let mut changes = Vec::from_iter(self.changes.iter().filter(wanted));
        changes.sort_by(|a, b| a.estimated_gain.unwrap_or(0.0).total_cmp(&b.estimated_gain.unwrap_or(0.0)));
        let rows = Vec::from_iter(changes.iter().take(LISTED).map(|change| change.cells()));
        let cut =
            if changes.len() > LISTED { format!(" (the worst {LISTED} of {})", changes.len()) } else { String::new() };
        (!rows.is_empty()).then(|| format!("{title}{cut}:")).into_iter().chain(console::columns(&rows)).collect()
    }
}
