//! Training: maximum leave-one-out likelihood of a weighted kernel density, by stochastic gradient ascent with RMSProp.
//!
//! A device's winner is taken to be some other winner with each value moved a little. Whose it is likely to be, and how
//! far each parameter moves, are fitted to the tuned rows, each in turn hidden from the rest.

use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use strum::{EnumCount, VariantArray};

use super::kernel::{Kernel, Towards};
use super::known::KnownDevice;
use super::similarity::{Features, Similarity};
use super::weights::{Weights, softmax};
use super::winner::Winner;
use crate::space::Family;

/// More steps settle the weights further, but `evaluate` and a `predict` without a model wait for every one.
const STEPS: usize = 300;
/// Rows of each family in one step. More give a steadier gradient, at a cost in proportion.
const BATCH: usize = 4;
/// Of more devices, so many are drawn at random. Twice the library's settle the few weights, and the fit's memory grows
/// with the square of their number.
const MAX_DEVICES: usize = 350;
/// The size of the first step, which falls linearly to zero. The weights are logarithms, and move by a few units.
const LEARNING_RATE: f32 = 0.08;
/// The squared gradients are averaged over about this many steps: enough to smooth the noise of small batches.
const RMS_WINDOW: usize = 20;
/// Keeps a weight whose gradient is always zero from a division by zero.
const EPSILON: f32 = 1e-6;
/// The strength of the Gaussian prior, in rows: it decides only where there are few.
const PRIOR_STRENGTH: f32 = 3.0;
/// The mean of that prior, and the start of a fit. They are round guesses of how much each likeness matters.
const PRIOR_SIMILARITY: Features = Features {
    both_gpus: 2.0,
    both_cpus: 2.0,
    same_vendor_and_type: 2.0,
    same_architecture: 1.0,
    architectures_begin_alike: 0.5,
    architectures_numbered_alike: 0.5,
    common_words: 1.0,
    same_device: 2.0,
    rows_agree: 1.0,
    same_precision: 1.0,
    size_doublings: -0.5,
    both_real_or_complex: 0.0,
};
/// The same for the kernel: a value is about a quarter as likely with each doubling that it moves.
const PRIOR_LOG_SHARPNESS: f32 = 0.3;

/// The ways in which a device can be met. Each row is hidden in one of them, drawn at random.
#[derive(Clone, Copy, PartialEq, VariantArray)]
enum Scenario {
    /// Its rows in other precisions and families are known.
    OtherRowsKnown,
    NewDevice,
    /// It is the first of its architecture.
    NewArchitecture,
}

/// A winner that a hidden one may have come from.
struct Neighbour<'a> {
    levels: &'a [usize],
    features: Features,
    /// The logarithm of the number of winners that it stands for, as in a sampled softmax.
    log_count: f32,
}

struct TrainingSet {
    /// By the device that is predicted, and then by the other one.
    similarities: Vec<Vec<Similarity>>,
    /// By family.
    winners: Vec<Vec<Winner>>,
    /// The logarithm of the number of devices that each of these stands for.
    log_count: f32,
}

impl TrainingSet {
    fn new(all: &[&KnownDevice], random: &mut Pcg64Mcg) -> Self {
        let mut known: Vec<&KnownDevice> = all.iter().copied().filter(|device| !device.rows.is_empty()).collect();
        let log_count = (known.len() as f32 / MAX_DEVICES as f32).max(1.0).ln();
        if known.len() > MAX_DEVICES {
            known = known.into_iter().choose_multiple(random, MAX_DEVICES);
        }
        Self {
            log_count,
            similarities: known.iter().map(|device| Similarity::of_all(device, &known)).collect(),
            winners: Family::all().map(|family| Winner::all(family, &known)).collect(),
        }
    }

    /// The winners that can be seen while `hidden` is predicted.
    fn neighbours(&self, family: Family, hidden: &Winner, scenario: Scenario) -> Vec<Neighbour<'_>> {
        let mut neighbours = Vec::with_capacity(self.winners[family.index()].len());
        for other in &self.winners[family.index()] {
            let similarity = &self.similarities[hidden.device][other.device];
            let is_visible = if other.device == hidden.device {
                scenario == Scenario::OtherRowsKnown && other.precision != hidden.precision
            } else {
                scenario != Scenario::NewArchitecture || !similarity.is_same_architecture()
            };
            if !is_visible {
                continue;
            }
            let mut features = similarity.features(family, hidden.precision, other.precision);
            if scenario != Scenario::OtherRowsKnown {
                features.rows_agree = 0.0;
            }
            let log_count = if other.device == hidden.device { 0.0 } else { self.log_count };
            neighbours.push(Neighbour { levels: &other.levels, features, log_count });
        }
        neighbours
    }

    /// The gradient of the log-likelihood of a random batch of each family.
    fn gradient(&self, weights: &Weights, random: &mut Pcg64Mcg) -> Weights {
        let mut gradient = Weights::zero();
        for family in Family::all() {
            let kernel = Kernel::new(family, weights.log_sharpness(family));
            let batch: Vec<&Winner> = self.winners[family.index()].choose_multiple(random, BATCH).collect();
            for hidden in batch {
                let scenario = Scenario::VARIANTS[random.random_range(0..Scenario::VARIANTS.len())];
                let neighbours = self.neighbours(family, hidden, scenario);
                add_gradient(&mut gradient, weights, family, &kernel.towards(&hidden.levels), &neighbours);
            }
        }
        gradient
    }

    /// The prior's strength beside the gradient of one step's batches.
    fn prior_strength(&self) -> f32 {
        let rows: usize = self.winners.iter().map(Vec::len).sum();
        PRIOR_STRENGTH * (BATCH * Family::COUNT) as f32 / rows.max(1) as f32
    }
}

/// Adds the gradient of one row's log-likelihood. As in any mixture, it follows from each neighbour's responsibility
/// for the row: its probability after the row is seen, beside that before.
fn add_gradient(
    gradient: &mut Weights,
    weights: &Weights,
    family: Family,
    towards: &Towards,
    neighbours: &[Neighbour],
) {
    let log_weight = |neighbour: &Neighbour| weights.log_weight(&neighbour.features) + neighbour.log_count;
    let mut priors: Vec<f32> = neighbours.iter().map(log_weight).collect();
    let log_joint =
        |(neighbour, log_weight): (&Neighbour, &f32)| log_weight + towards.log_probability(neighbour.levels);
    let mut posteriors: Vec<f32> = neighbours.iter().zip(&priors).map(log_joint).collect();
    softmax(&mut priors);
    softmax(&mut posteriors);

    for ((neighbour, prior), posterior) in neighbours.iter().zip(priors).zip(posteriors) {
        for (sum, feature) in gradient.similarity.values_mut().into_iter().zip(neighbour.features.values()) {
            *sum += (posterior - prior) * feature;
        }
        for (sum, derivative) in
            gradient.log_sharpness_mut(family).iter_mut().zip(towards.derivatives(neighbour.levels))
        {
            *sum += posterior * derivative;
        }
    }
}

/// The weights for these devices' tuned rows.
pub(crate) fn fit_weights(known: &[&KnownDevice], seed: u64) -> Weights {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let training_set = TrainingSet::new(known, &mut random);
    let prior_strength = training_set.prior_strength();
    let mut weights = prior_weights();
    let prior_means: Vec<f32> = weights.values().collect();
    let mut mean_squares = vec![0.0; prior_means.len()];
    for step in 0..STEPS {
        let gradient: Vec<f32> = training_set.gradient(&weights, &mut random).values().collect();
        let rate = LEARNING_RATE * (1.0 - step as f32 / STEPS as f32);
        let smoothing = 1.0 / (step + 1).min(RMS_WINDOW) as f32;
        for (index, weight) in weights.values_mut().enumerate() {
            let slope = gradient[index] - prior_strength * (*weight - prior_means[index]);
            mean_squares[index] += smoothing * (slope * slope - mean_squares[index]);
            *weight += rate * slope / (mean_squares[index].sqrt() + EPSILON);
        }
    }
    weights
}

/// Those that a fit starts from.
pub(super) fn prior_weights() -> Weights {
    Weights::new(PRIOR_SIMILARITY, PRIOR_LOG_SHARPNESS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::Slot;
    use crate::testing::nvidia;

    #[test]
    fn the_fit_finds_that_one_parameter_follows_the_architecture_and_the_other_nothing() {
        let device = |index: usize| {
            let row = vec![32 << (index % 4), 1 << (index / 4 % 3)];
            let architecture = ["Ash", "Birch", "Cedar", "Dogwood"][index % 4];
            let rows = [(Slot::single(Family::Xgemv), row)].into();
            KnownDevice { rows, ..KnownDevice::new(&nvidia(architecture, &index.to_string())) }
        };
        let known: Vec<KnownDevice> = (0..48).map(device).collect();
        let weights = fit_weights(&known.iter().collect::<Vec<_>>(), 0);
        assert!(weights.similarity.same_architecture > PRIOR_SIMILARITY.same_architecture, "{weights:?}");
        // A family without rows keeps the prior.
        assert_eq!(weights.log_sharpness(Family::Xger), [PRIOR_LOG_SHARPNESS; 3]);
        let &[work_group, work] = weights.log_sharpness(Family::Xgemv) else { panic!() };
        assert!(work < PRIOR_LOG_SHARPNESS && work < work_group, "{weights:?}");
    }
}
