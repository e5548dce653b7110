//! The model's file.

use std::path::Path;

use anyhow::{Result, ensure};
use kernelseer_core::files::ModelFormat;
use kernelseer_learn::Network;

use super::about::About;
use super::fitted::{Learnt, Model};
use super::inputs::ITEM_WIDTH_OF_VERSION_1;
use crate::kernel::features::{AccessFeatures, KernelFeatures, StreamFeatures, WorkloadFeatures};
use crate::kernel::{Config, Shape};

/// The version has to rise with any change of the stored fields or of the features.
const FORMAT: ModelFormat = ModelFormat { library: "dbcsr", version: 2 };

/// Gives the networks of version 1 the features that they lack, with weights of 0. Every estimate stays as it was.
fn add_later_features(learnt: &mut Learnt) {
    let add = |network: &mut Network, context_width: usize| {
        if network.check(ITEM_WIDTH_OF_VERSION_1, context_width, 1).is_ok() {
            network.append_items(AccessFeatures::WIDTH);
            network.insert_contexts(WorkloadFeatures::WIDTH, StreamFeatures::WIDTH);
        }
    };
    for member in &mut learnt.members {
        add(&mut member.speed, WorkloadFeatures::WIDTH);
    }
    if let Some(network) = &mut learnt.intervals.difficulty {
        add(network, WorkloadFeatures::WIDTH + 1);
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
        add_later_features(&mut learnt);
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
