//! The model's file.

use std::path::Path;

use anyhow::{Result, ensure};
use kernelseer_core::files::ModelFormat;

use super::{About, Learnt, Model};
use crate::kernel::features::KERNEL;
use crate::kernel::{Config, Shape};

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
        FORMAT.decode(bytes).and_then(|(about, learnt)| Self::checked(about, learnt))
    }

    fn checked(about: About, learnt: Learnt) -> Result<Self> {
        ensure!(!about.sources.is_empty(), "the model names no GPU that it learnt from");
        about.sources.iter().chain([&about.device]).try_for_each(|device| device.limits.checked().map(drop))?;
        let mut shapes = learnt.shapes.iter().chain(learnt.entries.iter().map(|(shape, ..)| shape));
        shapes.try_for_each(|&Shape { m, n, k }| Shape::new(m, n, k).map(drop))?;
        learnt.entries.iter().try_for_each(|(_, config, _)| config.to_string().parse::<Config>().map(drop))?;
        learnt.errors.check()?;
        learnt.members.iter().try_for_each(|member| member.check())?;
        learnt.fails.check(KERNEL)?;
        Ok(Self { about, learnt })
    }
}
