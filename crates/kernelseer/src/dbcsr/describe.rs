//! `kernelseer describe`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_engine::{Model, shipped};

use crate::console;
use crate::dbcsr::models;
use crate::flags::Common;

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
