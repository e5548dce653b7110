//! `kernelseer tune`

mod ending;
mod measuring;
mod plan;
mod shares;
mod slurm;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use kernelseer_core::Budget;
use plan::Plan;

use crate::cli::dbcsr::kernels::KernelFlags;
use crate::cli::dbcsr::request::{ShapeFlags, WorkloadFlags};
use crate::cli::flags::{Common, check_output, count_or_time};
use crate::cli::shards::ShareFlags;

#[derive(Args)]
#[command(after_help = "Without --shapes, the shapes are 4..45, or all of a replay. \
    Without a workload or a GPU log, choices are for the standard three at 2:1:1.")]
pub struct Flags {
    /// How long to measure (90s, 10m), or how many configurations (200). Earlier runs on the same file count
    #[arg(long, value_name = "TIME|COUNT", value_parser = budget, required_unless_present = "gather")]
    budget: Option<Budget>,
    /// The observations to write, or to continue
    #[arg(short, long, value_name = "OBSERVATIONS")]
    output: PathBuf,
    #[command(flatten)]
    shapes: ShapeFlags,
    /// The DBCSR table to write at the end
    #[arg(long, value_name = "TABLE")]
    table: Option<PathBuf>,
    /// The present table. Its entries stay, except predicted ones after learning and those that a polish beats
    #[arg(long, value_name = "TABLE")]
    merge: Option<PathBuf>,
    /// The model to start from [default: the built-in one nearest to the GPU]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Start from no model at all
    #[arg(long, conflicts_with = "model")]
    from_nothing: bool,
    /// The model to write at the end
    #[arg(long, value_name = "MODEL", conflicts_with = "shard")]
    save_model: Option<PathBuf>,
    /// What to measure [default: polish for up to 200 shapes, else learn]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    strategy: Option<Strategy>,
    /// Take the times from recorded observations, with no GPU
    #[arg(long, value_name = "FILE", conflicts_with = "source")]
    replay: Option<PathBuf>,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    kernels: Box<KernelFlags>,
    #[command(flatten)]
    shares: Box<ShareFlags>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Strategy {
    /// Many shapes thinly, chosen by the model, which is refitted as it goes
    Learn,
    /// Each shape's best few and their neighbours, then a final
    Polish,
    /// Shapes and configurations at random, as a baseline
    Random,
}

fn budget(text: &str) -> Result<Budget> {
    count_or_time(text).context("write a time such as 90s or 10m, or a number of measurements such as 200")
}

/// No output may be another one, or an input. Only the table may take the place of the merged one.
fn check_outputs(flags: &Flags, shares: &[PathBuf]) -> Result<()> {
    let Flags { output, table, save_model, merge, model, replay, shapes, kernels, .. } = flags;
    let after = &flags.shares.after;
    let inputs = [model, replay, after, &shapes.shapes_from].into_iter().flatten().chain(&kernels.source).chain(shares);
    check_output(output, inputs.clone().chain(merge))?;
    save_model.iter().try_for_each(|path| check_output(path, inputs.clone().chain(merge).chain([output])))?;
    let others = inputs.filter(|input| Some(*input) != merge.as_ref()).chain(save_model).chain([output]);
    table.iter().try_for_each(|path| check_output(path, others.clone()))
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let shares = crate::cli::shards::files(&flags.shares.gather, "csv", &flags.output)?;
    check_outputs(&flags, &shares)?;
    let plan = Plan::new(&flags, common)?;
    match (flags.budget.filter(|_| flags.shares.gather.is_empty()), flags.shares.slurm.slurm) {
        (Some(budget), Some(tasks)) => slurm::run(&plan, budget, tasks),
        (Some(budget), None) => measuring::run(plan, budget),
        (None, _) => shares::gather(&plan, &shares),
    }
}
