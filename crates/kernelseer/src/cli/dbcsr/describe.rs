//! `kernelseer describe`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::describe::describe;

use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
pub struct Flags {
    /// A model [default: all built-in ones]
    model: Option<PathBuf>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = describe(flags.model.as_deref())?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(flags.model.map(|model| next::predict(&model, &summary.models[0], None))))
}
