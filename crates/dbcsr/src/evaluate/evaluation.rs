//! Running a cross-validation: for each fold, training on the rest and scoring on it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::baselines::Baselines;
use super::finding::{Evidence, Finding, Split};
use super::learner::Learner;
use super::methods::{Methods, ShapeResult};
use super::shape_data::ShapeData;
use super::splits::Partition;
use super::summary::summarise;
use crate::kernel::{Device, Observation, Setup, Shape};
use crate::model::{Estimator, Model};
use crate::training::{Effort, Training, Winner};

/// What to evaluate on.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    /// The device to score, and the kernel set.
    pub setup: &'a Setup,
    /// Measurements of any devices.
    pub observations: &'a [Observation],
    /// Entries of tuned tables of any devices.
    pub winners: &'a [Winner],
    /// What each trained model starts from. It must have no data of the scored device.
    pub prior: Option<&'a Model>,
    /// A model to score as it is, on the shapes that it has not seen. The baselines are still trained.
    pub model: Option<&'a Model>,
    /// Others' predictions, which are scored beside the baselines.
    pub learners: &'a [Learner],
    /// Groups of shapes.
    pub folds: usize,
    /// Fixes every random choice.
    pub seed: u64,
}

impl Evaluation<'_> {
    /// One finding for each kind of evidence. `done` is called after each training.
    pub fn run(&self, split: Split, done: impl Fn()) -> Result<Vec<Finding>> {
        let device = &self.setup.device;
        let mut scored = ShapeData::gather(device, self.observations, self.winners);
        let shapes: BTreeSet<Shape> = scored.iter().map(|data| data.shape).collect();
        if let Some(model) = self.model {
            scored.retain(|data| !model.has_seen_on(&device.limits, data.shape));
            ensure!(
                !scored.is_empty(),
                "the model learnt from every shape of the {}, so none is held out",
                device.name
            );
        }
        ensure!(!scored.is_empty(), "the {} has no time on the tuning workload, and no table entry", device.name);

        let Partition { folds, mut trained_on } = Partition::new(split, shapes, self.folds, self.seed);
        if let Some(prior) = self.prior {
            trained_on += &format!(", starting from a model of the {}", prior.about.source_names());
        }
        let of_learners: Vec<_> =
            self.learners.iter().map(|learner| learner.scores(&scored, &folds, self.seed)).collect::<Result<_>>()?;
        let mut results = Vec::new();
        for held_out in &folds {
            let of_fold =
                self.run_fold(split, held_out, &scored).with_context(|| format!("training on {trained_on}"))?;
            results.extend(of_fold);
            done();
        }
        if let Some(model) = self.model {
            trained_on = format!("[{}]; the baselines on {trained_on}", model.about);
        }
        let finding = |evidence| {
            let mut finding = summarise(split, device, &trained_on, evidence, &results)?;
            finding.scores.extend(of_learners.iter().map(|scores| scores.on(evidence)));
            Some(finding)
        };
        Ok([Evidence::Measurements, Evidence::Winners].into_iter().filter_map(finding).collect())
    }

    /// Trains all methods without the held-out shapes, and scores them on those.
    fn run_fold(&self, split: Split, held_out: &BTreeSet<Shape>, scored: &[ShapeData]) -> Result<Vec<ShapeResult>> {
        let scored: Vec<&ShapeData> = scored.iter().filter(|data| held_out.contains(&data.shape)).collect();
        if scored.is_empty() {
            return Ok(Vec::new());
        }
        let target = &self.setup.device;
        let is_learnt = |device: &Device, shape: Shape| match split {
            Split::Shape | Split::Region => device == target && !held_out.contains(&shape),
            Split::Device => device != target,
        };
        let observations: Vec<Observation> =
            self.observations.iter().filter(|row| is_learnt(&row.setup.device, row.shape)).cloned().collect();
        let winners: Vec<Winner> =
            self.winners.iter().filter(|winner| is_learnt(&winner.device, winner.shape)).cloned().collect();

        let model = match self.model {
            Some(model) => model,
            None => &self.train(&observations, &winners)?,
        };
        let baselines = Baselines::fit(target, &observations, &winners, self.seed)?;
        let methods = Methods::new(Estimator { model, device: &target.limits }, baselines, self.seed);
        scored.par_iter().map(|data| methods.score(data)).collect()
    }

    fn train(&self, observations: &[Observation], winners: &[Winner]) -> Result<Model> {
        let Self { setup, prior, seed, .. } = *self;
        Training { setup, observations, winners, prior, files: Vec::new(), effort: Effort::Full, seed }.fit()
    }
}
