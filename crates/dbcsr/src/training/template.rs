//! All of a model that follows from its data and its prior without training a network.

use std::collections::BTreeSet;

use anyhow::Result;
use kernelseer_core::stats::mean;

use super::data::Data;
use super::failures;
use super::settings::Training;
use super::winner::Winner;
use crate::kernel::{Device, Observation, Scope, Workload};
use crate::model::about::{About, Quality};
use crate::model::conformal::Intervals;
use crate::model::estimator::Estimator;
use crate::model::failures::Failures;
use crate::model::fitted::{Learnt, Model, SeenShapes, TunedEntry};
use crate::model::member::Member;

/// A prior has to rank a table's entries above this fraction of their rivals. The H100's does so for DBCSR's A100
/// table, and not for the P100's, the V100's, Kepler's or AMD's.
const LEAST_AGREEMENT: f64 = 0.85;
/// The most entries that this is tested on. Each takes about a hundred estimates.
const MOST_TESTED_ENTRIES: usize = 300;

/// A model without its members.
pub(super) struct Template {
    about: About,
    failures: Failures,
    shapes: SeenShapes,
    entries: Vec<TunedEntry>,
}

impl Template {
    pub fn new(training: &Training, data: &Data) -> Result<Self> {
        Ok(Self {
            about: about(training, data),
            failures: failures::fit(data, training.prior_of_same_kernels())?,
            shapes: seen_shapes(training, data),
            entries: training.winners.iter().map(Winner::entry).collect(),
        })
    }

    /// A model whose quality is unknown, and whose intervals are not calibrated.
    pub fn with_members(&self, members: [Member; 2]) -> Model {
        let learnt = Learnt {
            members,
            failures: self.failures.clone(),
            shapes: self.shapes.clone(),
            intervals: Intervals::default(),
            entries: self.entries.clone(),
        };
        Model { about: self.about.clone(), learnt }
    }
}

fn about(training: &Training, data: &Data) -> About {
    let Training { setup, winners, prior, .. } = *training;
    let measured_freely = Training::measured_freely(training.observations)
        || training.prior_of_same_setup().is_some_and(|prior| prior.about.measured_freely);
    let searches_freely = measured_freely || prior.is_some_and(|prior| is_trusted(prior, winners));
    let has_tensor_kernels = data.timed.iter().any(|row| row.config.algorithm.is_tensor())
        || training.prior_of_same_kernels().is_some_and(Model::has_tensor_kernels);
    let free_scope = if has_tensor_kernels { Scope::TensorCores } else { Scope::Legal };
    let measured_on = data.timed.iter().map(|row| &row.setup.device);
    let tuned_on = winners.iter().map(|winner| &*winner.device);
    About {
        device: setup.device.clone(),
        sources: Device::distinct(measured_on.chain(tuned_on)),
        kernel_set: setup.kernel_set.clone(),
        compilers: compilers(&data.timed),
        files: training.files.clone(),
        measurements: data.timed.len(),
        failures: data.failed.len(),
        winners: winners.len(),
        shapes: data.shapes.len(),
        prior: prior.map(|prior| prior.about.to_string()),
        scope: if searches_freely { free_scope } else { Scope::Autotuner },
        measured_freely,
        stream_sources: stream_sources(data, prior),
        seed: training.seed,
        quality: Quality::default(),
    }
}

fn stream_sources(data: &Data, prior: Option<&Model>) -> Vec<Device> {
    let has_streams = |row: &&&Observation| row.outcome.timings.iter().any(|timing| !timing.workload.is_lone_random());
    let own = Device::distinct(data.timed.iter().filter(has_streams).map(|row| &row.setup.device));
    match prior {
        Some(prior) if own.is_empty() || !data.has_enough_timings => prior.about.stream_sources.clone(),
        _ => own,
    }
}

/// Whether a prior knows all legal configurations, and the winners bear it out well enough to follow it where they say
/// nothing.
fn is_trusted(prior: &Model, winners: &[Winner]) -> bool {
    if prior.about.scope == Scope::Autotuner {
        return false;
    }
    let agreement = |winner: &Winner| {
        let estimator = Estimator { model: prior, device: &winner.device.limits };
        winner.fraction_outranked(|configs| estimator.us(winner.shape, configs, Workload::TUNING))
    };
    let tested = winners.iter().step_by(winners.len() / MOST_TESTED_ENTRIES + 1);
    let agreements: Vec<f64> = tested.filter_map(agreement).collect();
    mean(&agreements).is_none_or(|agreement| agreement >= LEAST_AGREEMENT)
}

fn compilers(rows: &[&Observation]) -> BTreeSet<String> {
    // Rows come in long runs of one compiler, so this copies few names.
    let runs = rows.chunk_by(|a, b| a.setup.compiler == b.setup.compiler);
    runs.map(|run| &run[0].setup.compiler).filter(|name| !name.is_empty()).cloned().collect()
}

fn seen_shapes(training: &Training, data: &Data) -> SeenShapes {
    let Some(prior) = training.prior else {
        return SeenShapes { all: data.shapes.clone(), foreign: BTreeSet::new() };
    };
    let inherited = &prior.learnt.shapes;
    let foreign = if training.prior_of_same_setup().is_some() { &inherited.foreign } else { &inherited.all };
    SeenShapes { all: &data.shapes | &inherited.all, foreign: foreign - &data.shapes }
}
