//! From observations and winners to a model.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use rand::seq::SliceRandom;

use super::ranking;
use crate::kernel::{Device, Observation, Reason, Scope, Setup, Shape, Status};
use crate::model::member::{Example, Member};
use crate::model::train::weights::{MOST_ROWS, classify, relevance, thin, weigh};
use crate::model::{About, Errors, Learnt, Model, Quality, Winner};

/// Each member leaves out one of this many groups of shapes.
const FOLDS: usize = 10;
/// A table that would count less than this beside the nearest device's is left out.
const LEAST_RELEVANCE: f32 = 0.01;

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
    pub(in crate::model) fn items(self, rows: usize, from_prior: bool) -> usize {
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
    /// The device that the model is for, and the kernel set of all the data. Data of other devices
    /// count the less, the more these differ from it.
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

    /// Whether the data hold times of configurations that DBCSR's autotuner does not try, enough of
    /// them to learn from. Tables and the autotuner's logs do not.
    pub fn measured_freely(observations: &[Observation]) -> bool {
        let is_free = |row: &&Observation| row.outcome.status == Status::Ok && !row.origin.has(Reason::Imported);
        is_enough(observations.iter().filter(is_free))
    }

    /// Fits the model. The same data and seed give the same model.
    pub fn fit(self) -> Result<Model> {
        let weights = relevance(self.winners.iter().map(|winner| &winner.device.limits), &self.setup.device.limits);
        let near = self.winners.iter().zip(weights).filter(|(_, weight)| *weight >= LEAST_RELEVANCE);
        Training { winners: &Vec::from_iter(near.map(|(winner, _)| winner.clone())), ..self }.fit_all()
    }

    fn fit_all(self) -> Result<Model> {
        let usable = self.observations.iter().filter(|row| !row.origin.has(Reason::Probe));
        let (timed, failed): (Vec<&Observation>, Vec<_>) = usable.partition(|row| row.outcome.status == Status::Ok);
        // Collecting would first copy and sort the shape of every row.
        let mut shapes = BTreeSet::new();
        shapes.extend(timed.iter().map(|row| row.shape));
        let enough = is_enough(timed.iter().copied());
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

        let mut order = Vec::from_iter(shapes.iter().copied());
        order.shuffle(&mut crate::kernel::random(self.seed, 0));
        let left_out = [0, 1].map(|fold| order.iter().copied().skip(fold).step_by(FOLDS).collect::<BTreeSet<Shape>>());
        let examples = weigh(&thin(&timed, MOST_ROWS, self.seed), &timed, &self.setup.device.limits);
        let prior_members = self.prior.map(|prior| &prior.learnt.members);
        let members = match enough {
            true => Some(self.each_member(&examples, &left_out, |index, own, seed| {
                Member::fit(own, prior_members.map(|members| &members[index]), self.effort, seed)
            })),
            false => prior_members.cloned(),
        };

        let same_kernels = self.prior.filter(|prior| prior.about.kernel_set.matches(&self.setup.kernel_set));
        let knowing = same_kernels.filter(|prior| prior.about.knows(&self.setup.device.limits));
        let (about, fails) = (self.about(&timed, failed.len(), shapes.len(), knowing), classify(&timed, &failed)?);
        let inherited = |part: fn(&Learnt) -> &BTreeSet<Shape>, from: Option<&Model>| {
            from.map(|prior| part(&prior.learnt).clone()).unwrap_or_default()
        };
        let prior_shapes = inherited(|learnt| &learnt.shapes, self.prior);
        let foreign = knowing.map_or(&prior_shapes, |prior| &prior.learnt.foreign_shapes);
        let mut failed: BTreeSet<_> = failed.iter().map(|row| (row.shape, row.config)).collect();
        failed.extend(same_kernels.iter().flat_map(|prior| &prior.learnt.failed));
        let entries = Vec::from_iter(self.winners.iter().map(|w| (w.shape, w.config, w.device.limits.multiprocessors)));
        let with = |members| Model {
            about: about.clone(),
            learnt: Learnt {
                members,
                fails: fails.clone(),
                failed: failed.clone(),
                shapes: &shapes | &prior_shapes,
                foreign_shapes: foreign - &shapes,
                errors: Errors::default(),
                entries: entries.clone(),
            },
        };
        let teacher = members.map(with);
        let mut model = match self.winners {
            [] => teacher,
            _ => self.compete(teacher.as_ref(), &examples, !enough, &left_out, with),
        }
        .context("there is nothing to learn from")?;

        // What a prior learnt on this very device and kernel set is not held out.
        let is_unseen = |shape: &Shape| knowing.is_none_or(|prior| !prior.has_seen(*shape));
        let unseen = left_out.clone().map(|fold| fold.into_iter().filter(is_unseen).collect());
        model.about.quality = Quality::measure(&model.learnt.members, &unseen, &timed, self.winners);
        if self.effort == Effort::Full {
            let recorded = if enough { Vec::new() } else { self.winners.iter().map(Winner::example).collect() };
            let judged = if enough { &examples } else { &recorded };
            model.learnt.errors = Errors::fit(&model.learnt.members, &left_out, judged, self.seed);
        }
        Ok(model)
    }

    /// Has `fit` make both members at once, each from the examples that it does not leave out.
    pub(in crate::model) fn each_member(
        &self,
        examples: &[Example],
        left_out: &[BTreeSet<Shape>; 2],
        fit: impl Fn(usize, &[&Example], u64) -> Member + Sync,
    ) -> [Member; 2] {
        let member = |index: usize| {
            let (out, own): (Vec<&Example>, Vec<_>) =
                examples.iter().partition(|example| left_out[index].contains(&example.kernel.shape));
            // Beside a large table, the few measured shapes may all fall into one fold.
            fit(index, if own.is_empty() { &out } else { &own }, self.seed.wrapping_mul(2) | index as u64)
        };
        rayon::join(|| member(0), || member(1)).into()
    }

    fn about(&self, timed: &[&Observation], failures: usize, shapes: usize, knowing: Option<&Model>) -> About {
        let measured_freely =
            Self::measured_freely(self.observations) || knowing.is_some_and(|prior| prior.about.measured_freely);
        let trusted = |prior: &Model| prior.about.scope == Scope::Legal && ranking::bear_out(prior, self.winners);
        let compilers = timed.chunk_by(|a, b| a.setup.compiler == b.setup.compiler).map(|run| &run[0].setup.compiler);
        About {
            device: self.setup.device.clone(),
            sources: Device::of_data(timed.iter().copied(), self.winners.iter().map(|winner| &*winner.device)),
            kernel_set: self.setup.kernel_set.clone(),
            compilers: compilers.filter(|name| !name.is_empty()).cloned().collect(),
            files: self.files.clone(),
            measurements: timed.len(),
            failures,
            winners: self.winners.len(),
            shapes,
            prior: self.prior.map(|prior| prior.about.to_string()),
            scope: if measured_freely || self.prior.is_some_and(trusted) { Scope::Legal } else { Scope::Autotuner },
            measured_freely,
            seed: self.seed,
            quality: Quality::default(),
        }
    }
}

fn is_enough<'a>(timed: impl Iterator<Item = &'a Observation>) -> bool {
    let mut shapes = BTreeSet::new();
    timed.zip(1..).any(|(row, count)| {
        shapes.insert(row.shape);
        count >= Training::LEAST_MEASUREMENTS && shapes.len() >= Training::LEAST_SHAPES
    })
}
