//! `kernelseer opencl train` and `describe`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_dbcsr::opencl::{self, Model};

use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next};

#[derive(Args)]
#[command(after_help = "A table cannot mark a row as predicted, so every row counts as tuned.")]
pub struct Flags {
    /// Tuned tune_multiply CSVs, of any devices and precisions
    #[arg(required = true, value_name = "TABLE")]
    files: Vec<PathBuf>,
    /// The model to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

#[derive(Args)]
pub struct DescribeFlags {
    /// A model of OpenCL tables
    model: PathBuf,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    check_output(&flags.output, &flags.files)?;
    let summary = opencl::train(&flags.files, &flags.output)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(Next::advice("fill a table with `kernelseer predict`, this --model and the --device")))
}

pub fn describe(flags: DescribeFlags, common: Common) -> Result<Ending> {
    let about = Model::read(&flags.model)?.about;
    console::summary(common.json, &about, || about.lines())?;
    Ok(Ending::done(None))
}
