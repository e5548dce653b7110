//! The model: the tables and timings that it was trained on, and the weights learnt from them.

pub(crate) mod correction;
pub(crate) mod kinship;
pub(crate) mod predictor;
mod profile;
pub(crate) mod ranking;
pub(crate) mod weights;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use kernelseer_core::files::ModelFormat;
use serde::{Deserialize, Serialize};
use weights::Weights;

use crate::known::Known;
use crate::{Corpus, Origin, Row, Slot};

const FORMAT: ModelFormat = ModelFormat { library: "clblast", version: 1 };

/// What a model was trained on.
#[derive(Debug, Serialize, Deserialize)]
pub struct About {
    /// The headers read.
    pub tables: usize,
    /// The tuner files read.
    pub tuner_files: usize,
    /// Devices with a tuned row or a timing.
    pub devices: usize,
    /// The same, by vendor.
    pub vendors: BTreeMap<String, usize>,
    /// The winners learnt from.
    pub tuned_rows: usize,
    /// Device rows and tuner files that kernelseer predicted, which are not learnt from.
    pub predicted_rows: usize,
    /// Devices with timings.
    pub timed_devices: usize,
    /// The results in the tuner files.
    pub timings: usize,
}

/// Predicts rows for any device.
pub struct Model {
    /// What it was trained on. The tables also serve to look devices up, and to be updated.
    pub corpus: Corpus,
    pub(crate) weights: Weights,
}

impl Model {
    /// Learns from the tuned rows and timings.
    pub fn train(corpus: Corpus, seed: u64) -> Result<Self> {
        let known = Known::all(&corpus);
        ensure!(!known.is_empty(), "there is nothing to learn from: no tuned row and no timing");
        Ok(Self { weights: Weights::fit(&Vec::from_iter(&known), seed), corpus })
    }

    /// Counts what it was trained on.
    pub fn about(&self) -> About {
        let (known, Corpus { tables, runs, .. }) = (Known::all(&self.corpus), &self.corpus);
        let mut vendors = BTreeMap::new();
        known.iter().for_each(|one| *vendors.entry(one.device.vendor.clone()).or_default() += 1);
        let entries = tables.iter().flat_map(|table| table.entries()).filter(|(_, entry)| !entry.is_default());
        let origins = entries.map(|(_, entry)| entry.origin()).chain(runs.iter().map(|run| run.origin));
        About {
            tables: tables.len(),
            tuner_files: runs.len(),
            devices: known.len(),
            vendors,
            tuned_rows: known.iter().map(|one| one.rows.len()).sum(),
            predicted_rows: origins.filter(|&origin| origin == Origin::Predicted).count(),
            timed_devices: known.iter().filter(|one| !one.timings.is_empty()).count(),
            timings: runs.iter().map(|run| run.trials.len()).sum(),
        }
    }

    /// By what factor each kind of kinship raises the weight of another device's row.
    pub fn kinship(&self) -> Vec<(&'static str, f64)> {
        kinship::FEATURES
            .iter()
            .zip(self.weights.kinship)
            .map(|((name, _), weight)| (*name, f64::from(weight).exp()))
            .collect()
    }

    /// Whether a file that starts like this is such a model.
    pub fn matches(start: &[u8]) -> bool {
        FORMAT.matches(start)
    }

    /// The contents of its file.
    pub fn encode(&self) -> Result<Vec<u8>> {
        FORMAT.encode(&self.about(), &(&self.corpus, &self.weights))
    }

    /// Reads its file.
    pub fn read(path: &Path) -> Result<Self> {
        FORMAT.read(path, |_: About, (corpus, weights): (Corpus, Weights)| {
            let fits = |slot: Slot, row: &Row| row.len() == slot.family.parameters().len();
            let tables =
                corpus.tables.iter().all(|table| table.entries().all(|(_, entry)| fits(table.slot, &entry.row)));
            let runs = corpus
                .runs
                .iter()
                .all(|run| run.trials.iter().map(|t| &t.0).chain([&run.best]).all(|r| fits(run.slot, r)));
            ensure!(tables && runs && weights.is_sound(), "the model's parts do not fit each other");
            Ok(Self { corpus, weights })
        })
    }
}
