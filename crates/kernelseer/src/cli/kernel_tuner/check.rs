//! `kernelseer check`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_kernel_tuner::check::check;

use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

#[derive(Args)]
pub struct Flags {
    /// A T1 file, a cache, a saved list of results, a T4 file, a store_results file or a wisdom file
    file: PathBuf,
    /// A T1 file, whose values and restrictions the configurations have to obey
    #[arg(long, value_name = "T1")]
    problem: Option<PathBuf>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = check(&flags.file, flags.problem.as_deref())?;
    console::summary(common.json, &summary, || summary.lines())?;
    let tune = || {
        let start = Next::command("tune it on the GPU", "kernelseer tune").flag("problem", [&flags.file]);
        start.words("--budget 50").flag("output", [unused("cache.json")])
    };
    Ok(Ending::answer(summary.passed(), summary.is_problem().then(tune)))
}
