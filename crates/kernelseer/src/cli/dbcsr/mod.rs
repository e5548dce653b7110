//! The commands for DBCSR's CUDA and HIP tables. Each module holds one's flags, call and printing.

mod check;
mod coverage;
mod data;
mod describe;
mod devices;
mod diff;
mod evaluate;
mod import;
mod kernels;
mod measure;
mod next;
mod patch;
mod predict;
mod report;
pub mod request;
mod score;
mod train;
mod tune;
mod validate;
mod workload;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::flags::{Common, Typed};
use crate::cli::next::Ending;

#[derive(Subcommand)]
pub enum Command {
    /// Write a DBCSR table with the best configuration of each shape, as a model sees it
    Predict(predict::Flags),
    /// Measure on the GPU, to learn a card or to polish a few shapes
    Tune(tune::Flags),
    /// Run a sample of a table on the GPU: check every element, and time it beside its rivals
    Validate(validate::Flags),
    /// Say whether DBCSR would load a table, and whether each entry can launch
    Check(check::Flags),
    /// Say what would make a CP2K run faster, and which of its shapes lack an entry
    Coverage(coverage::Flags),
    /// Compare two DBCSR tables, or two CP2K runs
    Diff(diff::Flags),
    /// Fit a model to observations and tuned tables
    Train(train::Flags),
    /// Score models on held-out data beside simple baselines, without a GPU
    Evaluate(evaluate::Flags),
    /// Write the evidence for a table as one HTML page, or a Markdown summary
    Report(report::Flags),
    /// Turn the logs and CSV files of DBCSR's autotuner into observations
    Import(import::Flags),
    /// List the GPUs that are known by name
    Devices(devices::Flags),
    /// Print a file's configurations with their estimated speed, as CSV or JSON
    Score(score::Flags),
    /// Check and time a file's configurations on the GPU
    Measure(measure::Flags),
    /// Say what a model was trained on, or list the built-in ones
    Describe(describe::Flags),
}

pub fn run(command: Command, common: Common, typed: &Typed) -> Result<Ending> {
    match command {
        Command::Check(flags) => check::run(flags, common),
        Command::Validate(flags) => validate::run(flags, common),
        Command::Predict(flags) => predict::run(flags, common),
        Command::Tune(flags) => tune::run(flags, common, typed),
        Command::Coverage(flags) => coverage::run(flags, common),
        Command::Diff(flags) => diff::run(flags, common),
        Command::Train(flags) => train::run(flags, common),
        Command::Evaluate(flags) => evaluate::run(flags, common),
        Command::Report(flags) => report::run(flags, common),
        Command::Import(flags) => import::run(flags, common),
        Command::Devices(flags) => devices::run(flags, common),
        Command::Score(flags) => score::run(flags, common),
        Command::Measure(flags) => measure::run(flags, common),
        Command::Describe(flags) => describe::run(flags, common),
    }
}
