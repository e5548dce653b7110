//! `train`: from files of results to a model's file.

use std::path::Path;

use anyhow::Result;

use crate::inputs::{Dataset, Inputs};
use crate::model::{About, Model};

/// A model of the inputs.
pub fn fit(inputs: &Inputs, seed: u64) -> Result<Model> {
    let Dataset { results, objective } = inputs.read()?;
    let model = Model::train(&results, &objective, seed)?;
    let used: usize = model.about.runs.iter().map(|run| run.measurements).sum();
    let unused = results.entries().count() - used;
    if unused > 0 {
        log::info!("{unused} entries are left out, since they are predictions or have no {}.", objective.name);
    }
    Ok(model)
}

/// Writes a model of the inputs, and returns what it was trained on.
pub fn train(inputs: &Inputs, output: &Path, seed: u64) -> Result<About> {
    let model = fit(inputs, seed)?;
    model.write(output)?;
    Ok(model.about)
}
