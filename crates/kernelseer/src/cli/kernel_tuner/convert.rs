//! `kernelseer convert`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_kernel_tuner::convert::convert;
use kernelseer_kernel_tuner::formats::Format;

use super::flags::{InputFlags, one_of};
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    inputs: InputFlags,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Its format, unless its extension is .h or .wisdom
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<Format>(Format::NAMES))]
    format: Option<Format>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    check_output(&flags.output, &flags.inputs.files)?;
    let summary = convert(&flags.inputs.into(), &flags.output, flags.format)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(None))
}
