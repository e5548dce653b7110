//! Leave-one-out over the devices, with weights from grouped cross-validation over the architectures.
//!
//! A hidden device's rows and timings reach neither the candidates, nor the votes, nor the fit of the weights.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use strum::VariantArray;

use super::cases::{Case, Holdout};
use super::summary::{Evaluation, LeftOut, Summary};
use crate::formats::Corpus;
use crate::model::{CopyFinder, Evidence, HeldOut, KnownDevice, Model, Weights, fit_weights, known_devices};
use crate::selection::Selection;
use crate::space::{Slot, Version};

/// The weights are fitted once for each fold. More folds leave each fit more of the devices, and take longer.
const FOLDS: usize = 6;
/// Each device that is scored is compared with every other. This allows all of 2,000, or eleven times the library's.
const MAX_PAIRS: usize = 4_000_000;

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

/// The fold of each of the devices, which are in order. The architectures are dealt to the folds in turn.
fn folds(known: &[KnownDevice]) -> Vec<usize> {
    let architectures = known.chunk_by(|a, b| a.device.is_in_architecture_of(&b.device));
    architectures.enumerate().flat_map(|(index, devices)| vec![index % FOLDS; devices.len()]).collect()
}

struct CrossValidation<'a> {
    corpus: &'a Corpus,
    options: &'a Options,
    slots: Vec<Slot>,
    known: Vec<&'a KnownDevice>,
    copies: CopyFinder<'a>,
    /// One for each of `known`.
    folds: Vec<usize>,
    /// The indices of the devices to score.
    scored: Vec<usize>,
}

impl<'a> CrossValidation<'a> {
    fn new(corpus: &'a Corpus, known: &'a [KnownDevice], options: &'a Options) -> Result<Self> {
        let slots = options.selection.slots();
        let only = options.only.to_lowercase();
        let is_scored = |&index: &usize| {
            let KnownDevice { device, rows, .. } = &known[index];
            device.to_string().to_lowercase().contains(&only) && slots.iter().any(|slot| rows.contains_key(slot))
        };
        let scored: Vec<usize> = (0..known.len()).filter(is_scored).collect();
        ensure!(!scored.is_empty(), "no device to score has a tuned row in these families and precisions");
        ensure!(known.len() > 1, "leaving a device out needs the rows of at least one other");
        ensure!(
            scored.len() * known.len() <= MAX_PAIRS,
            "{} devices to score among {} are more than the limit of {MAX_PAIRS} pairs; choose some with --only",
            scored.len(),
            known.len()
        );
        let copies = CopyFinder::new(known);
        Ok(Self { corpus, options, slots, folds: folds(known), known: known.iter().collect(), copies, scored })
    }

    /// The devices that are hidden when one is left out, in order.
    fn hidden(&self, index: usize, left_out: LeftOut) -> Vec<usize> {
        let mut hidden = self.copies.with_copies(index);
        if left_out == LeftOut::Architecture {
            let device = &self.known[index].device;
            hidden
                .extend((0..self.known.len()).filter(|&other| device.is_in_architecture_of(&self.known[other].device)));
            hidden.sort_unstable();
            hidden.dedup();
        }
        hidden
    }

    /// The weights without a fold's devices and their copies.
    fn fit_without(&self, fold: usize) -> Weights {
        let in_fold = (0..self.known.len()).filter(|&index| self.folds[index] == fold);
        let mut hidden = BTreeSet::new();
        hidden.extend(in_fold.flat_map(|index| self.hidden(index, LeftOut::Device)));
        let training = (0..self.known.len()).filter(|index| !hidden.contains(index));
        let training: Vec<&KnownDevice> = training.map(|index| self.known[index]).collect();
        fit_weights(&training, self.options.seed)
    }

    /// The cases of a fold's devices, by the kind of hiding and the device.
    fn cases_of(&self, fold: usize, weights: &Weights) -> Result<BTreeMap<(LeftOut, usize), Vec<Case>>> {
        let mut evidence = BTreeMap::new();
        let mut families = HeldOut::families(&self.known);
        families.extend(self.slots.iter().map(|slot| slot.family));
        for family in families {
            evidence.insert(family, Evidence::new(family, &self.known, weights, Version::NEWEST, None)?);
        }
        let score = |left_out: LeftOut, index: usize| {
            let holdout = Holdout {
                truth: self.known[index],
                known: &self.known,
                copies: &self.copies,
                hidden: self.hidden(index, left_out),
                evidence: &evidence,
                corpus: self.corpus,
            };
            Ok(((left_out, index), holdout.cases(&self.slots, self.options.budget)?))
        };
        let in_fold = self.scored.par_iter().filter(|&&index| self.folds[index] == fold);
        in_fold.flat_map_iter(|&index| LeftOut::VARIANTS.iter().map(move |&left_out| score(left_out, index))).collect()
    }

    fn run(&self) -> Result<Summary> {
        let scored_folds: BTreeSet<usize> = self.scored.iter().map(|&index| self.folds[index]).collect();
        let weights: Vec<Weights> = scored_folds.par_iter().map(|&fold| self.fit_without(fold)).collect();
        let mut cases = BTreeMap::new();
        for (&fold, weights) in scored_folds.iter().zip(&weights) {
            cases.extend(self.cases_of(fold, weights)?);
        }
        let mut evaluations = Vec::new();
        for &left_out in LeftOut::VARIANTS {
            let of_devices = self.scored.iter().filter_map(|&index| cases.remove(&(left_out, index)));
            let cases: Vec<Case> = of_devices.flatten().collect();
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
    let mut known = known_devices(&corpus)?;
    known.retain(KnownDevice::has_rows);
    CrossValidation::new(&corpus, &known, options)?.run()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::nvidia;

    #[test]
    fn an_architecture_stays_within_one_fold() {
        let known = ["A", "A", "B", "C", "D", "E", "F", "F", "G"].map(|name| KnownDevice::new(&nvidia(name, "Nutmeg")));
        assert_eq!(folds(&known), [0, 0, 1, 2, 3, 4, 5, 5, 0]);
    }
}
