//! Joining the rows of a run's shards.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kernelseer_core::{Budget, bulk, shard};

use super::ending::Ending;
use super::history::History;
use super::plan::Plan;
use super::summary::{Rows, Summary};
use crate::bench::cuda::Kernels;
use crate::formats::ObservationJournal;
use crate::kernel::{Observation, Setup};

/// Rows are joined only if they are of one setup, and all live or all replayed.
pub(super) struct Conditions {
    pub setup: Setup,
    pub is_replay: bool,
    /// Who had them first.
    pub source: String,
}

impl Conditions {
    fn of(row: &Observation, path: &Path) -> Self {
        Self { setup: (*row.setup).clone(), is_replay: row.is_replayed(), source: path.display().to_string() }
    }

    /// Refuses a file whose rows were taken under others.
    pub fn admit(&mut self, rows: &[Observation], path: &Path) -> Result<()> {
        let name = path.display();
        let source = &self.source;
        for row in rows {
            let is_alike = self.setup.absorb(&row.setup);
            ensure!(
                is_alike,
                "{name}: it has {}, but {source} has {}; all shards must run the same kernels on one kind of GPU",
                row.setup,
                self.setup
            );
            ensure!(
                row.is_replayed() == self.is_replay,
                "{name} and {source}: replayed and live measurements cannot be joined"
            );
        }
        Ok(())
    }
}

/// Adds to the output those rows of the shards that it lacks, and ends the run. `budget` is that of the shards, if it
/// is known, and tells their method. `kernels` tell whether their times are those of DBCSR's.
pub fn gather(plan: &Plan, shards: &shard::Files, budget: Option<Budget>, kernels: &Kernels) -> Result<Summary> {
    let output = &plan.options.output;
    let mut files: Vec<&Path> = shards.paths.iter().map(PathBuf::as_path).collect();
    if output.exists() {
        // Rows are admitted in the order in which they will be read back, since that decides which old hashes pool.
        files.insert(0, output);
    }
    ObservationJournal::refuse_too_many_rows(&files)?;
    let mut conditions = None;
    let mut found = Vec::new();
    for path in files {
        let rows = ObservationJournal::read(path)?;
        if let Some(first) = rows.first() {
            conditions.get_or_insert_with(|| Conditions::of(first, path)).admit(&rows, path)?;
        }
        if path != output {
            bulk::append(&mut found, rows);
        }
    }
    let Conditions { setup, is_replay, .. } = conditions.ok_or_else(|| shards.hold_nothing())?;
    plan.check_tables(&setup.device)?;
    let gathered = shard::gather(output, ObservationJournal::new(setup.clone().into(), is_replay), found)?;

    let measurements = gathered.records.len();
    let method = plan.method(budget.unwrap_or(Budget::Measurements(measurements)))?;
    let rows = Rows::Gathered {
        setup: setup.clone(),
        shares: shards.paths.len(),
        measurements,
        new_measurements: gathered.new,
        replay: is_replay,
    };
    let ending = Ending::new(&plan.options, &setup, kernels, method)?;
    ending.finish(History::new(gathered.records), &plan.options.shapes, rows)
}
