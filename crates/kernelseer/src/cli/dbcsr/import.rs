//! `kernelseer import`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::import::{Options, import};

use super::data::DataFlags;
use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
#[command(after_help = "A folder stands for the *.log and raw_training_data_*.csv files in and below it.")]
pub struct Flags {
    #[command(flatten)]
    data: DataFlags,
    /// The observations to write
    #[arg(short, long, value_name = "OBSERVATIONS")]
    output: PathBuf,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = import(&Options { data: flags.data.options(), output: flags.output.clone() })?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(next::train(&flags.output)))
}
