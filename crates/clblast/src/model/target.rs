//! A device whose rows are wanted, among the devices that they are learnt from.

use super::known::KnownDevice;
use super::similarity::Similarity;
use super::weights::Weights;
use crate::space::{Precision, Slot};

pub(crate) struct Target<'a> {
    /// What is known of the device itself.
    pub(super) own: &'a KnownDevice,
    /// The devices to learn from, which may include itself.
    pub(super) known: Vec<&'a KnownDevice>,
    pub(super) weights: &'a Weights,
    /// In a replay, the timings whose rows are the only candidates. Their times are never looked at.
    pub(super) recorded: Option<&'a KnownDevice>,
    /// One for each of `known`.
    similarities: Vec<Similarity>,
}

impl<'a> Target<'a> {
    pub fn new(own: &'a KnownDevice, known: Vec<&'a KnownDevice>, weights: &'a Weights) -> Self {
        let similarities = Similarity::of_all(own, &known);
        Self { own, known, weights, recorded: None, similarities }
    }

    /// How much a known device's row in the same family, and in precision `given`, counts for a table.
    pub(super) fn weight(&self, slot: Slot, device: usize, given: Precision) -> f32 {
        let features = self.similarities[device].features(slot.family, slot.precision, given);
        self.weights.log_weight(&features).exp()
    }
}
