//! `kernelseer clblast check`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::check::check;

use super::flags::RestrictionFlags;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next};

#[derive(Args)]
pub struct Flags {
    /// Table headers, tuner files, and folders of either
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    restrictions: RestrictionFlags,
}

/// The answer is whether nothing is illegal or duplicated.
pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = check(&flags.paths, flags.restrictions.into())?;
    console::summary(common.json, &summary, || summary.lines())?;
    let mend = || Next::advice("delete those rows, or find legal ones with `kernelseer clblast tune`");
    Ok(Ending::answer(summary.passed(), (!summary.passed()).then(mend)))
}
