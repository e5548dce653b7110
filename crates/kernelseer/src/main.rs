//! The `kernelseer` command: flags and glue. The work is done in the other crates.

mod commands;
mod console;
mod flags;
mod models;
mod recorder;
mod tables;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::commands::{check, describe, measure, predict, score, train, tune, validate};
use crate::flags::Common;

/// Learns from tuned GPU kernels and predicts the parameters of untuned ones.
#[derive(Parser)]
#[command(version, after_help = "Exit codes: 0 fine, 1 a check or validation said no, 2 trouble.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Write a DBCSR table with the best configuration of each shape, as a model sees it
    Predict(predict::Flags),
    /// Measure on the GPU, to learn a card or to polish a few shapes
    Tune(tune::Flags),
    /// Run a sample of a table on the GPU: check every element, and time it beside its rivals
    Validate(validate::Flags),
    /// Say whether DBCSR would load a table, and whether each entry can launch
    Check(check::Flags),
    /// Fit a model to observations and tuned tables
    Train(train::Flags),
    /// Print a file's configurations with their estimated speed, as CSV
    Score(score::Flags),
    /// Check and time a file's configurations on the GPU
    Measure(measure::Flags),
    /// Say what a model was trained on, or list the built-in ones
    Describe(describe::Flags),
}

/// Whether the answer is yes.
fn run() -> Result<bool> {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == kernelseer_cuda::WORKER_ARGUMENT) {
        return kernelseer_cuda::serve().map(|()| true);
    }
    let Arguments { command, common } = Arguments::parse();
    match command {
        Command::Check(flags) => return check::run(flags, common),
        Command::Validate(flags) => return validate::run(flags, common),
        Command::Predict(flags) => predict::run(flags, common)?,
        Command::Tune(flags) => tune::run(flags, common)?,
        Command::Train(flags) => train::run(flags, common)?,
        Command::Score(flags) => score::run(flags)?,
        Command::Measure(flags) => measure::run(flags, common)?,
        Command::Describe(flags) => describe::run(flags, common)?,
    }
    Ok(true)
}

fn main() -> ExitCode {
    match run() {
        Ok(yes) => ExitCode::from(u8::from(!yes)),
        Err(error)
            if error.downcast_ref().is_some_and(|cause: &std::io::Error| cause.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            console::note(format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}
