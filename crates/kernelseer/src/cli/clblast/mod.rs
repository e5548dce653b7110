//! The commands for CLBlast.

mod check;
mod describe;
mod evaluate;
mod flags;
mod merge;
mod predict;
mod train;
mod tune;
mod validate;

use anyhow::Result;
use clap::Subcommand;
pub use kernelseer_clblast::recognises;

use crate::cli::flags::Common;

#[derive(Subcommand)]
pub enum Command {
    /// Learn from CLBlast's table headers and tuner files
    Train(train::Flags),
    /// Say what a model was trained on, and what it learnt
    Describe(describe::Flags),
    /// Predict a device's rows, and write them as headers, tuner files or override code
    Predict(predict::Flags),
    /// Put tuned rows into CLBlast's table headers
    Merge(merge::Flags),
    /// Find illegal rows, duplicates, and devices whose rows are copies
    Check(check::Flags),
    /// Run rows on an OpenCL device: compare with the CPU, and time beside CLBlast's own row
    Validate(validate::Flags),
    /// Measure the best few candidates on an OpenCL device
    Tune(tune::Flags),
    /// Leave out each device and each architecture, and score the predictions
    Evaluate(evaluate::Flags),
}

/// Whether the answer is yes.
pub fn run(command: Command, common: Common) -> Result<bool> {
    match command {
        Command::Train(flags) => train::run(flags, common).map(|()| true),
        Command::Describe(flags) => describe::run(flags, common).map(|()| true),
        Command::Predict(flags) => predict::run(flags, common).map(|()| true),
        Command::Merge(flags) => merge::run(flags, common).map(|()| true),
        Command::Check(flags) => check::run(flags, common),
        Command::Validate(flags) => validate::run(flags, common),
        Command::Tune(flags) => tune::run(flags, common),
        Command::Evaluate(flags) => evaluate::run(flags, common).map(|()| true),
    }
}
