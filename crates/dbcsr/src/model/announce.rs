//! Telling the user which model a job uses.

use std::path::Path;

use super::fitted::Model;
use crate::kernel::Device;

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
