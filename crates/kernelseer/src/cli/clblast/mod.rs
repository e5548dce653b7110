//! The commands for CLBlast.

mod check;
mod clients;
mod code;
mod describe;
mod evaluate;
mod flags;
mod merge;
mod next;
mod predict;
mod train;
mod tune;
mod validate;

use anyhow::Result;
use clap::Subcommand;
pub use kernelseer_clblast::recognises;
pub use kernelseer_clblast::report::is_validation;

use crate::cli::flags::Common;
use crate::cli::next::Ending;
use crate::cli::report;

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
    /// Find faster rows on an OpenCL device, with only the installed CLBlast or with a model
    Tune(tune::Flags),
    /// Write candidates for CLBlast's benchmark clients, for a device that cannot run kernelseer
    Propose(clients::ProposeFlags),
    /// Read what those clients printed, as timings
    Import(clients::ImportFlags),
    /// Write one file of override code for all devices in some tuner files
    Code(code::Flags),
    /// Write what `validate --json` or `tune --json` printed as one HTML page, or as Markdown
    Report(report::ValidationFlags),
    /// Leave out each device and each architecture, and score the predictions
    Evaluate(evaluate::Flags),
}

pub fn run(command: Command, common: Common) -> Result<Ending> {
    match command {
        Command::Train(flags) => train::run(flags, common),
        Command::Describe(flags) => describe::run(flags, common),
        Command::Predict(flags) => predict::run(flags, common),
        Command::Merge(flags) => merge::run(flags, common),
        Command::Check(flags) => check::run(flags, common),
        Command::Validate(flags) => validate::run(flags, common),
        Command::Tune(flags) => tune::run(flags, common),
        Command::Propose(flags) => clients::run_propose(flags, common),
        Command::Import(flags) => clients::run_import(flags, common),
        Command::Code(flags) => code::run(flags, common),
        Command::Report(flags) => report::of_validations(flags, common, kernelseer_clblast::report::report),
        Command::Evaluate(flags) => evaluate::run(flags, common),
    }
}
