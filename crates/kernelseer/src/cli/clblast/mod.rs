//! The commands for CLBlast.

mod check;
mod evaluate;
mod flags;
mod merge;
mod predict;
mod train;
mod tune;
mod validate;

use std::path::Path;

use anyhow::Result;
use clap::Subcommand;
use kernelseer_clblast::{Corpus, Model};

use crate::cli::flags::Common;

#[derive(Subcommand)]
pub enum Command {
    /// Learn from CLBlast's table headers and tuner files
    Train(train::Train),
    /// Say what a model was trained on, and what it learnt
    Describe(train::Describe),
    /// Predict a device's rows, and write them as headers, tuner files or override code
    Predict(predict::Flags),
    /// Put tuned rows into CLBlast's table headers
    Merge(merge::Merge),
    /// Find illegal rows, duplicates, and devices whose rows are copies
    Check(check::Check),
    /// Run rows on an OpenCL device: compare with the CPU, and time beside CLBlast's own row
    Validate(validate::Flags),
    /// Measure the best few candidates on an OpenCL device
    Tune(tune::Flags),
    /// Leave out each device and each architecture, and score the predictions
    Evaluate(evaluate::Evaluate),
}

/// Whether this file or folder is one of this library's own, its models included.
pub fn recognises(path: &Path) -> bool {
    Corpus::recognises(path) || kernelseer_core::files::start_of(path).is_ok_and(|start| Model::matches(&start))
}

/// Whether the answer is yes.
pub fn run(command: Command, common: Common) -> Result<bool> {
    match command {
        Command::Train(command) => command.run(common).map(|()| true),
        Command::Describe(command) => command.run(common).map(|()| true),
        Command::Predict(flags) => predict::run(flags, common).map(|()| true),
        Command::Merge(command) => command.run(common).map(|()| true),
        Command::Check(command) => command.run(common),
        Command::Validate(flags) => validate::run(flags, common),
        Command::Tune(flags) => tune::run(flags, common),
        Command::Evaluate(command) => command.run(common).map(|()| true),
    }
}
