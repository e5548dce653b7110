//! A trained model and its file: the tables and timings that it was trained on, and the weights learnt from them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use kernelseer_core::files::ModelFormat;
use serde::{Deserialize, Serialize};

use super::census::Census;
use super::fit::{self, fit_weights};
use super::known::KnownDevice;
use super::similarity::LABELS;
use super::weights::Weights;
use crate::formats::{Corpus, Exclusion, Origin, Table, TunerFile};
use crate::space::{Row, Slot};

/// The version rises with any change to the order or the types of the stored fields. Version 2 added the
/// exclusions, of which version 1 is taken to have none.
const FORMAT: ModelFormat = ModelFormat { library: "clblast", version: 2 };
/// As much as a model may have when it is read.
const MAX_BYTES: usize = 256 << 20;

/// What a model was trained on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct About {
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

/// The line of JSON in a model's file.
#[derive(Serialize, Deserialize)]
struct Preface {
    #[serde(flatten)]
    about: About,
    #[serde(default)]
    exclusions: Vec<Exclusion>,
}

/// The devices that there is something to learn from.
fn devices_with_rows(corpus: &Corpus) -> Result<Vec<KnownDevice>> {
    let mut known = Census::of(corpus)?.devices;
    known.retain(KnownDevice::has_rows);
    Ok(known)
}

/// Predicts rows for any device.
#[derive(Serialize, Deserialize)]
pub struct Model {
    /// What it was trained on. The tables also serve to look devices up, and to be updated.
    pub(crate) corpus: Corpus,
    pub(super) weights: Weights,
}

impl Model {
    /// Learns from the tuned rows and timings.
    pub(crate) fn train(corpus: Corpus, seed: u64) -> Result<Self> {
        let known = devices_with_rows(&corpus)?;
        ensure!(!known.is_empty(), "there is nothing to learn from: no tuned row and no timing");
        let known: Vec<&KnownDevice> = known.iter().collect();
        Ok(Self { weights: fit_weights(&known, seed), corpus })
    }

    /// One that has learnt nothing, and so expects the same of every row.
    pub(crate) fn blank() -> Self {
        Self { corpus: Corpus::default(), weights: fit::prior_weights() }
    }

    /// Counts what it was trained on.
    pub(crate) fn about(&self) -> Result<About> {
        let Corpus { tables, tuner_files, .. } = &self.corpus;
        let known = devices_with_rows(&self.corpus)?;
        let mut vendors = BTreeMap::new();
        for KnownDevice { device, .. } in &known {
            *vendors.entry(device.vendor.clone()).or_default() += 1;
        }
        let device_rows = tables.iter().flat_map(Table::entries).filter(|(_, entry)| !entry.is_default());
        let origins = device_rows.map(|(_, entry)| entry.origin()).chain(tuner_files.iter().map(|file| file.origin));
        Ok(About {
            tables: tables.len(),
            tuner_files: tuner_files.len(),
            devices: known.len(),
            vendors,
            tuned_rows: known.iter().map(|device| device.rows.len()).sum(),
            predicted_rows: origins.filter(|&origin| origin == Origin::Predicted).count(),
            timed_devices: known.iter().filter(|device| !device.timings.is_empty()).count(),
            timings: tuner_files.iter().map(|file| file.timings.len()).sum(),
        })
    }

    /// For each kind of likeness, the factor by which it raises the weight of another device's row.
    pub(crate) fn similarity_factors(&self) -> Vec<(&'static str, f64)> {
        let factors = self.weights.similarity.values().map(|weight| f64::from(weight).exp());
        LABELS.values().into_iter().zip(factors).collect()
    }

    /// Whether a file that starts like this is such a model.
    pub(crate) fn matches(start: &[u8]) -> bool {
        FORMAT.matches(start)
    }

    /// The contents of its file.
    pub(crate) fn encode(&self, about: &About) -> Result<Vec<u8>> {
        let bytes =
            FORMAT.encode(&Preface { about: about.clone(), exclusions: self.corpus.exclusions.clone() }, self)?;
        ensure!(bytes.len() <= MAX_BYTES, "the model would be larger than the limit of {} MiB", MAX_BYTES >> 20);
        Ok(bytes)
    }

    /// Whether every row has its family's length, and the weights can be used.
    fn is_sound(&self) -> bool {
        let fits = |slot: Slot, row: &Row| row.len() == slot.family.dimensions().len();
        let is_sound_table = |table: &Table| table.entries().all(|(_, entry)| fits(table.slot, &entry.row));
        let is_sound_file = |file: &TunerFile| {
            fits(file.slot, &file.best) && file.timings.iter().all(|timing| fits(file.slot, &timing.row))
        };
        let is_sound_exclusion = |Exclusion { slot, rows, .. }: &Exclusion| rows.iter().all(|row| fits(*slot, row));
        self.corpus.tables.iter().all(is_sound_table)
            && self.corpus.exclusions.iter().all(is_sound_exclusion)
            && self.corpus.tuner_files.iter().all(is_sound_file)
            && self.weights.is_sound()
    }

    /// Reads its file.
    pub fn read(path: &Path) -> Result<Self> {
        FORMAT.read(path, |preface: Preface, mut model: Self| {
            model.corpus.exclusions = preface.exclusions;
            ensure!(model.is_sound(), "the model's parts do not fit each other");
            // A model of version 1 may hold times that cannot be real.
            let screened = |file: TunerFile| {
                let name = format!("{}: {} of {}", path.display(), file.slot, file.device);
                file.screened(&mut |warning| log::warn!("{name}: {warning}"))
            };
            model.corpus.tuner_files = model.corpus.tuner_files.into_iter().filter_map(screened).collect();
            Ok(model)
        })
    }
}
