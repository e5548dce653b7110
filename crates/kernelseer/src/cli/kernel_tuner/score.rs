//! `kernelseer score`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_kernel_tuner::score::score;

use super::flags::device_name;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
pub struct Flags {
    /// A cache, a saved list of results, a T4 file, a store_results file or a wisdom file
    file: PathBuf,
    /// What `train` wrote
    #[arg(long, value_name = "MODEL")]
    model: PathBuf,
    /// Estimate for this GPU, in place of the file's
    #[arg(long, value_name = "NAME", value_parser = device_name)]
    device: Option<String>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = score(&flags.file, &flags.model, flags.device.as_deref())?;
    if common.json {
        console::summary(true, &summary, Vec::new)?;
    } else {
        console::print(summary.csv()?.trim_end())?;
    }
    Ok(Ending::done(None))
}
