//! `kernelseer opencl evaluate`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::opencl;

use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
pub struct Flags {
    /// Tuned tune_multiply CSVs. With several devices, each is also held out whole
    #[arg(required = true, value_name = "TABLE")]
    files: Vec<PathBuf>,
    /// Score this model on the rows that it was not trained on [default: cross-validate]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let evaluation = opencl::evaluate(&flags.files, flags.model.as_deref(), common.seed)?;
    console::summary(common.json, &evaluation, || evaluation.lines())?;
    Ok(Ending::done(None))
}
