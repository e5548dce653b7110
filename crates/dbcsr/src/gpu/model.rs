//! The model and the GPU of a job that estimates. Each may follow from the other, so they are chosen together.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::rule::Hints;
use super::stated::Stated;
use crate::kernel::Device;
use crate::model::{Estimator, Model, shipped};

/// What the user says of the two.
#[derive(Clone, Debug, Default)]
pub struct ModelOptions {
    /// `None` takes the built-in model that is nearest to the GPU.
    pub path: Option<PathBuf>,
    /// `None` leaves it to the other [`Hints`].
    pub device: Option<Device>,
    /// Whether the job has tensor-core kernels. If not, no model chooses one.
    pub tensor_cores: bool,
}

/// A model, and the GPU that it is applied to.
#[derive(Clone, Debug)]
pub struct ModelOnGpu {
    /// The model.
    pub model: Model,
    /// The GPU, which need not be the model's own.
    pub device: Device,
}

impl ModelOptions {
    /// Chooses both, and tells the user which they are. `stated` and `files` are the job's other [`Hints`].
    pub fn choose(&self, stated: Option<&Stated>, files: &[&Path]) -> Result<ModelOnGpu> {
        self.choose_beside(stated, files, &[])
    }

    /// The same for a job with `others`: files whose names have no say, but should not pass unnoticed.
    pub(crate) fn choose_beside(
        &self,
        stated: Option<&Stated>,
        files: &[&Path],
        others: &[&Path],
    ) -> Result<ModelOnGpu> {
        let named = self.path.as_deref().map(Model::read).transpose()?;
        let models_device = named.as_ref().map(|model| &model.about.device);
        let decision = Hints { flag: self.device.as_ref(), stated, model: models_device, files }.announce()?;
        decision.warn_of_names_in(others);
        let device = decision.device;
        if self.tensor_cores {
            device.announce_tensor_cores()?;
        }
        let model = match named.zip(self.path.as_deref()) {
            Some((model, path)) => self.fit_to_job(model, path, &device)?,
            None => shipped::for_job(&device, self.tensor_cores)?,
        };
        model.announce(self.path.as_deref(), &device);
        Ok(ModelOnGpu { model, device })
    }

    /// The user's model, choosing among the kernels that the job has.
    fn fit_to_job(&self, model: Model, path: &Path, device: &Device) -> Result<Model> {
        if !self.tensor_cores {
            return Ok(model.without_tensor_kernels());
        }
        if device.limits.has_fast_fp64_mma() {
            model.ensure_tensor_kernels(path)?;
        }
        Ok(model)
    }
}

impl ModelOnGpu {
    /// The model's estimates for the GPU.
    pub fn estimator(&self) -> Estimator<'_> {
        Estimator { model: &self.model, device: &self.device.limits }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_built_in_model_follows_the_gpu_and_the_gpu_follows_a_named_model() {
        let built_in = ModelOptions::default().choose(None, &[Path::new("h200.json")]).unwrap();
        assert_eq!(built_in.model.about.device.name, "H200");

        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, built_in.model.to_bytes().unwrap()).unwrap();
        let named = ModelOptions { path: Some(file.path().into()), ..ModelOptions::default() };
        assert_eq!(named.choose(None, &[Path::new("parameters_H100.json")]).unwrap().device.name, "H200");
    }
}
