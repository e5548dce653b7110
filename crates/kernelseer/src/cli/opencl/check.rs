//! `kernelseer opencl check`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_core::shell;
use kernelseer_dbcsr::opencl;

use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next};

#[derive(Args)]
pub struct Flags {
    /// A tune_multiply CSV
    table: PathBuf,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = opencl::check(&flags.table)?;
    console::summary(common.json, &summary, || summary.lines())?;
    let next = if summary.ok {
        let table = shell::path(std::path::absolute(&flags.table)?);
        Next::advice(format!("have DBCSR load it, with `export OPENCL_LIBSMM_SMM_PARAMS={table}`"))
    } else {
        Next::advice("mend that line, and check again")
    };
    Ok(Ending::answer(summary.ok, next))
}
