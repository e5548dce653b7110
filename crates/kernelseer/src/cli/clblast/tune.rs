//! `kernelseer clblast tune`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::Destinations;
use kernelseer_clblast::space::Version;
use kernelseer_clblast::tune::{Options, replay, tune};
use kernelseer_core::{Budget, Interrupt};

use super::flags::{LiveFlags, SelectionFlags, SourceFlags};
use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
#[command(after_help = "Without --precisions, only precision 32 is tuned, as by CLBlast's own tuners.")]
pub struct Flags {
    #[command(flatten)]
    sources: SourceFlags,
    /// How many candidates to measure for each table (10), or how long for all of them (60s). Earlier runs on the
    /// same folder count
    #[arg(long, default_value = "10", value_name = "TIME|COUNT")]
    budget: Budget,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    live: LiveFlags,
    /// Take the device and its times from recorded tuner files, with no OpenCL
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["platform", "device", "timeout"])]
    replay: Vec<PathBuf>,
    /// Avoid the rows that this release gets wrong, beside those that the installed one does
    #[arg(long, value_name = "VERSION")]
    clblast_version: Option<Version>,
    /// The folder of tuner files to write the timings to, or to continue
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// Write the updated headers into this folder
    #[arg(long, value_name = "FOLDER")]
    table: Option<PathBuf>,
    /// Write override code, in the language of the name's ending: .c, .h, .cpp, .hpp or .py; may be repeated
    #[arg(long, value_name = "FILE")]
    code: Vec<PathBuf>,
}

/// Whether a correct row was found for every table that was finished.
pub fn run(flags: Flags, common: Common) -> Result<bool> {
    let options = Options {
        sources: flags.sources.into(),
        selection: flags.selection.into(),
        budget: flags.budget,
        version: flags.clblast_version,
        output: flags.output,
        destinations: Destinations { headers: flags.table, code: flags.code },
        seed: common.seed,
    };
    let interrupt = Interrupt::on_signals()?;
    let summary = if flags.replay.is_empty() {
        tune(&options, flags.live.into(), &interrupt)?
    } else {
        replay(&options, &flags.replay, &interrupt)?
    };
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(summary.passed())
}
