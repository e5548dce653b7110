//! The model as an ensemble of sources, and its file.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::write_model;
use kernelseer_learn::surrogate::Scales;
use serde::{Deserialize, Serialize};

use super::about::{About, TrainingRun};
use super::features::Features;
use super::merit::MeritScale;
use super::source::Source;
use super::weighting::Weighting;
use crate::formats::{MODEL_FORMAT, MODEL_FORMAT_WITHOUT_TUPLES};
use crate::results::{Objective, Observation, RecordedRun, Results, lowest_possible};
use crate::space::{Config, Reordering, Value, check_names, values_in};

/// A prediction weighs so many configurations of each run, which takes a few seconds. The slower ones would hardly win.
const MAX_SEEN_IN_A_RUN: usize = 1 << 18;

/// The binary part of a model's file.
#[derive(Serialize, Deserialize)]
struct Learnt {
    /// Those of each run.
    observations: Vec<Arc<Vec<Observation>>>,
    weighting: Weighting,
    scales: Scales,
}

/// A kernel's earlier runs, and what was learnt of how they relate.
#[derive(Clone)]
pub struct Model {
    /// What it was trained on.
    pub about: About,
    /// One for each of those runs.
    pub(super) sources: Vec<Arc<Source>>,
    pub(super) weighting: Weighting,
    /// Those of the search's Gaussian process.
    pub(super) scales: Scales,
}

/// What can be learnt from in a run: its failures, and its measured values of the objective.
fn observations_in(run: &RecordedRun, objective: &Objective) -> Vec<Observation> {
    run.entries
        .iter()
        .filter(|entry| !entry.is_predicted())
        .filter(|entry| entry.failure.is_some() || entry.value(objective).is_some())
        .map(|entry| Observation::of(entry, objective))
        .collect()
}

fn summarise(run: &RecordedRun, observations: &[Observation], objective: &Objective) -> TrainingRun {
    let values = observations.iter().filter_map(|observation| observation.value);
    TrainingRun {
        device: run.device.clone(),
        size: run.size.clone(),
        measurements: observations.len(),
        failures: observations.len() - values.clone().count(),
        winners_only: run.winners_only,
        best: MeritScale::of(objective, values).map(|scale| scale.best),
    }
}

/// Takes out of a model the values that `train` has not always left out, and returns how many they were.
fn leave_out_impossible(about: &mut About, learnt: &mut Learnt) -> usize {
    let mut count = 0;
    for (run, observations) in about.runs.iter_mut().zip(&mut learnt.observations) {
        let values = observations.iter().filter_map(|observation| observation.value);
        let Some(lowest) = lowest_possible(&about.objective.name, values) else { continue };
        let is_impossible = |observation: &mut Observation| observation.value.is_some_and(|value| value < lowest);
        count += Arc::make_mut(observations).extract_if(.., is_impossible).count();
        let recorded = RecordedRun { winners_only: run.winners_only, ..RecordedRun::new(&run.device, &run.size) };
        *run = summarise(&recorded, observations, &about.objective);
    }
    if count > 0 {
        about.runs.retain(|run| run.measurements > 0);
        learnt.observations.retain(|observations| !observations.is_empty());
    }
    count
}

impl Model {
    /// Checks that the two parts of a file fit each other.
    fn new(about: About, Learnt { observations, weighting, scales }: Learnt) -> Result<Self> {
        check_names(&about.parameters)?;
        let parameters = about.parameters.len();
        let all = observations.iter().flat_map(|of_run| of_run.iter());
        let configs = all.clone().map(|observation| &observation.config);
        let has_each_run = observations.len() == about.runs.len() && observations.iter().all(|run| !run.is_empty());
        let has_each_parameter = configs.clone().all(|config| config.len() == parameters);
        ensure!(has_each_run && has_each_parameter, "the model's parts do not fit each other");
        ensure!(all.clone().any(|observation| observation.value.is_some()), "no measured configuration ran");

        let features = Arc::new(Features::new(&about.parameters, &values_in(parameters, configs)));
        let mut sources = Vec::new();
        for (observations, run) in observations.iter().zip(&about.runs) {
            let source = Source::new(observations.clone(), run.winners_only, &about.objective, features.clone());
            sources.push(Arc::new(source));
        }
        Ok(Self { about, sources, weighting, scales })
    }

    /// Holds the measurements among `results`, and has not yet learnt how its runs relate.
    pub(crate) fn unfitted(results: &Results, objective: &Objective) -> Result<Self> {
        let mut about = About {
            kernel: results.kernel.clone(),
            parameters: results.names.clone(),
            objective: objective.clone(),
            runs: Vec::new(),
        };
        let mut learnt = Learnt { observations: Vec::new(), weighting: Weighting::USUAL, scales: Scales::default() };
        for run in &results.runs {
            let observations = observations_in(run, objective);
            if !observations.is_empty() {
                about.runs.push(summarise(run, &observations, objective));
                learnt.observations.push(observations.into());
            }
        }
        Self::new(about, learnt)
    }

    /// With only the runs that `keep` says yes to, and nothing that was learnt from the others. `None` if nothing ran
    /// in those.
    pub(crate) fn only(&self, keep: impl Fn(&TrainingRun) -> bool) -> Option<Self> {
        let kept = self.about.runs.iter().zip(&self.sources).filter(|(run, _)| keep(run));
        let (runs, sources): (Vec<_>, Vec<_>) = kept.map(|(run, source)| (run.clone(), source.clone())).unzip();
        if runs.iter().all(|run| run.best.is_none()) {
            return None;
        }
        let about = About { runs, ..self.about.clone() };
        Some(Self { about, sources, weighting: Weighting::USUAL, scales: Scales::default() })
    }

    /// With what another model has learnt of how runs relate.
    pub(crate) fn fitted_as(&self, other: &Self) -> Self {
        Self { weighting: other.weighting, scales: other.scales.clone(), ..self.clone() }
    }

    /// As [`Self::only`], with all but this one of its own runs.
    pub(super) fn without(&self, left_out: &TrainingRun) -> Option<Self> {
        self.only(|run| !std::ptr::eq(run, left_out))
    }

    fn learnt(&self) -> Learnt {
        let observations = self.sources.iter().map(|source| source.observations.clone()).collect();
        Learnt { observations, weighting: self.weighting, scales: self.scales.clone() }
    }

    /// Reads a model's file.
    pub fn read(path: &Path) -> Result<Self> {
        MODEL_FORMAT.read(path, |mut about, mut learnt| {
            let count = leave_out_impossible(&mut about, &mut learnt);
            if count > 0 {
                log::warn!("{}: {count} of its values are left out as impossible; train it again.", path.display());
            }
            Self::new(about, learnt)
        })
    }

    /// Writes its file, whole or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        let observations = self.sources.iter().flat_map(|source| source.observations.iter());
        let mut values = observations.flat_map(|observation| observation.config.iter());
        let has_tuples = values.any(|value| matches!(value, Value::Tuple(_)));
        let format = if has_tuples { MODEL_FORMAT } else { MODEL_FORMAT_WITHOUT_TUPLES };
        write_model(path, &format.encode(&self.about, &self.learnt())?)
    }

    /// With its parameters in this order, or an error that says how they differ.
    pub(crate) fn reordered(self, names: &[String]) -> Result<Self> {
        if self.about.parameters == names {
            return Ok(self);
        }
        let reordering = Reordering::new(&self.about.parameters, names).context("the model is of another kernel")?;
        let mut learnt = self.learnt();
        for observation in learnt.observations.iter_mut().flat_map(Arc::make_mut) {
            observation.config = reordering.apply(&observation.config);
        }
        Self::new(About { parameters: names.into(), ..self.about }, learnt)
    }

    /// The configurations that were seen to run, some of them more than once. Of a very long run, only the best.
    pub(crate) fn seen_to_run(&self) -> Vec<Config> {
        self.sources.iter().flat_map(|source| source.ranked.iter().take(MAX_SEEN_IN_A_RUN).cloned()).collect()
    }
}
