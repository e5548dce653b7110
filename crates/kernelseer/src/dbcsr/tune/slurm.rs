//! `tune --slurm`: the user's command, once with `--shard` for the tasks and once with `--gather`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, ValueEnum};
use kernelseer_engine::tune::Budget;
use kernelseer_engine::{Model, Training};
use kernelseer_formats::Table;
use kernelseer_slurm::{Chain, CommandLine, Folder, Round};

use super::plan::Plan;
use super::{Strategy, shares};
use crate::console::{self, note};

/// The first round's model needs its least measurements even if half of them fail.
const LEAST_ROUND: usize = 2 * Training::LEAST_MEASUREMENTS;
/// As many as a model needs.
const LEAST_SHAPES: usize = 5;

/// Finds now what would otherwise fail after hours in the queue.
fn check(plan: &Plan, strategy: Strategy, budget: Budget, shapes: usize) -> Result<()> {
    let (flags, rounds) = (plan.flags, usize::from(plan.flags.slurm.rounds));
    flags.kernels.kernels()?;
    flags.model.as_deref().map(Model::read).transpose()?;
    flags.merge.as_deref().map(Table::read).transpose()?;
    flags.output.exists().then(|| shares::rows_of(&flags.output)).transpose()?;
    let packed = flags.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    ensure!(!packed, "{}: rows are appended to it; name a plain .csv and gzip it afterwards", flags.output.display());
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

/// What all rounds up to this one may spend, as `--budget` reads it.
fn budget_until(budget: Budget, round: u16, rounds: u16) -> String {
    match budget {
        Budget::Measurements(all) => (all as u128 * u128::from(round) / u128::from(rounds)).to_string(),
        Budget::Time(all) => {
            humantime::format_duration(all - all / rounds.into() * (rounds - round).into()).to_string()
        }
    }
}

pub fn run(plan: &Plan, budget: Budget, wanted: u16) -> Result<()> {
    let (flags, options, strategy) = (plan.flags, &plan.flags.slurm, plan.strategy(budget)?);
    let shapes = plan.to_measure(strategy)?.len();
    check(plan, strategy, budget, shapes)?;
    let tasks = wanted.min(shapes.try_into().unwrap_or(wanted));
    if tasks < wanted {
        note(format!("A shape is measured by one task, so these {shapes} take only {tasks} of the {wanted}."));
    }

    let folder = Folder::beside(&flags.output)?;
    let typed =
        CommandLine::of(crate::Arguments::command(), crate::route::with_library(std::env::args_os().collect())?)?;
    // A round's budget might have another default.
    let typed = typed.with("strategy", strategy.to_possible_value().context("a strategy has no name")?.get_name());
    let (bare, model) = (typed.without(&["table", "save-model", "json"]), folder.file("round.model"));
    let gather = |line: &CommandLine| line.without(&["budget"]).with("gather", folder.path());
    let task = bare.with("after", flags.output.display()).with("output", folder.share("csv")).with_shard(tasks);
    let round = |round: u16| {
        let measure = task.with("budget", budget_until(budget, round, options.rounds));
        Round {
            measure: if round == 1 { measure } else { measure.without(&["from-nothing"]).with("model", &model) },
            // Each model starts from the user's, so that no row is learnt from twice.
            merge: if round == options.rounds { gather(&typed) } else { gather(&bare).with("save-model", &model) },
        }
    };

    // The shapes may now be dealt in another way, so the tasks must find all earlier rows in the output.
    let left = Some(Path::new(folder.path()).to_owned()).filter(|folder| folder.is_dir());
    let left = shares::files(left.as_slice(), &flags.output)?;
    let resuming = left.iter().any(|path| !shares::rows_of(path).is_ok_and(|rows| rows.is_empty()));
    let (first, rounds) = (resuming.then(|| gather(&bare)), (1..=options.rounds).map(round).collect());
    let chain = Chain { options, folder, tasks, needs_gpu: flags.replay.is_none(), first, rounds };
    if options.print_script {
        return console::print(chain.script()?.trim_end());
    }
    let submission = chain.submit()?;
    console::summary(plan.common.json, &submission, || submission.lines())
}
