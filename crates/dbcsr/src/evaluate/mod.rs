//! Held-out quality beside baselines, without a GPU.
//!
//! Measured shapes show how fast each method's choices are among the measured configurations.
//! Shapes with a table's entry alone show only whether a method would have found that entry.

mod baselines;
mod metrics;
mod shape_data;
mod wording;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use baselines::Baselines;
pub use metrics::{Evidence, Score};
use metrics::{Judged, judge};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use shape_data::Case;

use crate::kernel::{Device, Observation, Setup, Shape};
use crate::model::{Effort, Model, Training, Winner};

/// The share of the shapes, the smallest, that a model of the region learns from.
const SMALL_SHARE: f64 = 2.0 / 3.0;

/// What is held out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    /// Each group of shapes in turn.
    Shape,
    /// The shapes with the longest sides.
    Region,
    /// Each device in turn.
    Device,
}

/// How the methods did on one device under one split.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// What was held out.
    pub split: Split,
    /// The device that was scored.
    pub device: String,
    /// What the model had learnt from, in words.
    pub trained_on: String,
    /// What the held-out shapes are known by.
    pub evidence: Evidence,
    /// Held-out shapes.
    pub shapes: usize,
    /// Their times that were estimated.
    pub times: usize,
    /// The median relative error of the model's estimates of those.
    pub time_error: Option<f64>,
    /// The share of them inside the model's 90% interval.
    pub coverage: Option<f64>,
    /// The model's, and then each baseline's.
    pub scores: Vec<Score>,
}

/// What to evaluate on.
#[derive(Clone, Copy, Debug)]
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
    /// Groups of shapes.
    pub folds: usize,
    /// Fixes every random choice.
    pub seed: u64,
}

fn longest_side(shape: Shape) -> u32 {
    shape.m.max(shape.n).max(shape.k)
}

impl Evaluation<'_> {
    /// One finding for each kind of evidence. `done` is called after each training.
    pub fn run(&self, split: Split, done: impl Fn()) -> Result<Vec<Finding>> {
        let device = &self.setup.device;
        let mut cases = Case::gather(device, self.observations, self.winners);
        let mut shapes = Vec::from_iter(BTreeSet::from_iter(cases.iter().map(|case| case.shape)));
        if let Some(model) = self.model {
            cases.retain(|case| !model.has_seen_on(&device.limits, case.shape));
            ensure!(!cases.is_empty(), "the model learnt from every shape of the {}, so none is held out", device.name);
        }
        ensure!(!cases.is_empty(), "the {} has no time on the tuning workload, and no table entry", device.name);

        let (groups, mut trained_on): (Vec<BTreeSet<Shape>>, _) = match split {
            Split::Shape => {
                shapes.shuffle(&mut crate::kernel::random(self.seed, 2));
                let group = |fold| shapes.iter().copied().skip(fold).step_by(self.folds).collect();
                ((0..self.folds).map(group).collect(), format!("the other shapes, in {} folds", self.folds))
            }
            Split::Region => {
                shapes.sort_by_key(|shape| longest_side(*shape));
                let longest = longest_side(shapes[shapes.len() - 1]);
                let limit = longest_side(shapes[(SMALL_SHARE * shapes.len() as f64) as usize]).min(longest - 1);
                let large = shapes.iter().copied().filter(|shape| longest_side(*shape) > limit);
                (vec![large.collect()], format!("the shapes with sides up to {limit}"))
            }
            Split::Device => (vec![shapes.iter().copied().collect()], "the other devices".into()),
        };
        if let Some(prior) = self.prior {
            trained_on += &format!(", starting from a model of the {}", prior.about.source_names());
        }

        let mut judged: Vec<Judged> = Vec::new();
        for held_out in &groups {
            let learns = |of: &Device, shape: Shape| match split {
                Split::Device => of != device,
                _ => of == device && !held_out.contains(&shape),
            };
            let scored = Vec::from_iter(cases.iter().filter(|case| held_out.contains(&case.shape)));
            judged.extend(self.fold(learns, &scored).with_context(|| format!("training on {trained_on}"))?);
            done();
        }
        if let Some(model) = self.model {
            trained_on = format!("[{}]; the baselines on {trained_on}", model.about);
        }
        let finding = |evidence| metrics::summarise(split, device, &trained_on, evidence, &judged);
        Ok([Evidence::Measurements, Evidence::Winners].into_iter().filter_map(finding).collect())
    }

    fn fold(&self, learns: impl Fn(&Device, Shape) -> bool, scored: &[&Case]) -> Result<Vec<Judged>> {
        if scored.is_empty() {
            return Ok(Vec::new());
        }
        let observations =
            &Vec::from_iter(self.observations.iter().filter(|row| learns(&row.setup.device, row.shape)).cloned());
        let winners = &Vec::from_iter(self.winners.iter().filter(|entry| learns(&entry.device, entry.shape)).cloned());
        let Self { setup, prior, seed, .. } = *self;
        let training = Training { setup, observations, winners, prior, files: Vec::new(), effort: Effort::Full, seed };
        let model = self.model.cloned().map_or_else(|| training.fit(), Ok)?;
        judge(&model, &Baselines::fit(&setup.device, observations, winners, seed)?, scored, seed)
    }
}
