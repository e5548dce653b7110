//! Leave-one-out over the devices, with weights from grouped cross-validation over the architectures.
//!
//! A hidden device's rows and timings reach neither the candidates, nor the votes, nor the fit of the weights.

use std::path::PathBuf;
use std::ptr;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use strum::VariantArray;

use super::cases::{Case, Holdout};
use super::summary::{Evaluation, LeftOut, Summary};
use crate::formats::Corpus;
use crate::model::{KnownDevice, Model, Weights, fit_weights, known_devices};
use crate::selection::Selection;
use crate::space::Slot;

/// The weights are fitted once for each fold. More folds leave each fit more of the devices, and take longer.
const FOLDS: usize = 6;

/// What to evaluate.
#[derive(Clone, Debug)]
pub struct Options {
    /// Table headers, tuner files, and folders of either.
    pub paths: Vec<PathBuf>,
    /// A model whose tables and timings are taken too.
    pub model: Option<PathBuf>,
    /// Only devices whose description contains this, in any letter case, are scored.
    pub only: String,
    /// The tables to score.
    pub selection: Selection,
    /// The measurements that a replay may take for each.
    pub budget: usize,
    /// For fitting the weights.
    pub seed: u64,
}

/// Whether `other` is hidden when `device` is left out.
fn goes_with(device: &KnownDevice, other: &KnownDevice, left_out: LeftOut) -> bool {
    ptr::eq(device, other)
        || device.copy_of(other).is_some()
        || (left_out == LeftOut::Architecture && device.device.is_in_architecture_of(&other.device))
}

/// The fold of each of the devices, which are in order. The architectures are dealt to the folds in turn.
fn folds(known: &[KnownDevice]) -> Vec<usize> {
    let architectures = known.chunk_by(|a, b| a.device.is_in_architecture_of(&b.device));
    architectures.enumerate().flat_map(|(index, devices)| vec![index % FOLDS; devices.len()]).collect()
}

struct CrossValidation<'a> {
    corpus: &'a Corpus,
    options: &'a Options,
    slots: Vec<Slot>,
    known: Vec<KnownDevice>,
    /// One for each of `known`.
    folds: Vec<usize>,
    /// The indices of the devices to score.
    scored: Vec<usize>,
}

impl<'a> CrossValidation<'a> {
    fn new(corpus: &'a Corpus, options: &'a Options) -> Result<Self> {
        let slots = options.selection.slots();
        let known = known_devices(corpus);
        let only = options.only.to_lowercase();
        let is_scored = |&index: &usize| {
            let KnownDevice { device, rows, .. } = &known[index];
            device.to_string().to_lowercase().contains(&only) && slots.iter().any(|slot| rows.contains_key(slot))
        };
        let scored: Vec<usize> = (0..known.len()).filter(is_scored).collect();
        ensure!(!scored.is_empty(), "no device to score has a tuned row in these families and precisions");
        ensure!(known.len() > 1, "leaving a device out needs the rows of at least one other");
        Ok(Self { corpus, options, slots, folds: folds(&known), known, scored })
    }

    /// The weights without a fold's devices and their copies. `None` if none of its devices is scored.
    fn fit_without(&self, fold: usize) -> Option<Weights> {
        if self.scored.iter().all(|&index| self.folds[index] != fold) {
            return None;
        }
        let in_fold = (0..self.known.len()).filter(|&index| self.folds[index] == fold);
        let held_out: Vec<&KnownDevice> = in_fold.map(|index| &self.known[index]).collect();
        let is_hidden = |other: &KnownDevice| held_out.iter().any(|device| goes_with(device, other, LeftOut::Device));
        let training: Vec<&KnownDevice> = self.known.iter().filter(|other| !is_hidden(other)).collect();
        Some(fit_weights(&training, self.options.seed))
    }

    fn cases_of(&self, truth: &KnownDevice, weights: &Weights, left_out: LeftOut) -> Result<Vec<Case>> {
        let (hidden, visible): (Vec<_>, Vec<_>) =
            self.known.iter().partition(|other| goes_with(truth, other, left_out));
        let hidden = hidden.iter().map(|known| &known.device).collect();
        Holdout { truth, hidden, visible, weights, corpus: self.corpus }.cases(&self.slots, self.options.budget)
    }

    fn run(&self) -> Result<Summary> {
        let weights: Vec<Option<Weights>> = (0..FOLDS).into_par_iter().map(|fold| self.fit_without(fold)).collect();
        let mut evaluations = Vec::new();
        for &left_out in LeftOut::VARIANTS {
            let cases_of = |&index: &usize| {
                let weights = weights[self.folds[index]].as_ref().expect("the fold of a scored device is fitted");
                self.cases_of(&self.known[index], weights, left_out)
            };
            let by_device: Vec<Vec<Case>> = self.scored.par_iter().map(cases_of).collect::<Result<_>>()?;
            let cases: Vec<Case> = by_device.into_iter().flatten().collect();
            evaluations.push(Evaluation::new(left_out, self.scored.len(), &cases));
        }
        Ok(Summary { budget: self.options.budget, evaluations })
    }
}

/// Leaves out each device, and then each with its whole architecture.
pub fn evaluate(options: &Options) -> Result<Summary> {
    let mut corpus = match &options.model {
        Some(path) => Model::read(path)?.corpus,
        None => Corpus::default(),
    };
    corpus.extend(Corpus::from_paths(&options.paths)?);
    CrossValidation::new(&corpus, options)?.run()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::nvidia;

    #[test]
    fn an_architecture_stays_within_one_fold() {
        let known = ["A", "A", "B", "C", "D", "E", "F", "F", "G"].map(|name| KnownDevice::new(&nvidia(name, "Nutmeg")));
        assert_eq!(folds(&known), [0, 0, 1, 2, 3, 4, 5, 5, 0]);
        assert!(goes_with(&known[0], &known[1], LeftOut::Architecture));
        assert!(!goes_with(&known[0], &known[1], LeftOut::Device));
    }
}
