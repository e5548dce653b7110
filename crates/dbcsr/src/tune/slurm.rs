//! `tune --slurm`

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use kernelseer_core::Budget;
use kernelseer_dbcsr::formats::{Journal, Table};
use kernelseer_dbcsr::model::{Model, Training};

use super::Strategy;
use super::plan::Plan;
use crate::cli::console::note;
use crate::cli::shards::{Jobs, typed};

/// The first round's model needs its least measurements even if half of them fail.
const LEAST_ROUND: usize = 2 * Training::LEAST_MEASUREMENTS;
/// As many as a model needs.
const LEAST_SHAPES: usize = 5;

/// Finds now what would otherwise fail after hours in the queue.
fn check(plan: &Plan, strategy: Strategy, budget: Budget, shapes: usize) -> Result<()> {
    let (flags, rounds) = (plan.flags, usize::from(plan.flags.shares.slurm.rounds));
    flags.kernels.kernels()?;
    flags.model.as_deref().map(Model::read).transpose()?;
    flags.merge.as_deref().map(Table::read).transpose()?;
    flags.output.exists().then(|| Journal::read(&flags.output)).transpose()?;
    if rounds > 1 {
        ensure!(strategy == Strategy::Learn, "only learning goes by a model that is refitted, so only it has --rounds");
        ensure!(shapes >= LEAST_SHAPES, "--rounds needs {LEAST_SHAPES} shapes to fit a model to");
        ensure!(
            !matches!(budget, Budget::Measurements(count) if count < rounds * LEAST_ROUND),
            "{rounds} rounds need a --budget of {} to fit a model after each",
            rounds * LEAST_ROUND
        );
    }
    Ok(())
}

pub fn run(plan: &Plan, budget: Budget, wanted: u16) -> Result<()> {
    let (flags, options, strategy) = (plan.flags, &plan.flags.shares.slurm, plan.strategy(budget)?);
    let shapes = plan.to_measure(strategy)?.len();
    check(plan, strategy, budget, shapes)?;
    let tasks = wanted.min(shapes.try_into().unwrap_or(wanted));
    if tasks < wanted {
        note(format!("A shape is measured by one task, so these {shapes} take only {tasks} of the {wanted}."));
    }

    let jobs = Jobs {
        options,
        // A round's budget might have another default.
        typed: typed()?.with("strategy", strategy.to_possible_value().context("a strategy has no name")?.get_name()),
        last_only: &["table", "save-model", "json"],
        output: &flags.output,
        extension: "csv",
        is_empty: |path| Journal::read(path).is_ok_and(|rows| rows.is_empty()),
        tasks,
        budget,
        needs_gpu: flags.replay.is_none(),
        refits: true,
    };
    jobs.submit(plan.common)
}
