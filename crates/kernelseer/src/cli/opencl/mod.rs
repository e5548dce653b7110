//! The commands for DBCSR's OpenCL tables.

mod check;
mod evaluate;
mod predict;
mod train;

use std::path::Path;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Subcommand)]
pub enum Command {
    /// Write a tune_multiply CSV with rows for the shapes that the tuned ones are good evidence for
    Predict(predict::Flags),
    /// Say whether DBCSR would load a table through OPENCL_LIBSMM_SMM_PARAMS
    Check(check::Flags),
    /// Fit a model to tuned tables
    Train(train::Flags),
    /// Score predictions on held-out shapes and devices, beside two baselines
    Evaluate(evaluate::Flags),
    /// Say what a model was trained on
    Describe(train::DescribeFlags),
}

/// Whether this file or folder is one of this library's own, its models included.
pub fn recognises(path: &Path) -> bool {
    kernelseer_core::files::start_of(path).is_ok_and(|start| kernelseer_dbcsr::opencl::recognises(&start))
}

pub fn run(command: Command, common: Common) -> Result<Ending> {
    match command {
        Command::Check(flags) => check::run(flags, common),
        Command::Predict(flags) => predict::run(flags, common),
        Command::Train(flags) => train::run(flags, common),
        Command::Evaluate(flags) => evaluate::run(flags, common),
        Command::Describe(flags) => train::describe(flags, common),
    }
}
