//! Telling the user which model a job uses.

use std::path::Path;

use anyhow::{Result, ensure};

use super::fitted::Model;
use crate::kernel::Device;

impl Model {
    /// Refuses the model in this file if it cannot estimate a tensor-core kernel.
    pub(crate) fn ensure_tensor_kernels(&self, path: &Path) -> Result<()> {
        ensure!(
            self.has_tensor_kernels(),
            "{}: this model knows no tensor-core kernel; `kernelseer tune --tensor-cores --save-model` makes one",
            path.display()
        );
        Ok(())
    }

    /// Tells the user that this model is used, and if it has no data of the device. A built-in one has no `path`.
    pub(crate) fn announce(&self, path: Option<&Path>, device: &Device) {
        let origin = path.map_or("built in".into(), Path::to_string_lossy);
        log::info!("Model: {origin} ({})", self.about);
        if let Some(caveat) = self.about.stream_caveat() {
            log::info!("{caveat}");
        }
        if !self.about.knows(&device.limits) {
            log::info!(
                "The model has no data of the {}; its estimates are carried over from the {}. \
                 This is transfer, not measurement.",
                device.name,
                self.about.source_names()
            );
        }
        if self.about.sources.iter().all(|source| source.limits.is_amd() != device.limits.is_amd()) {
            log::warn!("{}", other_vendor_warning(device));
        }
    }
}

/// The figures are those of `docs/benchmarks.md`.
fn other_vendor_warning(device: &Device) -> String {
    let name = &device.name;
    if !device.limits.is_amd() {
        return format!(
            "The model knows only AMD's GPUs, and the {name} is NVIDIA's. A built-in model is nearer to it."
        );
    }
    format!(
        "The model knows only NVIDIA's GPUs, and the {name} is AMD's. The built-in model picks the algorithm of 28% of \
         the Mi250's tuned entries, and a model of the Mi100's table 87%; neither was timed. Train on DBCSR's nearest \
         AMD table (`kernelseer train parameters_Mi250.json -o amd.model`), and name that with --model."
    )
}
