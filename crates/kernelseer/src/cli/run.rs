//! `kernelseer run`: a program, with the predictor inside its DBCSR.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_preload::{Options, STUB};

use super::console;
use super::flags::Common;
use super::next::Ending;

#[derive(Args)]
#[command(after_help = "Example: srun kernelseer run -- cp2k.psmp -i water.inp\n\n\
    Signals go on to the program, and the exit code is its own. The summary goes to standard error.")]
pub struct Flags {
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", trailing_var_arg = true, required_unless_present = "stub")]
    command: Vec<OsString>,
    /// Choose kernels by this model, and not the built-in one
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Have each rank write its summary here, as rank-N.json
    #[arg(long, value_name = "FOLDER")]
    summary: Option<PathBuf>,
    /// Keep samples of rank 0's stacks here, as stacks.csv.gz, for `tune --stacks`
    #[arg(long, value_name = "FOLDER")]
    record: Option<PathBuf>,
    /// Where compiled kernels and the preloaded library are kept [default: ~/.cache/kernelseer]
    #[arg(long, value_name = "FOLDER", env = "KERNELSEER_CACHE")]
    cache: Option<PathBuf>,
    /// libnvrtc.so, its folder, or a toolkit or Python environment that has it [default: the program's own]
    #[arg(long, value_name = "FOLDER", env = "KERNELSEER_NVRTC")]
    nvrtc: Option<PathBuf>,
    /// Print the C file that lets `run` reach a statically linked DBCSR, and run nothing
    #[arg(long, conflicts_with = "command")]
    stub: bool,
}

/// Returns only if it has started no program.
pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let Flags { command, model, summary, record, cache, nvrtc, stub: _ } = flags;
    // Only --stub comes without a program.
    let Some((program, arguments)) = command.split_first() else {
        return console::print(STUB.trim_end()).map(|()| Ending::done(None));
    };
    let options = Options { model, summary, record, cache, nvrtc, json: common.json, seed: common.seed };
    kernelseer_preload::run(program, arguments, options)?.imitate()
}
