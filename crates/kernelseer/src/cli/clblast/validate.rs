//! `kernelseer clblast validate`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::validate::{Options, validate};

use super::flags::{LiveFlags, SelectionFlags, WorkloadFlags};
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

#[derive(Args)]
#[command(after_help = "Without --size, rows from `tune --size` are timed at the sizes that they were tuned for.")]
pub struct Flags {
    /// Tuner files, whose best rows are run, or headers, in which the device is looked up
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Time the rows beside those of these files, and not beside the installed library's
    #[arg(long, value_name = "PATH", num_args = 1..)]
    against: Vec<PathBuf>,
    /// Run only this many rows, drawn at random
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sample: Option<u32>,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    live: LiveFlags,
}

/// The answer is whether all rows are correct.
pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let options = Options {
        paths: flags.paths,
        against: flags.against,
        sample: flags.sample.map(|size| size as usize),
        selection: flags.selection.into(),
        workload: flags.workload.workload()?,
        settings: flags.live.into(),
        seed: common.seed,
    };
    let summary = validate(&options)?;
    console::summary(common.json, &summary, || summary.lines())?;
    let next = if common.json {
        Next::report("kernelseer clblast").flag("output", [unused("report.html")])
    } else if summary.passed {
        Next::advice("time your own program with and without the override code")
    } else {
        Next::advice("leave out the rows that failed, or find others with `kernelseer clblast tune`")
    };
    Ok(Ending::answer(summary.passed, next))
}
