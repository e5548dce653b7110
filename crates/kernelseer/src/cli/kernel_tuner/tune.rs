//! `kernelseer tune`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_core::{Budget, Interrupt};
use kernelseer_kernel_tuner::tune::{self, Options, Plan, SHARD_EXTENSION, WHOLE_SPACE};
use kernelseer_kernel_tuner::{Problem, Size};

use super::flags::{LiveFlags, ObjectiveFlags, TableFlags, device_name};
use crate::cli::console;
use crate::cli::flags::{Common, Typed};
use crate::cli::next::{Ending, Next};
use crate::cli::shards::ShardFlags;

#[derive(Args)]
pub struct Flags {
    /// The T1 file of the kernel
    #[arg(long, value_name = "T1", required_unless_present_any = ["replay", "gather"])]
    problem: Option<PathBuf>,
    /// What other GPUs and sizes taught [default: start from nothing]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// A time such as 10m, a number of measurements, or all [default: the T1 file's Budget]
    #[arg(long, value_name = "TIME|N", value_parser = budget)]
    budget: Option<Budget>,
    /// Take the values from this cache or T4 file, and use no GPU
    #[arg(long, value_name = "CACHE")]
    replay: Option<PathBuf>,
    /// The GPU of a replayed file that names none
    #[arg(long, value_name = "NAME", value_parser = device_name, requires = "replay")]
    device: Option<String>,
    /// A problem size such as 4096x4096, in place of the T1 file's
    #[arg(long, value_name = "SIZE")]
    size: Option<Size>,
    /// The cache to write or continue, which Kernel Tuner can resume too
    #[arg(short, long, value_name = "CACHE", required_unless_present = "replay")]
    output: Option<PathBuf>,
    /// Also write the best configurations as a table
    #[arg(long, value_name = "TABLE")]
    table: Option<PathBuf>,
    #[command(flatten)]
    table_flags: TableFlags,
    #[command(flatten)]
    objective: ObjectiveFlags,
    #[command(flatten)]
    live: LiveFlags,
    #[command(flatten)]
    shards: Box<ShardFlags>,
}

fn budget(text: &str) -> Result<Budget> {
    if text.trim() == "all" {
        return Ok(WHOLE_SPACE);
    }
    text.parse().ok().context("write a time such as 90s or 10m, a number of measurements such as 200, or all")
}

impl Flags {
    /// No output may be another one, or an input. Only the table may take the place of the merged one.
    fn check_outputs(&self, problem: Option<&Problem>, shards: &[PathBuf]) -> Result<()> {
        let mut inputs = problem.map(Problem::files).unwrap_or_default();
        inputs.extend([&self.model, &self.replay, &self.shards.after].into_iter().flatten().cloned());
        inputs.extend_from_slice(shards);
        if let Some(output) = &self.output {
            check_output(output, inputs.iter().chain(&self.table_flags.merge))?;
        }
        if let Some(table) = &self.table {
            check_output(table, inputs.iter().chain(&self.output))?;
        }
        Ok(())
    }

    fn next_step(&self) -> Option<Next> {
        if self.replay.is_some() {
            return Some(Next::advice("tune on the GPU, with --problem and without --replay"));
        }
        let results = self.output.as_ref()?;
        let start = Next::command("check the best ones, and time them beside the default", "kernelseer validate");
        Some(start.files([results]).repeating(&["problem", "size", "include", "atol", "nvrtc"]))
    }

    fn options(&self, seed: u64) -> Options {
        Options {
            model: self.model.clone(),
            budget: self.budget,
            replay: self.replay.clone(),
            device: self.device.clone(),
            size: self.size.clone(),
            output: self.output.clone(),
            table: self.table.as_deref().map(|path| self.table_flags.options(path)),
            objective: self.objective.choice(),
            seed,
        }
    }
}

pub fn run(flags: Flags, common: Common, typed: &Typed) -> Result<Ending> {
    let lacks_table = flags.table_flags.merge.is_some() && flags.table.is_none();
    ensure!(!lacks_table, "--merge needs a table to write; name it with --table");
    let problem = flags.problem.as_ref().map(|path| Problem::read(path, flags.size.as_ref())).transpose()?;
    let options = flags.options(common.seed);
    if let Some(output) = &flags.output
        && let Some(files) = flags.shards.to_gather(SHARD_EXTENSION, output)?
    {
        flags.check_outputs(problem.as_ref(), &files.paths)?;
        let summary = tune::gather(&files, output, &options.objective, options.table.as_ref())?;
        console::summary(common.json, &summary, || summary.lines())?;
        return Ok(Ending::done(Next::advice(
            "for the final, run tune on this cache, on a GPU and without the flags for shards",
        )));
    }

    flags.check_outputs(problem.as_ref(), &[])?;
    let plan = Plan::new(options, problem)?;
    if let Some(tasks) = flags.shards.slurm.slurm {
        let divided = tune::divide(&plan, tasks)?;
        return flags.shards.submit(&divided, &typed.command_line()?, &["table", "format", "merge", "json"], common);
    }

    let interrupt = Interrupt::on_signals()?;
    let summary = tune::tune(&plan, flags.shards.part(), &flags.live.settings(common.seed), &interrupt)?;
    console::summary(common.json, &summary, || summary.lines())?;
    flags.shards.end(&interrupt, flags.next_step())
}
