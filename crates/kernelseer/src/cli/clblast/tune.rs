//! `kernelseer clblast tune`

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::Destinations;
use kernelseer_clblast::space::Version;
use kernelseer_clblast::tune::{Options, replay, tune};
use kernelseer_core::{Budget, Interrupt};

use super::flags::{LiveFlags, SelectionFlags, SourceFlags, WorkloadFlags};
use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

/// The folder of the timings, where none is named.
const FOLDER: &str = "clblast_tuned";
/// The override code in that folder.
const CODE: &str = "override.h";

#[derive(Args)]
#[command(after_help = "Without --precisions, only precision 32 is tuned, as by CLBlast's own tuners.")]
pub struct Flags {
    #[command(flatten)]
    sources: SourceFlags,
    /// How many candidates to measure for each table (10), or how long for all of them (60s). Earlier runs on the
    /// same folder count [default: 60 for xgemm, 36 for xgemm_direct, 12 for the others]
    #[arg(long, value_name = "TIME|COUNT")]
    budget: Option<Budget>,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    live: LiveFlags,
    /// Take the device and its times from recorded tuner files, with no OpenCL
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["platform", "device", "timeout", "size"])]
    replay: Vec<PathBuf>,
    /// Avoid the rows that this release gets wrong, beside those that the installed one does
    #[arg(long, value_name = "VERSION")]
    clblast_version: Option<Version>,
    /// The folder of tuner files to write the timings to, or to continue [default: clblast_tuned, which then also gets
    /// the code as override.h]
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Write the updated headers into this folder
    #[arg(long, value_name = "FOLDER")]
    table: Option<PathBuf>,
    /// Write override code, in the language of the name's ending: .c, .h, .cpp, .hpp or .py; may be repeated
    #[arg(long, value_name = "FILE")]
    code: Vec<PathBuf>,
}

/// The answer is whether a correct row was found for every table that was finished.
pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let mut code = flags.code;
    if flags.output.is_none() && code.is_empty() {
        code.push(Path::new(FOLDER).join(CODE));
    }
    let options = Options {
        sources: flags.sources.into(),
        selection: flags.selection.into(),
        budget: flags.budget,
        version: flags.clblast_version,
        workload: flags.workload.workload()?,
        output: flags.output.unwrap_or(FOLDER.into()),
        destinations: Destinations { headers: flags.table, code },
        seed: common.seed,
    };
    let interrupt = Interrupt::on_signals()?;
    let summary = if flags.replay.is_empty() {
        tune(&options, flags.live.into(), &interrupt)?
    } else {
        replay(&options, &flags.replay, &interrupt)?
    };
    console::summary(common.json, &summary, || summary.lines())?;
    let next = if summary.has_winners() {
        after_winning(&options)
    } else if flags.replay.is_empty() {
        Next::advice("keep the library's own rows, or search on with a larger --budget")
    } else {
        Next::advice("tune on the device, without --replay")
    };
    Ok(Ending::answer(summary.passed(), next))
}

fn after_winning(options: &Options) -> Next {
    let Destinations { headers, code } = &options.destinations;
    let of_outputs = code.first().map(|path| next::use_code(path)).or(headers.as_deref().map(next::check));
    of_outputs.unwrap_or_else(|| {
        let start = Next::command("write the rows as code", "kernelseer clblast code").files([&options.output]);
        start.flag("output", [unused("override.h")])
    })
}
