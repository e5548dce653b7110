//! The commands for kernels tuned with Kernel Tuner.

mod check;
mod convert;
mod evaluate;
mod inputs;
mod live;
mod predict;
mod score;
mod tables;
mod train;
mod tune;
mod validate;

use std::path::Path;

use anyhow::Result;
use clap::Subcommand;
use kernelseer_kernel_tuner::formats::{Format, is_ours};

use crate::cli::flags::{Common, Typed};

#[derive(Subcommand)]
pub enum Command {
    /// Learn from caches, T4 files, store_results files and wisdom files of one kernel
    Train(train::Flags),
    /// Write the best configuration for GPUs and problem sizes, as a model sees it
    Predict(predict::Flags),
    /// Tune a T1 file's kernel on the GPU, or replay a cache, starting from a model
    Tune(tune::Flags),
    /// Run a table's configurations on the GPU: check their output, and time them beside the default
    Validate(validate::Flags),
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

/// Whether this file or folder is one of this library's own, its models included.
pub fn recognises(path: &Path) -> bool {
    let is_wisdom = Format::of_extension(path) == Some(Format::Wisdom);
    is_wisdom || kernelseer_core::files::start_of(path).is_ok_and(|start| is_ours(&start))
}

/// Whether the answer is yes.
pub fn run(command: Command, common: Common, typed: &Typed) -> Result<bool> {
    match command {
        Command::Check(flags) => return check::run(flags, common),
        Command::Validate(flags) => return validate::run(flags, common),
        Command::Train(flags) => train::run(flags, common)?,
        Command::Predict(flags) => predict::run(flags, common)?,
        Command::Tune(flags) => tune::run(flags, common, typed)?,
        Command::Evaluate(flags) => evaluate::run(flags, common)?,
        Command::Score(flags) => score::run(flags)?,
        Command::Convert(flags) => convert::run(flags, common)?,
        Command::Describe(flags) => train::describe(flags, common)?,
    }
    Ok(true)
}

/// With four significant digits.
fn figure(value: f64) -> String {
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 9.0);
    format!("{value:.*}", if value == 0.0 { 0 } else { decimals as usize })
}
