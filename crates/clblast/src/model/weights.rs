//! What training learns. A device's winner is taken to be some other device's winner, with each
//! value strayed a little. Whose it is likely to be, and how far each parameter strays, are fitted
//! by maximum likelihood to the tuned rows, each in turn hidden from the rest.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

use super::kinship::{FEATURES, Features, Tie};
use crate::known::Known;
use crate::{Family, Precision};

const STEPS: usize = 300;
/// Rows of each family in one step.
const BATCH: usize = 4;
const RATE: f32 = 0.08;
/// The pull towards the starting values, in rows: it decides only where there are few.
const PULL: f32 = 3.0;

/// A value's place on the scale where a doubling is one step, and so is going from 0 to 1.
pub(crate) fn coordinate(value: u32) -> f32 {
    (value as f32).max(0.5).log2()
}

/// The learnt numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Weights {
    pub kinship: Features,
    /// For each family and parameter: the logarithm of how fast the likelihood falls with each step.
    pub sharpness: Vec<Vec<f32>>,
}

/// A tuned row, ready for comparing with others.
pub(crate) struct Witness {
    pub device: usize,
    pub precision: Precision,
    /// For each parameter, the index of the nearest value that the tuner tries.
    pub places: Vec<usize>,
}

impl Witness {
    pub fn places(family: Family, row: &[u32]) -> Vec<usize> {
        let nearest = |(&value, (_, values)): (&u32, &(_, &[u32]))| {
            (0..values.len()).min_by_key(|&index| values[index].abs_diff(value)).unwrap_or(0)
        };
        row.iter().zip(family.parameters()).map(nearest).collect()
    }

    pub fn all(family: Family, known: &[&Known]) -> Vec<Self> {
        let rows = known.iter().enumerate().flat_map(|(device, one)| one.rows.iter().map(move |row| (device, row)));
        rows.filter(|(_, (slot, _))| slot.family == family)
            .map(|(device, (slot, row))| Self { device, precision: slot.precision, places: Self::places(family, row) })
            .collect()
    }
}

/// By parameter, value reached and value started from: the logarithm of that stray's chance, and
/// its derivative by the parameter's sharpness.
pub(crate) struct Strays(Vec<Vec<Vec<[f32; 2]>>>);

impl Strays {
    /// The two numbers for each parameter, to be looked up by the value started from.
    pub fn towards(&self, places: &[usize]) -> Vec<&[[f32; 2]]> {
        self.0.iter().zip(places).map(|(table, &place)| &table[place][..]).collect()
    }

    pub fn log_chance(towards: &[&[[f32; 2]]], from: &[usize]) -> f32 {
        towards.iter().zip(from).map(|(table, &place)| table[place][0]).sum()
    }
}

/// Turns logarithms into shares that sum to one.
pub(crate) fn softmax(values: &mut [f32]) {
    let top = values.iter().copied().fold(f32::MIN, f32::max);
    values.iter_mut().for_each(|value| *value = (*value - top).exp());
    let sum: f32 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= sum);
}

impl Weights {
    fn filled(kinship: Features, sharpness: f32) -> Self {
        Self { kinship, sharpness: Family::all().map(|family| vec![sharpness; family.parameters().len()]).into() }
    }

    fn numbers(&mut self) -> impl Iterator<Item = &mut f32> {
        self.kinship.iter_mut().chain(self.sharpness.iter_mut().flatten())
    }

    pub fn is_sound(&self) -> bool {
        self.sharpness.iter().map(Vec::len).eq(Family::all().map(|family| family.parameters().len()))
            && self.kinship.iter().chain(self.sharpness.iter().flatten()).all(|number| number.abs() < 50.0)
    }

    /// The logarithm of a row's weight.
    pub fn score(&self, features: &Features) -> f32 {
        self.kinship.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
    }

    pub fn strays(&self, family: Family) -> Strays {
        let table = |((_, values), sharpness): (&(_, &[u32]), &f32)| {
            let steps = Vec::from_iter(values.iter().map(|&value| coordinate(value) * sharpness.exp()));
            let origins = Vec::from_iter(steps.iter().map(|from| {
                let falls = || steps.iter().map(|to| (to - from).abs());
                let sum: f32 = falls().map(|fall| (-fall).exp()).sum();
                (from, sum.ln(), falls().map(|fall| fall * (-fall).exp()).sum::<f32>() / sum)
            }));
            let towards = |to: &f32| {
                let both =
                    |&(from, norm, usual): &(&f32, f32, f32)| [-(to - from).abs() - norm, usual - (to - from).abs()];
                origins.iter().map(both).collect()
            };
            steps.iter().map(towards).collect()
        };
        Strays(family.parameters().iter().zip(&self.sharpness[family as usize]).map(table).collect())
    }

    /// Adds the gradient of one row's log-likelihood, given the `others` and their features.
    fn add_gradient(&self, sum: &mut Self, family: Family, towards: &[&[[f32; 2]]], others: &[(&Witness, Features)]) {
        let mut before = Vec::from_iter(others.iter().map(|(_, features)| self.score(features)));
        let fits =
            others.iter().zip(&before).map(|((other, _), score)| score + Strays::log_chance(towards, &other.places));
        let mut after = Vec::from_iter(fits);
        softmax(&mut before);
        softmax(&mut after);
        for (((other, features), before), after) in others.iter().zip(before).zip(after) {
            sum.kinship.iter_mut().zip(features).for_each(|(sum, feature)| *sum += (after - before) * feature);
            for ((sum, table), &place) in sum.sharpness[family as usize].iter_mut().zip(towards).zip(&other.places) {
                *sum += after * table[place][1];
            }
        }
    }

    /// Fits by stochastic gradient ascent, with RMSProp's step sizes.
    pub fn fit(known: &[&Known], seed: u64) -> Self {
        let ties = Vec::from_iter(known.iter().map(|one| Tie::all(one, known)));
        let witnesses = Family::all().map(|family| Witness::all(family, known));
        let pull =
            PULL * (BATCH * witnesses.len()) as f32 / witnesses.iter().map(Vec::len).sum::<usize>().max(1) as f32;
        let mut start = Self::filled(FEATURES.map(|(_, weight)| weight), 0.3);
        let (mut weights, mut scales) = (start.clone(), Self::filled(Features::default(), 0.0));
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        for step in 0..STEPS {
            let mut gradient = Self::filled(Features::default(), 0.0);
            for (family, witnesses) in Family::all().into_iter().zip(&witnesses) {
                let strays = weights.strays(family);
                for target in Vec::from_iter(witnesses.choose_multiple(&mut random, BATCH)) {
                    // The three ways to meet a device: with rows of its own, without, and as the first
                    // of its architecture.
                    let (with_rows, with_architecture) =
                        [(true, true), (false, true), (false, false)][random.random_range(0..3)];
                    let visible = |other: &Witness| match other.device == target.device {
                        true => with_rows && other.precision != target.precision,
                        false => with_architecture || !ties[target.device][other.device].is_same_architecture(),
                    };
                    let features = |other: &Witness| {
                        ties[target.device][other.device].features(family, target.precision, other.precision, with_rows)
                    };
                    let others =
                        Vec::from_iter(witnesses.iter().filter(|other| visible(other)).map(|o| (o, features(o))));
                    weights.add_gradient(&mut gradient, family, &strays.towards(&target.places), &others);
                }
            }
            let (rate, memory) = (RATE * (1.0 - step as f32 / STEPS as f32), 1.0 / (step + 1).min(20) as f32);
            let all = weights.numbers().zip(gradient.numbers()).zip(scales.numbers().zip(start.numbers()));
            for ((weight, gradient), (scale, start)) in all {
                let slope = *gradient - pull * (*weight - *start);
                *scale += memory * (slope * slope - *scale);
                *weight += rate * slope / (scale.sqrt() + 1e-6);
            }
        }
        weights
    }
}
