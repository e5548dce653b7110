//! The model's file.

use std::path::Path;

use anyhow::{Result, ensure};
use kernelseer_core::files::ModelFormat;
use kernelseer_learn::Network;

use super::about::About;
use super::fitted::{Learnt, Model};
use super::inputs::ITEM_WIDTH;
use super::member::Member;
use crate::kernel::features::{KernelFeatures, StreamFeatures, WorkloadFeatures};
use crate::kernel::{Config, Shape};

/// The version has to rise with any change of the stored fields or of the features.
const FORMAT: ModelFormat = ModelFormat { library: "dbcsr", version: 2 };

/// The networks of version 1 lack them. They get weights of 0, which leaves every estimate as it was.
fn add_stream_features(learnt: &mut Learnt) {
    let add = |network: &mut Network| network.insert_contexts(WorkloadFeatures::WIDTH, StreamFeatures::WIDTH);
    let is_version_1 = |member: &Member| member.speed.check(ITEM_WIDTH, WorkloadFeatures::WIDTH, 1).is_ok();
    if learnt.members.iter().all(is_version_1) {
        learnt.members.iter_mut().for_each(|member| add(&mut member.speed));
        let difficulty = learnt.intervals.difficulty.iter_mut();
        difficulty.filter(|network| network.check(ITEM_WIDTH, WorkloadFeatures::WIDTH + 1, 1).is_ok()).for_each(add);
    }
}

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
    fn checked(about: About, mut learnt: Learnt) -> Result<Self> {
        add_stream_features(&mut learnt);
        ensure!(!about.sources.is_empty(), "the model names no GPU that it learnt from");
        for device in about.sources.iter().chain(&about.stream_sources).chain([&about.device]) {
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
