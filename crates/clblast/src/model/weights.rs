//! The numbers that training learns.

use serde::{Deserialize, Serialize};

use super::similarity::Features;
use crate::space::Family;

/// Fitted numbers are far smaller than this, and the exponential of much more would overflow.
const MAX_MAGNITUDE: f32 = 50.0;

/// The weights of the density estimate, and the widths of its kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Weights {
    /// What each feature adds to the logarithm of a row's weight.
    pub(super) similarity: Features,
    /// By family and parameter: the logarithm of how fast the kernel falls with each doubling.
    log_sharpness: Vec<Vec<f32>>,
}

/// Turns logarithms into fractions that sum to one.
pub(super) fn softmax(values: &mut [f32]) {
    let largest = values.iter().copied().fold(f32::MIN, f32::max);
    for value in values.iter_mut() {
        *value = (*value - largest).exp();
    }
    let sum: f32 = values.iter().sum();
    for value in values {
        *value /= sum;
    }
}

impl Weights {
    /// With one sharpness for all parameters.
    pub(super) fn new(similarity: Features, log_sharpness: f32) -> Self {
        let log_sharpness = Family::all().map(|family| vec![log_sharpness; family.dimensions().len()]).collect();
        Self { similarity, log_sharpness }
    }

    pub(super) fn zero() -> Self {
        Self::new(Features::default(), 0.0)
    }

    pub(super) fn log_sharpness(&self, family: Family) -> &[f32] {
        &self.log_sharpness[family.index()]
    }

    pub(super) fn log_sharpness_mut(&mut self, family: Family) -> &mut [f32] {
        &mut self.log_sharpness[family.index()]
    }

    /// All its numbers.
    pub(super) fn values(&self) -> impl Iterator<Item = f32> {
        self.similarity.values().into_iter().chain(self.log_sharpness.iter().flatten().copied())
    }

    /// The same, in the same order.
    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        self.similarity.values_mut().into_iter().chain(self.log_sharpness.iter_mut().flatten())
    }

    /// Whether weights that were read from a file can be used.
    pub(super) fn is_sound(&self) -> bool {
        let lengths = Family::all().map(|family| family.dimensions().len());
        self.log_sharpness.iter().map(Vec::len).eq(lengths) && self.values().all(|value| value.abs() < MAX_MAGNITUDE)
    }

    /// The logarithm of the weight of a row with these features.
    pub(super) fn log_weight(&self, features: &Features) -> f32 {
        self.similarity.values().iter().zip(features.values()).map(|(weight, feature)| weight * feature).sum()
    }
}
