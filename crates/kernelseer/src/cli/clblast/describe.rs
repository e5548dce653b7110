//! `kernelseer clblast describe`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::train::describe;

use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
pub struct Flags {
    /// A model from `train`
    #[arg(value_name = "MODEL", required_unless_present = "model")]
    path: Option<PathBuf>,
    /// The same, as a flag
    #[arg(long, value_name = "MODEL", conflicts_with = "path")]
    model: Option<PathBuf>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let path = flags.path.or(flags.model).expect("one of them is required");
    let summary = describe(&path)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(next::predict(&path)))
}
