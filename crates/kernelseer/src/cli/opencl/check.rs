//! `kernelseer opencl check`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::opencl;

use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    /// A tune_multiply CSV
    table: PathBuf,
}

pub fn run(flags: Flags, common: Common) -> Result<bool> {
    let summary = opencl::check(&flags.table)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(summary.ok)
}
