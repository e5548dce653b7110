//! What earlier runs of a kernel say about a GPU and size that they do not cover.
//!
//! Each run is a source of merits: the share of its best speed that a configuration reaches. A new
//! GPU or size is expected to be a weighted mean of the sources that are most akin to it. How the
//! weights fall, and how a new run strays from that mean, are learnt by leaving each run out in turn.

mod features;
mod fit;
mod prior;
mod source;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{ModelFormat, write_whole};
use kernelseer_learn::surrogate::Scales;
pub(crate) use prior::warp;
pub use prior::{Estimate, Prior};
use serde::{Deserialize, Serialize};
use source::{Rows, Source};

use crate::space::{check_names, order_of, values_in};
use crate::{Config, Objective, Results, Size};
pub(crate) use features::Features;

/// The file of a model.
pub const MODEL_FORMAT: ModelFormat = ModelFormat { library: "kernel-tuner", version: 1 };

/// One run that a model was trained on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trained {
    /// The GPU.
    pub device: String,
    /// The problem's size.
    pub size: Size,
    /// Its entries, failures included.
    pub measurements: usize,
    /// Those that failed.
    pub failures: usize,
    /// Whether its file kept only the best.
    pub winners_only: bool,
    /// The best value of the objective.
    pub best: Option<f64>,
}

/// What a model was trained on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About {
    /// The kernel's name, which may be empty.
    pub kernel: String,
    /// Its tunable parameters.
    pub parameters: Vec<String>,
    /// What is optimised.
    pub objective: Objective,
    /// The runs.
    pub runs: Vec<Trained>,
}

/// How much a source counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Kinship {
    /// The weight of a GPU of the same vendor, where any other has 1.
    vendor: f64,
    /// The weight of the same GPU, where another of its product line has 1.
    card: f64,
    /// How fast the logarithm of the weight falls with the distance between sizes.
    size: f64,
    /// The share of the trees' estimate in the merit of a configuration that was measured.
    smoothing: f32,
}

#[derive(Serialize, Deserialize)]
struct Learnt {
    rows: Vec<Arc<Rows>>,
    kinship: Kinship,
    scales: Scales,
}

/// A kernel's earlier runs, and what was learnt of how they relate.
#[derive(Clone)]
pub struct Model {
    /// What it was trained on.
    pub about: About,
    sources: Vec<Arc<Source>>,
    kinship: Kinship,
    scales: Scales,
}

impl Model {
    fn new(about: About, Learnt { rows, kinship, scales }: Learnt) -> Result<Self> {
        check_names(&about.parameters)?;
        let (count, configs) =
            (about.parameters.len(), || rows.iter().flat_map(|rows| rows.iter().map(|(config, _)| config)));
        let whole = rows.len() == about.runs.len() && rows.iter().all(|rows| !rows.is_empty());
        ensure!(whole && configs().all(|config| config.len() == count), "the model's parts do not fit each other");
        ensure!(rows.iter().any(|rows| rows.iter().any(|(_, value)| value.is_some())), "no measured configuration ran");
        let features = Arc::new(Features::new(&about.parameters, &values_in(count, configs())));
        let source = |(rows, run): (&Arc<Rows>, &Trained)| {
            Source::new(rows.clone(), run.winners_only, &about.objective, features.clone())
        };
        Ok(Self { sources: rows.iter().zip(&about.runs).map(source).map(Arc::new).collect(), about, kinship, scales })
    }

    /// Holds the measurements among `results`, and has not yet learnt how its runs relate.
    pub(crate) fn unfitted(results: &Results, objective: &Objective) -> Result<Self> {
        let (mut runs, mut all) = (Vec::new(), Vec::new());
        for run in &results.runs {
            let measured = run.entries.iter().filter(|entry| !entry.is_predicted());
            let usable = measured.filter(|entry| entry.failure.is_some() || entry.value(objective).is_some());
            let rows = Rows::from_iter(usable.map(|entry| (entry.config.clone(), entry.value(objective))));
            if !rows.is_empty() {
                runs.push(Trained {
                    device: run.device.clone(),
                    size: run.size.clone(),
                    measurements: rows.len(),
                    failures: rows.iter().filter(|(_, value)| value.is_none()).count(),
                    winners_only: run.winners_only,
                    best: objective.scale(rows.iter().filter_map(|(_, value)| *value)).map(|scale| scale.best),
                });
                all.push(rows.into());
            }
        }
        let about = About {
            kernel: results.kernel.clone(),
            parameters: results.names.clone(),
            objective: objective.clone(),
            runs,
        };
        Self::new(about, Learnt { rows: all, kinship: Kinship::usual(), scales: Scales::default() })
    }

    /// Learns from the measurements among `results`. Predictions among them are left out.
    pub fn train(results: &Results, objective: &Objective, seed: u64) -> Result<Self> {
        Self::unfitted(results, objective)?.fitted(seed)
    }

    /// With only the runs that `keep` says yes to, and nothing that was learnt from the others.
    pub(crate) fn only(&self, keep: impl Fn(&Trained) -> bool) -> Result<Self> {
        let kept = self.about.runs.iter().zip(&self.sources).filter(|(run, _)| keep(run));
        let (runs, sources): (Vec<_>, Vec<_>) = kept.map(|(run, source)| (run.clone(), source.clone())).unzip();
        ensure!(runs.iter().any(|run| run.best.is_some()), "no other run has a configuration that ran");
        Ok(Self {
            about: About { runs, ..self.about.clone() },
            sources,
            kinship: Kinship::usual(),
            scales: Scales::default(),
        })
    }

    fn learnt(&self) -> Learnt {
        let rows = self.sources.iter().map(|source| source.rows.clone()).collect();
        Learnt { rows, kinship: self.kinship, scales: self.scales.clone() }
    }

    /// Reads a model's file.
    pub fn read(path: &Path) -> Result<Self> {
        MODEL_FORMAT.read(path, Self::new)
    }

    /// Writes its file, whole or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        let bytes = MODEL_FORMAT.encode(&self.about, &self.learnt())?;
        write_whole(path, &bytes)
    }

    /// With its parameters in this order, or an error that says how they differ.
    pub fn reordered(self, names: &[String]) -> Result<Self> {
        if self.about.parameters == names {
            return Ok(self);
        }
        let (order, mut learnt) =
            (order_of(&self.about.parameters, names).context("the model is of another kernel")?, self.learnt());
        for (config, _) in learnt.rows.iter_mut().flat_map(Arc::make_mut) {
            *config = order.iter().map(|&index| config[index].clone()).collect();
        }
        Self::new(About { parameters: names.into(), ..self.about }, learnt)
    }

    /// The configurations that were seen to run, some of them more than once.
    pub fn seen_to_run(&self) -> impl Iterator<Item = Config> {
        self.sources.iter().flat_map(|source| source.ranked.iter().cloned())
    }
}
