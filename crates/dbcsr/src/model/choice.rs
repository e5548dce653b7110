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
    model.announce(path, device.unwrap_or(&model.about.device));
    Ok(model)
}

impl Model {
    /// Tells the user that this model is used, and if it has no data of the device. A built-in one has no `path`.
    pub(crate) fn announce(&self, path: Option<&Path>, device: &Device) {
        let origin = path.map_or("built in".into(), Path::to_string_lossy);
        log::info!("Model: {origin} ({})", self.about);
        if !self.about.knows(&device.limits) {
            log::info!(
                "The model has no data of the {}; its estimates are carried over from the {}. \
                 This is transfer, not measurement.",
                device.name,
                self.about.source_names()
            );
        }
    }
}
