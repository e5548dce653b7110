//! What one rank's library has done.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use kernelseer_core::files::{Holdings, write_output};
use kernelseer_core::table::{columns, percent};
use serde::Serialize;

use crate::protocol::{Reason, Route, Tally};
use crate::recording::Recording;
use crate::supply::{Supply, shape_of};

/// Of the JSON.
const VERSION: u32 = 1;
/// How each message begins that says that the run had nothing of kernelseer.
pub const NEVER_CALLED: &str = "KERNELSEER WAS NEVER CALLED, so this run gained nothing";

#[derive(Clone, Copy, Default, Serialize)]
struct Work {
    stacks: u64,
    flops: u64,
}

impl Work {
    fn of(tallies: &[Tally], counts: impl Fn(&Tally) -> bool) -> Self {
        let add = |sum: Self, tally: &Tally| Self { stacks: sum.stacks + tally.stacks, flops: sum.flops + tally.flops };
        tallies.iter().filter(|tally| counts(tally)).fold(Self::default(), add)
    }
}

#[derive(Serialize)]
struct PassedOn {
    reason: &'static str,
    cause: &'static str,
    #[serde(flatten)]
    work: Work,
}

#[derive(Serialize)]
struct OfShape {
    shape: String,
    #[serde(flatten)]
    work: Work,
}

#[derive(Serialize)]
pub struct Summary {
    version: u32,
    rank: u32,
    gpus: Vec<String>,
    /// The GPUs that the model has learnt from, if it has no data of one of those.
    transfer_from: Option<String>,
    /// All that DBCSR has offered.
    offered: Work,
    taken: Work,
    /// The three parts of what was taken.
    specialised: Work,
    general: Work,
    mixed: Work,
    passed_on: Vec<PassedOn>,
    /// Of the uniform stacks, those with the most flops first.
    shapes: Vec<OfShape>,
    grouped_stacks: u64,
    compiled_kernels: usize,
    cached_kernels: usize,
    /// What all threads together spent in the library.
    host_seconds: f64,
    recording: Option<Recording>,
}

pub fn file_in(folder: &Path, rank: u32) -> PathBuf {
    folder.join(format!("rank-{rank}.json"))
}

fn passed_on(tallies: &[Tally]) -> Vec<PassedOn> {
    let reason_of = |tally: &Tally| if let Route::PassedOn { reason } = tally.route { Some(reason) } else { None };
    let reasons: BTreeSet<Reason> = tallies.iter().filter_map(reason_of).collect();
    let entry = |reason: Reason| PassedOn {
        reason: reason.key(),
        cause: reason.cause(),
        work: Work::of(tallies, |tally| reason_of(tally) == Some(reason)),
    };
    reasons.into_iter().map(entry).collect()
}

fn shapes(tallies: &[Tally]) -> Vec<OfShape> {
    let mut by_shape: BTreeMap<_, Vec<Tally>> = BTreeMap::new();
    for tally in tallies {
        if let Some(sides) = tally.sides {
            by_shape.entry(shape_of(sides)).or_default().push(tally.clone());
        }
    }
    let all =
        by_shape.into_iter().map(|(shape, own)| OfShape { shape: shape.to_string(), work: Work::of(&own, |_| true) });
    let mut all: Vec<OfShape> = all.collect();
    all.sort_by_key(|shape| Reverse(shape.work.flops));
    all
}

impl Summary {
    pub fn new(rank: u32, tallies: &[Tally], supplies: &[Supply], recording: Option<Recording>) -> Self {
        Self {
            version: VERSION,
            rank,
            gpus: supplies.iter().map(|supply| supply.device.name.clone()).collect(),
            transfer_from: supplies.iter().find_map(Supply::transfer_source),
            offered: Work::of(tallies, |_| true),
            taken: Work::of(tallies, |tally| matches!(tally.route, Route::Specialised | Route::General)),
            specialised: Work::of(tallies, |tally| tally.route == Route::Specialised),
            general: Work::of(tallies, |tally| tally.route == Route::General && tally.sides.is_some()),
            mixed: Work::of(tallies, |tally| tally.route == Route::General && tally.sides.is_none()),
            passed_on: passed_on(tallies),
            shapes: shapes(tallies),
            grouped_stacks: tallies.iter().map(|tally| tally.grouped).sum(),
            compiled_kernels: supplies.iter().map(|supply| supply.compiled).sum(),
            cached_kernels: supplies.iter().map(|supply| supply.cached).sum(),
            host_seconds: tallies.iter().map(|tally| tally.nanoseconds).sum::<u64>() as f64 / 1e9,
            recording,
        }
    }

    pub fn was_called(&self) -> bool {
        self.offered.stacks > 0
    }

    /// An earlier run's is kept as a backup.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self)?;
        write_output(&file_in(folder, self.rank), Holdings::unknown, |out| writeln!(out, "{json}"))
    }

    /// Of the flops that were offered. Those of unknown arguments are not known.
    fn share(&self, work: Work) -> String {
        if self.offered.flops == 0 { "-".into() } else { percent(work.flops as f64 / self.offered.flops as f64) }
    }

    pub fn lines(&self) -> Vec<String> {
        let Self { rank, offered, taken, grouped_stacks, compiled_kernels, cached_kernels, .. } = self;
        let mut lines = vec![format!(
            "kernelseer, rank {rank}: took {} of {} stacks, and {:.1} of {:.1} GFLOP.",
            taken.stacks,
            offered.stacks,
            taken.flops as f64 / 1e9,
            offered.flops as f64 / 1e9
        )];
        let own = [
            (self.specialised, "on kernels that were predicted for their shapes".into()),
            (self.general, "on the general kernel, until those were ready".into()),
            (self.mixed, "mixed, on the general kernel".into()),
        ];
        let others =
            self.passed_on.iter().map(|passed| (passed.work, format!("left to DBCSR, since {}", passed.cause)));
        let parts = own.into_iter().chain(others).filter(|(work, _)| work.stacks > 0);
        let mut rows = vec![["Stacks", "Flops", ""].map(String::from).into()];
        rows.extend(parts.map(|(work, what)| vec![work.stacks.to_string(), self.share(work), what]));
        lines.extend(columns(&rows).into_iter().map(|line| format!("  {line}")));

        if !self.gpus.is_empty() {
            lines.push(format!(
                "  {}: {grouped_stacks} stacks were grouped there. Kernels: {compiled_kernels} compiled, {cached_kernels} from the cache.",
                self.gpus.join(", ")
            ));
        }
        if let Some(source) = &self.transfer_from {
            lines.push(format!("  The model has no data of this GPU; its choices are carried over from the {source}."));
        }
        if let Some(Recording { file, stacks }) = &self.recording {
            lines.push(format!("  {} has {stacks} of the stacks.", file.display()));
        }
        if taken.stacks > 0 {
            lines.push("Next, compare CP2K's output with that of a plain run:".into());
            lines.push("  kernelseer diff PLAIN.out THIS.out".into());
        }
        lines
    }
}
