//! Which model a job uses.

use std::path::Path;

use anyhow::Result;

use super::{Model, shipped};
use crate::kernel::Device;

/// The named model, or else the built-in one nearest to the device. Says which it is.
pub fn choose(path: Option<&Path>, device: Option<&Device>) -> Result<Model> {
    let model = match (path, device) {
        (Some(path), _) => Model::read(path)?,
        (None, Some(device)) => shipped::nearest(device)?,
        (None, None) => shipped::default()?,
    };
    log::info!("Model: {} ({})", path.map_or("built in".into(), Path::to_string_lossy), model.about);
    let device = device.unwrap_or(&model.about.device);
    if !model.about.knows(&device.limits) {
        log::info!(
            "The model has no data of the {}; its estimates are carried over from the {}. \
             This is transfer, not measurement.",
            device.name,
            model.about.source_names()
        );
    }
    Ok(model)
}
