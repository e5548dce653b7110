//! `kernelseer clblast merge`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::merge::merge;

use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    /// Tuner files, or headers, with the rows to add
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// CLBlast's table headers; without them, new ones are made
    #[arg(long, value_name = "FOLDER")]
    into: Option<PathBuf>,
    /// Write the headers into this folder
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let summary = merge(&flags.paths, flags.into.as_deref(), &flags.output)?;
    console::summary(common.json, &summary, || summary.lines())
}
