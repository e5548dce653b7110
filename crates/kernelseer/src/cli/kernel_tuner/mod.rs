//! The commands for kernels tuned with Kernel Tuner.

mod check;
mod convert;
mod evaluate;
mod flags;
mod predict;
mod score;
mod train;
mod tune;
mod validate;

use anyhow::Result;
use clap::Subcommand;
pub use kernelseer_kernel_tuner::formats::recognises;
pub use kernelseer_kernel_tuner::report::is_validation;

use crate::cli::flags::{Common, Typed};
use crate::cli::next::Ending;
use crate::cli::report;

#[derive(Subcommand)]
pub enum Command {
    /// Learn from caches, saved lists of results, T4 files, store_results files and wisdom files of one kernel
    Train(train::Flags),
    /// Write the best configuration for GPUs and problem sizes, as a model sees it
    Predict(predict::Flags),
    /// Tune a T1 file's kernel on the GPU, or replay a cache, starting from a model
    Tune(tune::Flags),
    /// Run a table's configurations on the GPU: check their output, and time them beside the default
    Validate(validate::Flags),
    /// Write what `validate --json` printed as one HTML page, or as Markdown
    Report(report::ValidationFlags),
    /// Replay the search on recorded runs with each GPU left out in turn, beside baselines
    Evaluate(evaluate::Flags),
    /// Say whether a file can be read, and whether its configurations are allowed
    Check(check::Flags),
    /// Print a file's configurations with a model's estimates, as CSV
    Score(score::Flags),
    /// Write results in another format
    Convert(convert::Flags),
    /// Say what a model was trained on
    Describe(train::DescribeFlags),
}

pub fn run(command: Command, common: Common, typed: &Typed) -> Result<Ending> {
    match command {
        Command::Check(flags) => check::run(flags, common),
        Command::Validate(flags) => validate::run(flags, common),
        Command::Train(flags) => train::run(flags, common),
        Command::Predict(flags) => predict::run(flags, common),
        Command::Tune(flags) => tune::run(flags, common, typed),
        Command::Evaluate(flags) => evaluate::run(flags, common),
        Command::Report(flags) => report::of_validations(flags, common, kernelseer_kernel_tuner::report::report),
        Command::Score(flags) => score::run(flags, common),
        Command::Convert(flags) => convert::run(flags, common),
        Command::Describe(flags) => train::describe(flags, common),
    }
}
