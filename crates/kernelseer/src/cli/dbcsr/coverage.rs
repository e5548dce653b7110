//! `kernelseer coverage`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::coverage::{Options, coverage};

use super::devices::ModelFlags;
use super::workload::WorkloadFlags;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next};

#[derive(Args)]
#[command(after_help = "Without a workload, the estimate is for the logs' stacks and streams.")]
pub struct Flags {
    /// CP2K outputs. An excerpt needs the DBCSR STATISTICS block, and for a verdict the timing report
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Say what DBCSR would do with this table [default: what the log says it did]
    #[arg(long, value_name = "TABLE")]
    table: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    workload: WorkloadFlags,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = coverage(&Options {
        logs: flags.logs,
        table: flags.table,
        model: flags.model.options(),
        workload: flags.workload.options(),
        seed: common.seed,
    })?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(summary.has_steps().then(|| Next::advice("take the steps of the verdict, from the first on"))))
}
