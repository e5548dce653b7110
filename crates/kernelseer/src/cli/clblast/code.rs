//! `kernelseer clblast code`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::code::write_code;
use kernelseer_clblast::space::Version;

use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
pub struct Flags {
    /// Tuner files of any number of devices, headers, and folders of either
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Pass over the rows that this release gets wrong [default: take the fastest, for the releases that get them right]
    #[arg(long, value_name = "VERSION")]
    clblast_version: Option<Version>,
    /// The file to write, in the language of its name's ending: .c, .h, .cpp, .hpp or .py
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = write_code(&flags.paths, &flags.output, flags.clblast_version)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(next::use_code(&flags.output)))
}
