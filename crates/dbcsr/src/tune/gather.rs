//! A run in shares: where one of them goes on from, and gathering all into one file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::{Budget, Shard};
use kernelseer_dbcsr::bench::Bench;
use kernelseer_dbcsr::formats::Journal;
use kernelseer_dbcsr::kernel::{Observation, Setup, Shape};
use kernelseer_dbcsr::origin;
use kernelseer_dbcsr::tune::{History, Seen, Share};
use serde_json::json;

use super::Flags;
use super::ending::Ending;
use super::plan::Plan;

pub fn deal(plan: &Plan, shapes: &[Shape], shard: Shard) -> Share {
    Share::deal(shapes, plan.flops.as_ref(), shard.count()).swap_remove(shard.index())
}

/// Rows are pooled only if they are of one setup, and all live or all replayed.
struct Pool {
    setup: Setup,
    replay: bool,
    /// Who had this setup first.
    source: String,
}

impl Pool {
    fn of(row: &Observation, path: &Path) -> Self {
        Self { setup: (*row.setup).clone(), replay: row.has_origin(origin::REPLAY), source: path.display().to_string() }
    }

    fn admit(&mut self, rows: &[Observation], path: &Path) -> Result<()> {
        let (name, source) = (path.display(), &self.source);
        for row in rows {
            ensure!(
                self.setup.absorb(&row.setup),
                "{name}: it has {}, but {source} has {}; all shares must run the same kernels on one kind of GPU",
                row.setup,
                self.setup
            );
            ensure!(
                row.has_origin(origin::REPLAY) == self.replay,
                "{name} and {source}: replayed and live measurements cannot be joined"
            );
        }
        Ok(())
    }
}

/// What a share knows of its shapes, from `--after` and its own file, and the budget for these.
pub fn resume(
    flags: &Flags,
    shard: Shard,
    share: &Share,
    bench: &dyn Bench,
    own: &History,
    budget: Budget,
) -> Result<(History, Budget)> {
    let mut rows = Vec::new();
    if let Some(path) = flags.shares.gathered() {
        rows = Journal::read(path)?;
        let (setup, replay) = ((*bench.setup()).clone(), !bench.is_live());
        Pool { setup, replay, source: "this run".into() }.admit(&rows, path)?;
    }
    let (mut seen, gathered) = (Seen::default(), rows.len());
    rows.retain(|row| seen.is_new(row) && share.has(row.shape));
    // All shares see the same gathered rows, so their parts of what is left add up.
    let budget = match budget {
        Budget::Measurements(all) => Budget::Measurements(rows.len() + share.part_of(all.saturating_sub(gathered))),
        time => time,
    };
    rows.extend(own.rows().iter().filter(|row| seen.is_new(row)).cloned());
    if let Some(stray) = rows.iter().find(|row| !share.has(row.shape)) {
        bail!(
            "{}: it has the shape {}, which is not in share {shard} of these shapes. Give each share its own file; \
             to divide a run anew, --gather it and name the result with --after",
            flags.output.display(),
            stray.shape
        );
    }
    Ok((History::new(rows), budget))
}

/// Adds to the output those rows of the shares that it lacks, and ends the run.
pub fn gather(plan: &Plan, files: &[PathBuf]) -> Result<()> {
    let (output, mut pool, mut found) = (&plan.flags.output, None, Vec::new());
    for path in files.iter().chain(Some(output).filter(|output| output.exists())) {
        let rows = Journal::read(path)?;
        if let Some(first) = rows.first() {
            pool.get_or_insert_with(|| Pool::of(first, path)).admit(&rows, path)?;
        }
        found.extend(rows);
    }
    let Pool { setup, replay, .. } = pool.with_context(|| plan.flags.shares.nothing_to_gather())?;

    let ((mut journal, mut rows), mut seen) = (Journal::open(output, &setup)?, Seen::default());
    rows.retain(|row| seen.is_new(row));
    found.retain(|row| seen.is_new(row));
    journal.append(&found)?;
    let new = found.len();
    rows.extend(found);

    let strategy = plan.strategy(plan.flags.budget.unwrap_or(Budget::Measurements(rows.len())))?;
    let mut summary = serde_json::to_value(&setup)?;
    for (key, count) in [("shares", files.len()), ("measurements", rows.len()), ("new_measurements", new)] {
        summary[key] = json!(count);
    }
    summary["replay"] = json!(replay);
    let kind = if replay { "replayed rows" } else { "rows" };
    let lines = vec![
        format!("Gathered {new} new {kind} from {} shares ({setup}).", files.len()),
        format!("{} holds {} rows.", output.display(), rows.len()),
    ];
    Ending::new(plan, &setup, strategy)?.end(&History::new(rows), &plan.shapes, summary, lines)
}
