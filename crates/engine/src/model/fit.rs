//! From observations and winners to a model.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use kernelseer_learn::Classifier;
use kernelseer_smm::features::{KERNEL, Kernel};
use kernelseer_smm::{Limits, Observation, Setup, Shape, Status, Workload, is_legal};
use ndarray::Array2;
use rand::seq::SliceRandom;

use super::member::{Example, Member};
use super::{About, Estimator, Learnt, Model, Quality, Winner, winners};
use crate::{origin, shipped};

/// Each member leaves out one of this many groups of shapes.
const FOLDS: usize = 10;
/// Only the order near the top matters, so a time counts by (the shape's best time / it) to this power.
const SHARPNESS: f32 = 3.5;
/// Even the slowest count this much, or the search would stray among them.
const LEAST_WEIGHT: f32 = 0.03;
/// The classifier of failures sees about this many rows at most.
const CLASSIFIER_ROWS: usize = 6000;

/// How long to train.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// A few seconds at most, to steer measuring.
    Quick,
    /// For a model that is kept.
    Full,
}

impl Effort {
    /// How many rows to show a network, repeats included. The cap bounds the time whatever the data.
    pub(super) fn items(self, rows: usize, from_prior: bool) -> usize {
        let (passes, cap) = match self {
            Self::Quick => (40, 800_000),
            Self::Full => (100, 4_200_000),
        };
        (rows * if from_prior { passes / 2 } else { passes }).min(cap)
    }
}

/// What to train on, and how.
#[derive(Clone, Debug)]
pub struct Training<'a> {
    /// The device and kernel set that all the data belong to.
    pub setup: &'a Setup,
    /// Measurements and failures. Those of probe shapes are passed over.
    pub observations: &'a [Observation],
    /// Entries of tuned tables.
    pub winners: &'a [Winner],
    /// The model to start from.
    pub prior: Option<&'a Model>,
    /// The names of the files that the data come from.
    pub files: Vec<String>,
    /// How long to train.
    pub effort: Effort,
    /// Fixes every random choice.
    pub seed: u64,
}

impl Training<'_> {
    /// Fewer timed configurations than this teach nothing that holds for another shape.
    pub const LEAST_MEASUREMENTS: usize = 100;
    const LEAST_SHAPES: usize = 5;
    const LEAST_WINNERS: usize = 10;

    /// Fits the model. The same data and seed give the same model.
    pub fn fit(self) -> Result<Model> {
        let device = &self.setup.device.limits;
        let usable = self.observations.iter().filter(|row| !row.has_origin(origin::PROBE));
        let (timed, failed): (Vec<&Observation>, Vec<_>) = usable.partition(|row| row.outcome.status == Status::Ok);
        let mut shapes: BTreeSet<Shape> = timed.iter().map(|row| row.shape).collect();
        let enough = timed.len() >= Self::LEAST_MEASUREMENTS && shapes.len() >= Self::LEAST_SHAPES;
        ensure!(
            enough || self.winners.len() >= Self::LEAST_WINNERS,
            "too little data to learn from: {} timed configurations of {} shapes and {} autotuned entries; \
             it takes {} configurations of {} shapes, or {} entries",
            timed.len(),
            shapes.len(),
            self.winners.len(),
            Self::LEAST_MEASUREMENTS,
            Self::LEAST_SHAPES,
            Self::LEAST_WINNERS
        );
        shapes.extend(self.winners.iter().map(|winner| winner.shape));

        // Winners alone say too little about the other configurations, so a model fills that in.
        let stand_in = (!enough && self.prior.is_none()).then(|| shipped::nearest(&self.setup.device)).transpose()?;
        let prior = self.prior.or(stand_in.as_ref());
        let mut order = Vec::from_iter(shapes.iter().copied());
        order.shuffle(&mut kernelseer_smm::random(self.seed, 0));
        let left_out = [0, 1].map(|fold| order.iter().copied().skip(fold).step_by(FOLDS).collect::<BTreeSet<Shape>>());
        let fit = |rows: &[&Observation], prior: Option<&[Member; 2]>| {
            let examples = weigh(rows, device);
            let member = |index: usize| {
                let (out, own): (Vec<&Example>, Vec<_>) =
                    examples.iter().partition(|example| left_out[index].contains(&example.kernel.shape));
                // Beside a large table, the few measured shapes may all fall into one fold.
                let own = if own.is_empty() { out } else { own };
                Member::fit(
                    &own,
                    prior.map(|members| &members[index]),
                    self.effort,
                    self.seed.wrapping_mul(2) | index as u64,
                )
            };
            rayon::join(|| member(0), || member(1)).into()
        };

        let members = match prior {
            Some(prior) if !enough => prior.learnt.members.clone(),
            _ => fit(&timed, prior.map(|prior| &prior.learnt.members)),
        };
        let same_kernels = prior.filter(|prior| prior.about.kernel_set.matches(&self.setup.kernel_set));
        let mut learnt = Learnt {
            members,
            fails: classify(&timed, &failed, device)?,
            failed: failed.iter().map(|row| (row.shape, row.config)).collect(),
            shapes: shapes.iter().chain(prior.iter().flat_map(|prior| &prior.learnt.shapes)).copied().collect(),
        };
        learnt.failed.extend(same_kernels.iter().flat_map(|prior| &prior.learnt.failed));
        let about = About {
            device: self.setup.device.clone(),
            kernel_set: self.setup.kernel_set.clone(),
            compilers: timed.iter().map(|row| &row.setup.compiler).filter(|name| !name.is_empty()).cloned().collect(),
            files: self.files.clone(),
            measurements: timed.len(),
            failures: failed.len(),
            winners: self.winners.len(),
            shapes: shapes.len(),
            prior: prior.map(|prior| prior.about.to_string()),
            seed: self.seed,
            quality: Quality::default(),
        };
        let mut model = Model { about, learnt };
        if !self.winners.is_empty() {
            // A table's speeds were taken elsewhere, so they set the level only where nothing else does.
            let implied =
                winners::imply(self.winners, Estimator { model: &model, device }, self.setup, !enough, self.seed);
            let rows: Vec<&Observation> = timed.iter().copied().chain(&implied).collect();
            model.learnt.members = fit(&rows, Some(&model.learnt.members));
        }

        // What a prior learnt on this very device and kernel set is not held out.
        let knowing = same_kernels.filter(|prior| prior.about.device == self.setup.device);
        let unseen =
            left_out.map(|fold| fold.into_iter().filter(|shape| knowing.is_none_or(|p| !p.has_seen(*shape))).collect());
        model.about.quality = Quality::measure(&model.learnt.members, &unseen, &timed, self.winners, device);
        Ok(model)
    }
}

fn weigh<'a>(rows: &[&Observation], device: &'a Limits) -> Vec<Example<'a>> {
    let mut best: HashMap<(Shape, Workload), f32> = HashMap::new();
    for row in rows {
        for timing in &row.outcome.timings {
            let best = best.entry((row.shape, timing.workload)).or_insert(timing.us);
            *best = best.min(timing.us);
        }
    }
    let example = |row: &&Observation| {
        let timings = row.outcome.timings.iter().map(|timing| {
            let importance = if timing.workload == Workload::TUNING { 1.0 } else { 0.4 };
            (*timing, importance * ((best[&(row.shape, timing.workload)] / timing.us).powf(SHARPNESS) + LEAST_WEIGHT))
        });
        let kernel = Kernel { shape: row.shape, config: row.config, device };
        Example { kernel, resources: row.outcome.resources, timings: timings.collect() }
    };
    rows.iter().map(example).collect()
}

fn classify(timed: &[&Observation], failed: &[&Observation], device: &Limits) -> Result<Classifier> {
    let failed: Vec<&Observation> =
        failed.iter().copied().filter(|row| is_legal(row.shape, &row.config, device)).collect();
    if failed.is_empty() || timed.is_empty() {
        return Ok(Classifier::default());
    }
    let (mut values, mut labels) = (Vec::new(), Vec::new());
    for (rows, label) in [(timed, false), (&failed[..], true)] {
        for row in rows.iter().step_by((timed.len() + failed.len()).div_ceil(CLASSIFIER_ROWS)) {
            values.extend(Kernel { shape: row.shape, config: row.config, device }.features());
            labels.push(label);
        }
    }
    Classifier::fit(Array2::from_shape_vec((labels.len(), KERNEL), values)?, labels)
}
