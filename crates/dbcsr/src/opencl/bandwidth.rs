//! Choosing each column's window and shrinkage by leave-one-out likelihood.
//!
//! One column follows m, another k, and some follow nothing. So each gets the smoothing under which
//! its values in the training rows, each left out in turn, are likeliest.

use std::ops::Range;

use rayon::prelude::*;

use super::column::{Column, PerClassified};
use super::parzen::{Example, Histograms, Smoothing, Window};

/// The bandwidths that are tried, in the logarithm of a dimension: from a tenth to over a factor of two.
const BANDWIDTHS: [f32; 4] = [0.1, 0.2, 0.4, 0.8];
/// The shrinkages that are tried: from one near shape outweighing the whole table to its taking sixteen.
const SHRINKAGES: [f32; 3] = [1.0, 4.0, 16.0];

/// One step of leave-one-out validation.
#[derive(Clone)]
pub(super) struct Split {
    /// The example that is predicted.
    pub test: usize,
    /// Those that it is not predicted from, itself among them.
    pub left_out: Range<usize>,
}

impl Split {
    /// Those of all examples that it is predicted from.
    pub fn training<'a, T>(&self, all: &'a [T]) -> impl Iterator<Item = &'a T> + use<'a, T> {
        all[..self.left_out.start].iter().chain(&all[self.left_out.end..])
    }
}

/// A smoothing, and its negative log-likelihood in each column.
struct Candidate {
    smoothing: Smoothing,
    losses: PerClassified<f32>,
}

/// The flat window, and each bandwidth along each subset of the dimensions.
fn candidate_windows() -> Vec<Window> {
    let mut windows = vec![Window::FLAT];
    for subset in 0b001..=0b111 {
        for bandwidth in BANDWIDTHS {
            let along = |bit: u8| if subset & bit == 0 { 0.0 } else { 1.0 / bandwidth };
            windows.push(Window { m: along(0b001), n: along(0b010), k: along(0b100) });
        }
    }
    windows
}

/// The smoothing of each column that predicts the left-out examples best.
pub(super) fn choose_smoothing(examples: &[Example], splits: &[Split]) -> PerClassified<Smoothing> {
    let histograms_within = |window: Window| -> Vec<Histograms> {
        let around = |split: &Split| Histograms::within(window, examples[split.test].point, split.training(examples));
        splits.iter().map(around).collect()
    };
    let marginals = histograms_within(Window::FLAT);
    let loss = |smoothing: Smoothing, column: Column, locals: &[Histograms]| {
        let mut loss = 0.0;
        for ((split, local), marginal) in splits.iter().zip(locals).zip(&marginals) {
            let class = examples[split.test].classes[column];
            loss -= smoothing.probability(column, class, local, marginal).ln();
        }
        loss
    };
    let candidates_with = |&window: &Window| {
        let locals = histograms_within(window);
        SHRINKAGES.map(|shrinkage| {
            let smoothing = Smoothing { window, shrinkage };
            Candidate { smoothing, losses: PerClassified::from_fn(|column| loss(smoothing, column, &locals)) }
        })
    };

    let windows = candidate_windows();
    let candidates: Vec<Candidate> = windows.par_iter().flat_map_iter(candidates_with).collect();
    PerClassified::from_fn(|column| most_probable(&candidates, column, windows.len()))
}

/// Among so many windows some fit noise. So the flat one gets as much prior probability as all of them together.
fn most_probable(candidates: &[Candidate], column: Column, windows: usize) -> Smoothing {
    let log_prior_of_flat = (windows as f32).ln();
    let cost = |candidate: &Candidate| {
        let log_prior = if candidate.smoothing.window == Window::FLAT { log_prior_of_flat } else { 0.0 };
        candidate.losses[column] - log_prior
    };
    let best = candidates.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
    best.expect("there are candidates").smoothing
}
