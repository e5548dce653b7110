//! `kernelseer clblast train`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::train::train;

use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
pub struct Flags {
    /// Table headers, tuner files, and folders of either
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The model to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = train(&flags.paths, &flags.output, common.seed)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(next::predict(&flags.output)))
}
