//! How often predicted values agree with tuned ones that were held out, beside two baselines.
//!
//! Every held-out part is predicted by a panel whose settings were chosen without it.

use std::collections::{BTreeMap, HashSet};

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use crate::formats::Dimensions;
use crate::opencl::predictor::Panel;
use crate::opencl::row::{COLUMNS, DECIDING, Tuning};
use crate::opencl::{Model, Precision, Source, Target};

const FOLDS: usize = 10;

/// What the predictor had not seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldOut {
    /// The shape, but it had others of the device.
    Shape,
    /// Any row of the device.
    Device,
}

/// The share of the predicted shapes on which a method has the tuned value.
#[derive(Debug, Serialize)]
pub struct Agreement {
    /// Over the deciding columns.
    pub mean: f64,
    /// For every column.
    pub columns: BTreeMap<&'static str, f64>,
}

/// The three methods, scored on the same shapes.
#[derive(Debug, Serialize)]
pub struct Scores {
    /// The predicted rows.
    pub model: Agreement,
    /// Each column's commonest value in the training rows.
    pub commonest: Agreement,
    /// The training row of the nearest shape.
    pub nearest: Agreement,
}

/// The result for one device and precision.
#[derive(Debug, Serialize)]
pub struct Trial {
    /// As its rows name it.
    pub device: String,
    /// The type of the elements.
    pub precision: Precision,
    /// What was held out.
    pub held_out: HeldOut,
    /// The held-out shapes.
    pub shapes: usize,
    /// Those that were not left out.
    pub predicted: usize,
    /// `None` if all were.
    pub agreement: Option<Scores>,
}

/// For one shape, which columns the model, the commonest value and the nearest shape have right.
type Hits = [[bool; COLUMNS.len()]; 3];

fn commonest(tunings: &[Tuning], column: usize) -> i32 {
    let mut counts = BTreeMap::<i32, usize>::new();
    tunings.iter().for_each(|tuning| *counts.entry(tuning.values[column]).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map_or(0, |(value, _)| value)
}

fn hits(panel: &Panel, held_out: &[Tuning]) -> Vec<Hits> {
    let (sitting, usual) = (panel.sit(), std::array::from_fn(|column| commonest(&panel.tunings, column)));
    let judge = |truth: &Tuning| {
        Dimensions(truth.sides).shape()?;
        let answers = [sitting.predict(truth.sides).ok()?.values, usual, sitting.nearest(truth.sides)?.0.values];
        Some(answers.map(|values| std::array::from_fn(|column| values[column] == truth.values[column])))
    };
    held_out.iter().filter_map(judge).collect()
}

impl Trial {
    fn new(source: &Source, held_out: HeldOut, shapes: usize, hits: &[Hits]) -> Self {
        let of = |method: usize| {
            let share =
                |column: usize| hits.iter().filter(|hit| hit[method][column]).count() as f64 / hits.len() as f64;
            let columns = BTreeMap::from_iter(COLUMNS.into_iter().zip((0..).map(share)));
            Agreement { mean: DECIDING.iter().map(|name| columns[name]).sum::<f64>() / DECIDING.len() as f64, columns }
        };
        let agreement = (!hits.is_empty()).then(|| Scores { model: of(0), commonest: of(1), nearest: of(2) });
        Self {
            device: source.device.clone(),
            precision: source.precision,
            held_out,
            shapes,
            predicted: hits.len(),
            agreement,
        }
    }

    /// Whether the model is above both baselines, with at least half of the shapes predicted.
    pub fn beats_baselines(&self) -> bool {
        let above = |scores: &Scores| scores.model.mean > scores.commonest.mean.max(scores.nearest.mean);
        2 * self.predicted >= self.shapes && self.agreement.as_ref().is_some_and(above)
    }
}

/// Holds out each tenth of each device's shapes in turn, and then each whole device if there are others.
pub fn cross_validate(tuned: &Model, seed: u64) -> Vec<Trial> {
    let by_shape = |(source, panel): (&Source, &Panel)| {
        let mut folds = Vec::from_iter((0..source.shapes).map(|index| index % FOLDS));
        folds.shuffle(&mut crate::kernel::random(seed, 0));
        let trial = |fold: usize| {
            let part = |held: bool| {
                Vec::from_iter(
                    panel.tunings.iter().zip(&folds).filter(|(_, own)| (**own == fold) == held).map(|(t, _)| *t),
                )
            };
            hits(&Panel::fit(&[&part(false)]), &part(true))
        };
        Trial::new(
            source,
            HeldOut::Shape,
            source.shapes,
            &(0..FOLDS).into_par_iter().flat_map_iter(trial).collect::<Vec<_>>(),
        )
    };
    let by_device = |(source, panel): (&Source, &Panel)| {
        let target = Target { device: source.device.clone(), relatives: tuned.relatives(&source.device) };
        let others = tuned.panel(&target, source.precision).filter(|_| !target.relatives.is_empty())?;
        Some(Trial::new(source, HeldOut::Device, source.shapes, &hits(&others, &panel.tunings)))
    };
    let sources = || tuned.about.sources.iter().zip(&tuned.panels);
    sources().map(by_shape).chain(sources().filter_map(by_device)).collect()
}

/// Scores a model on those of the tuned rows that it was not trained on.
pub fn score(model: &Model, tuned: &Model) -> Vec<Trial> {
    let trial = |(source, rows): (&Source, &Panel)| {
        let target = model.target(&source.device);
        let (panel, known) = (model.panel(&target, source.precision)?, target.relatives.is_empty());
        let seen: HashSet<[u32; 3]> = panel.tunings.iter().filter(|_| known).map(|tuning| tuning.sides).collect();
        let unseen = Vec::from_iter(rows.tunings.iter().copied().filter(|tuning| !seen.contains(&tuning.sides)));
        let held_out = if known { HeldOut::Shape } else { HeldOut::Device };
        (!unseen.is_empty()).then(|| Trial::new(source, held_out, unseen.len(), &hits(&panel, &unseen)))
    };
    tuned.about.sources.iter().zip(&tuned.panels).filter_map(trial).collect()
}
