//! `kernelseer describe`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::model::{Model, shipped};

use crate::cli::console;
use crate::cli::dbcsr::models;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    /// A model [default: all built-in ones]
    model: Option<PathBuf>,
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let models = flags.model.map_or_else(shipped::all, |path| Ok(vec![Model::read(&path)?]))?;
    let abouts = Vec::from_iter(models.iter().map(|model| &model.about));
    console::summary(common.json, &abouts, || {
        Vec::from_iter(abouts.iter().map(|about| models::describe(about))).join(&String::new())
    })
}
