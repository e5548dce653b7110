//! `kernelseer clblast evaluate`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::evaluate::{Options, evaluate};

use super::flags::SelectionFlags;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
pub struct Flags {
    /// Table headers, tuner files, and folders of either
    #[arg(value_name = "PATH", required_unless_present = "model")]
    paths: Vec<PathBuf>,
    /// Also take the tables and timings that this model was trained on; its weights are fitted anew
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Score only the devices whose name, vendor or architecture contains this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    #[command(flatten)]
    selection: SelectionFlags,
    /// The measurements that the replay of `tune` takes for each table
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    budget: u16,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let options = Options {
        paths: flags.paths,
        model: flags.model,
        only: flags.only.unwrap_or_default(),
        selection: flags.selection.into(),
        budget: flags.budget.into(),
        seed: common.seed,
    };
    let summary = evaluate(&options)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(None))
}
