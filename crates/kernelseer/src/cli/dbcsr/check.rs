//! `kernelseer check`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::check::{Options, check};
use kernelseer_dbcsr::kernel::Device;

use super::devices::{device, device_help};
use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    /// A DBCSR table or a kernel list
    table: PathBuf,
    #[arg(long, value_name = "GPU", value_parser = device, help = device_help("The GPU"))]
    device: Option<Device>,
}

pub fn run(flags: Flags, common: Common) -> Result<bool> {
    let summary = check(&Options { table: flags.table, device: flags.device })?;
    console::summary(common.json, &summary, || summary.lines())?;
    summary.passes()
}
