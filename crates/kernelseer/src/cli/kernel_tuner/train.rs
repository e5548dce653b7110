//! `kernelseer train` and `kernelseer describe`

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_kernel_tuner::Model;
use kernelseer_kernel_tuner::train::train;

use super::flags::InputFlags;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    inputs: InputFlags,
    /// The model to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

#[derive(Args)]
pub struct DescribeFlags {
    /// A model
    model: PathBuf,
}

fn predict(model: &Path) -> Next {
    let start = Next::command("predict a table; --device and --size name a new GPU or size", "kernelseer predict");
    start.flag("model", [model]).flag("output", [unused("results.json")])
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    check_output(&flags.output, &flags.inputs.files)?;
    let about = train(&flags.inputs.into(), &flags.output, common.seed)?;
    console::summary(common.json, &about, || about.lines())?;
    Ok(Ending::done(predict(&flags.output)))
}

pub fn describe(flags: DescribeFlags, common: Common) -> Result<Ending> {
    let about = Model::read(&flags.model)?.about;
    console::summary(common.json, &about, || about.lines())?;
    Ok(Ending::done(predict(&flags.model)))
}
