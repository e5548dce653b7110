//! How two CP2K runs differ in time, and in where their products ran.

use std::path::Path;

use kernelseer_core::table::{self, percent};
use serde::Serialize;
use strum::VariantArray;

use crate::coverage::placement::{Place, Placement};
use crate::coverage::wording::{bounded, duration};
use crate::formats::{Log, Seconds, Settings, Timing};

/// Rounding moves a few blocks across the filter's threshold, so even runs of one input differ a little in their work.
const SAME_WORK_WITHIN: f64 = 0.01;

/// One file's runs.
#[derive(Debug, Serialize)]
struct Side {
    log: String,
    runs: usize,
    /// Those of the heaviest run.
    settings: Settings,
    timing: Option<Timing>,
    /// Of its shapes.
    flops: u128,
    /// An upper bound, and not part of `flops`.
    mixed_flops: u128,
    #[serde(flatten)]
    placement: Placement,
}

impl Side {
    fn new(path: &Path, log: &Log) -> Self {
        Self {
            log: path.display().to_string(),
            runs: log.blocks,
            settings: log.runs.settings,
            // The time of some runs is not that of the file's work.
            timing: log.runs.timing.filter(|timing| timing.runs == log.blocks),
            flops: log.flops(),
            mixed_flops: log.mixed_flops,
            placement: Placement::of(log),
        }
    }

    fn multiplication_seconds(&self) -> Option<f64> {
        self.timing?.multiplication.exact()
    }

    fn other_seconds(&self) -> Option<f64> {
        Some(self.timing?.wall_seconds - self.multiplication_seconds()?)
    }

    /// Whether it has more products, or more flops even than the other's upper bound.
    fn has_more_work_than(&self, other: &Self) -> bool {
        let exceeds = |own: u128, others: u128| own as f64 > others as f64 * (1.0 + SAME_WORK_WITHIN);
        exceeds(self.placement.products, other.placement.products)
            || exceeds(self.flops, other.flops.saturating_add(other.mixed_flops))
    }

    fn flops_text(&self) -> String {
        match self.mixed_flops {
            0 => format!("{:.3e}", self.flops as f64),
            mixed => format!("at most {:.3e}", self.flops.saturating_add(mixed) as f64),
        }
    }
}

/// The old run's time over the new one's, where both reports have it.
#[derive(Debug, Serialize)]
struct Speedups {
    wall: Option<f64>,
    multiplication: Option<f64>,
    /// Of all but the multiplication.
    rest: Option<f64>,
}

/// How a run has changed.
#[derive(Debug, Serialize)]
pub struct RunSummary {
    old: Side,
    new: Side,
    speedup: Speedups,
    same_work: bool,
    /// Why the times may not be comparable.
    pub(super) warnings: Vec<String>,
}

impl RunSummary {
    pub(super) fn new(old_path: &Path, old: &Log, new_path: &Path, new: &Log) -> Self {
        let old = Side::new(old_path, old);
        let new = Side::new(new_path, new);
        let ratio = |seconds: fn(&Side) -> Option<f64>| {
            let positive = |side| seconds(side).filter(|seconds| *seconds > 0.0);
            Some(positive(&old)? / positive(&new)?)
        };
        let speedup = Speedups {
            wall: ratio(|side| Some(side.timing?.wall_seconds)),
            multiplication: ratio(Side::multiplication_seconds),
            rest: ratio(Side::other_seconds),
        };
        let same_work = !old.has_more_work_than(&new) && !new.has_more_work_than(&old);
        let warnings = warnings(&old, &new, same_work);
        Self { old, new, speedup, same_work, warnings }
    }

    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let rows = [self.time_rows(), self.work_rows(), self.setting_rows()].concat();
        let mut lines = vec![self.first_line(), String::new()];
        lines.extend(table::with_header(&["", "old", "new", "old/new"], rows));
        if self.speedup.rest.is_some() {
            lines.push(String::new());
            lines.push("No table changes the rest of the run, so a change there is noise or has another cause.".into());
        }
        lines
    }

    fn first_line(&self) -> String {
        let Some(speedup) = self.speedup.wall else {
            return "Without both timing reports, only the products are compared.".into();
        };
        let caveat = if self.warnings.is_empty() { "" } else { ", but the two are not alike" };
        format!("{} ran {speedup:.2}x as fast as {} in wall time{caveat}.", self.new.log, self.old.log)
    }

    /// `None` if neither side has a cell.
    fn row(&self, name: &str, cell: impl Fn(&Side) -> Option<String>, ratio: Option<f64>) -> Option<Vec<String>> {
        let cells = [cell(&self.old), cell(&self.new)];
        if cells == [None, None] {
            return None;
        }
        let [old, new] = cells.map(|cell| cell.unwrap_or("-".into()));
        Some(vec![name.into(), old, new, ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default()])
    }

    /// A part of the multiplication, if either report lists it.
    fn part_row(&self, name: &str, part: fn(Timing) -> Seconds) -> Option<Vec<String>> {
        let is_listed = |side: &Side| side.timing.is_some_and(|timing| part(timing).at_least > 0.0);
        let row = self.row(name, |side| side.timing.map(part).map(bounded), None);
        row.filter(|_| is_listed(&self.old) || is_listed(&self.new))
    }

    fn time_rows(&self) -> Vec<Vec<String>> {
        let Speedups { wall, multiplication, rest } = self.speedup;
        let rows = [
            self.row("wall time", |side| Some(duration(side.timing?.wall_seconds)), wall),
            self.row("  multiplication", |side| Some(bounded(side.timing?.multiplication)), multiplication),
            self.part_row("    filling stacks, CPU products", |timing| timing.host),
            self.part_row("    sorting stacks", |timing| timing.sorting),
            self.part_row("    compiling kernels", |timing| timing.compiling),
            self.row("  the rest", |side| side.other_seconds().map(duration), rest),
        ];
        rows.into_iter().flatten().collect()
    }

    fn work_rows(&self) -> Vec<Vec<String>> {
        let mut rows = vec![
            self.row("flops", |side| Some(side.flops_text()), None),
            self.row("products", |side| Some(side.placement.products.to_string()), None),
        ];
        for &place in Place::VARIANTS {
            if self.old.placement.fraction(place) + self.new.placement.fraction(place) > 0.0 {
                rows.push(self.row(&format!("  {place}"), |side| Some(percent(side.placement.fraction(place))), None));
            }
        }
        rows.into_iter().flatten().collect()
    }

    fn setting_rows(&self) -> Vec<Vec<String>> {
        let count = |name, count: fn(Settings) -> Option<u32>| {
            self.row(name, |side| count(side.settings).map(|count| count.to_string()), None)
        };
        let sorts = |side: &Side| side.settings.sorts_stacks.map(|sorts| if sorts { "on" } else { "off" }.into());
        let rows = [
            count("ranks", |settings| settings.ranks),
            count("threads a rank", |settings| settings.threads),
            count("GPUs a node", |settings| settings.gpus_per_node),
            count("N_SIZE_MNK_STACKS", |settings| settings.sizes_with_stacks),
            self.row("sorting", sorts, None),
        ];
        rows.into_iter().flatten().collect()
    }
}

fn warnings(old: &Side, new: &Side, same_work: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    if old.settings.densified != new.settings.densified {
        warnings.push("only one run merged blocks (densification), so their products cannot be compared".into());
    } else if !same_work {
        warnings.push(format!(
            "the runs did not do the same work: {} products with {} flops, then {} with {}",
            old.placement.products,
            old.flops_text(),
            new.placement.products,
            new.flops_text()
        ));
    }
    let counts = [
        ("number of runs", u32::try_from(old.runs).ok(), u32::try_from(new.runs).ok()),
        ("ranks", old.settings.ranks, new.settings.ranks),
        ("threads", old.settings.threads, new.settings.threads),
        ("GPUs a node", old.settings.gpus_per_node, new.settings.gpus_per_node),
    ];
    for (name, old, new) in counts {
        if let Some((old, new)) = old.zip(new).filter(|(old, new)| old != new) {
            warnings.push(format!("the logs differ in their {name}: {old}, then {new}"));
        }
    }
    if old.settings.has_gpu.zip(new.settings.has_gpu).is_some_and(|(old, new)| old != new) {
        warnings.push("only one run had a GPU".into());
    }
    for side in [old, new].into_iter().filter(|side| side.timing.is_none()) {
        warnings.push(format!("{}: a run in it has no timing report with the whole run's time", side.log));
    }
    warnings
}
