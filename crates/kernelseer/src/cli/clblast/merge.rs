//! `kernelseer clblast merge`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::merge::merge;
use kernelseer_clblast::space::Version;

use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
pub struct Flags {
    /// Tuner files, or headers, with the rows to add
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// CLBlast's table headers; without them, new ones are made
    #[arg(long, value_name = "FOLDER")]
    into: Option<PathBuf>,
    /// Pass over the rows that this release gets wrong [default: the release that the headers' layout tells]
    #[arg(long, value_name = "VERSION")]
    clblast_version: Option<Version>,
    /// Write the headers into this folder
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = merge(&flags.paths, flags.into.as_deref(), &flags.output, flags.clblast_version)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(next::check(&flags.output)))
}
