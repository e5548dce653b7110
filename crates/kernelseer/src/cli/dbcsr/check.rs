//! `kernelseer check`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::check::{Options, check};
use kernelseer_dbcsr::kernel::Device;

use super::devices::{device, device_help};
use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next};

#[derive(Args)]
pub struct Flags {
    /// A DBCSR table or a kernel list
    table: PathBuf,
    #[arg(long, value_name = "GPU", value_parser = device, help = device_help("The GPU"))]
    device: Option<Device>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = check(&Options { table: flags.table.clone(), device: flags.device })?;
    console::summary(common.json, &summary, || summary.lines())?;
    let passes = summary.passes()?;
    let next = if passes {
        next::if_measurable(&summary.device, next::validate(&flags.table))
    } else {
        Next::advice("mend or delete those entries, and check again")
    };
    Ok(Ending::answer(passes, next))
}
