//! The model's file.

use std::path::Path;

use anyhow::{Result, ensure};
use kernelseer_core::files::ModelFormat;

use super::about::About;
use super::fitted::{Learnt, Model};
use crate::kernel::features::KernelFeatures;
use crate::kernel::{Config, Shape};

/// The version has to rise with any change of the stored fields or of the features.
const FORMAT: ModelFormat = ModelFormat { library: "dbcsr", version: 1 };

impl Model {
    /// The contents of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        FORMAT.encode(&self.about, &self.learnt)
    }

    /// Reads a model's file.
    pub fn read(path: &Path) -> Result<Self> {
        FORMAT.read(path, Self::checked)
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (about, learnt) = FORMAT.decode(bytes)?;
        Self::checked(about, learnt)
    }

    /// Decoding bypasses the constructors, so their checks are made here.
    fn checked(about: About, learnt: Learnt) -> Result<Self> {
        ensure!(!about.sources.is_empty(), "the model names no GPU that it learnt from");
        for device in about.sources.iter().chain([&about.device]) {
            device.limits.checked()?;
        }
        let tuned_shapes = learnt.entries.iter().map(|entry| &entry.shape);
        for &Shape { m, n, k } in learnt.shapes.all.iter().chain(tuned_shapes) {
            Shape::new(m, n, k)?;
        }
        for entry in &learnt.entries {
            entry.config.to_string().parse::<Config>()?;
        }
        learnt.intervals.check()?;
        for member in &learnt.members {
            member.check()?;
        }
        learnt.failures.classifier.check(KernelFeatures::WIDTH)?;
        Ok(Self { about, learnt })
    }
}
