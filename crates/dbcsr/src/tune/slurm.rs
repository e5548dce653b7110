//! Dividing a run among Slurm's tasks.

use anyhow::{Result, ensure};
use kernelseer_core::Budget;
use kernelseer_core::shard::Divisible;

use super::plan::{Method, Plan};
use crate::formats::{ObservationJournal, Table};
use crate::model::Model;
use crate::training::{Start, Training};

/// The first round's model needs its least measurements even if half of them fail.
const MIN_ROUND: usize = 2 * Training::LEAST_MEASUREMENTS;
/// As many as a model needs.
const MIN_SHAPES: usize = 5;

/// Finds now what would otherwise fail after hours in the queue.
fn check(plan: &Plan, method: Method, budget: Budget, shapes: usize) -> Result<()> {
    let options = &plan.options;
    if let Start::Model(path) = &options.start {
        Model::read(path)?;
    }
    if let Some(path) = &options.merge {
        Table::read_any(path)?;
    }
    if let Some(patch) = &options.patch {
        Table::read(&patch.base)?;
    }
    if options.output.exists() {
        ObservationJournal::read(&options.output)?;
    }
    let rounds = usize::from(options.rounds);
    if rounds > 1 {
        ensure!(method == Method::Learn, "only learning goes by a model that is refitted, so only it has --rounds");
        ensure!(shapes >= MIN_SHAPES, "--rounds needs {MIN_SHAPES} shapes to fit a model to");
        let needed = rounds * MIN_ROUND;
        let is_too_small = matches!(budget, Budget::Measurements(count) if count < needed);
        ensure!(!is_too_small, "{rounds} rounds need a --budget of {needed} to fit a model after each");
    }
    Ok(())
}

/// The run in up to `wanted` shards.
pub fn divide(plan: &Plan, budget: Budget, wanted: u16) -> Result<Divisible> {
    let method = plan.method(budget)?;
    let shapes = plan.shapes_to_measure(method)?.len();
    check(plan, method, budget, shapes)?;
    let tasks = wanted.min(shapes.try_into().unwrap_or(wanted));
    if tasks < wanted {
        log::info!("A shape is measured by one task, so these {shapes} take only {tasks} of the {wanted}.");
    }
    Ok(Divisible {
        output: plan.options.output.clone(),
        extension: ObservationJournal::EXTENSION,
        is_empty: |path| ObservationJournal::read(path).is_ok_and(|rows| rows.is_empty()),
        tasks,
        budget,
        needs_gpu: plan.recording.is_none(),
        refits: true,
    })
}
