//! Picking a batch by expected improvement, with the kriging believer, from one process or from two that take turns.

use kernelseer_learn::Batch;
use kernelseer_learn::surrogate::{GaussianProcess, expected_improvement};
use rand::Rng;
use rand::seq::IndexedRandom;

use super::exploration::Stance;
use super::pool::Pool;
use super::surrogate::{Surrogate, Surrogates};

/// A point of the initial design is the best of so many random ones. More would drive it into the corners.
const DESIGN_TRIES: usize = 10;
/// It is best if its deviation, and this much of what the rules of thumb expect, are highest together.
const DESIGN_THUMB_WEIGHT: f32 = 0.5;

/// One process, which believes all that is planned.
struct Believer<'a> {
    batch: Batch<'a, GaussianProcess>,
    incumbent: f32,
}

impl<'a> Believer<'a> {
    fn new(surrogate: &'a Surrogate, pool: &Pool) -> Self {
        let batch = Batch::new(&surrogate.posterior, surrogate.noise, pool.open().collect());
        Self { batch, incumbent: surrogate.incumbent }
    }

    fn take_best(&mut self, width: f32, weight: impl Fn(usize) -> f32) -> Option<usize> {
        self.batch.take_best(|index, mean, deviation| {
            expected_improvement(mean, width * deviation, self.incumbent) * f64::from(weight(index))
        })
    }
}

/// A batch that is being picked. A pick counts only once it is planned.
pub(super) struct Acquisition<'a> {
    plain: Believer<'a>,
    informed: Option<Believer<'a>>,
}

impl<'a> Acquisition<'a> {
    pub fn new(surrogates: &'a Surrogates, pool: &Pool) -> Self {
        Self {
            plain: Believer::new(&surrogates.plain, pool),
            informed: surrogates.informed.as_ref().map(|informed| Believer::new(informed, pool)),
        }
    }

    /// Notes that a candidate will be measured, whoever picked it.
    pub fn plan(&mut self, index: usize) {
        self.plain.batch.plan(index);
        if let Some(informed) = &mut self.informed {
            informed.batch.plan(index);
        }
    }

    /// A point of the initial design: far from the others, and not against the rules of thumb.
    pub fn spread(&mut self, pool: &Pool, random: &mut impl Rng) -> Option<usize> {
        let open: Vec<usize> = pool.open().collect();
        let tried: Vec<usize> = open.choose_multiple(random, DESIGN_TRIES).copied().collect();
        self.plain.batch.take_best(|index, _, deviation| {
            let worth = deviation + DESIGN_THUMB_WEIGHT * pool.by_thumb[index];
            if tried.contains(&index) { worth.into() } else { f64::NEG_INFINITY }
        })
    }

    /// The one that is expected to improve most. What failed on another GPU may be best on this one, so only a choice
    /// that trusts the prior is weighted by its chance of running.
    pub fn improve(&mut self, pool: &Pool, Stance { trusts_prior, width }: Stance) -> Option<usize> {
        match self.informed.as_mut().filter(|_| trusts_prior) {
            Some(informed) => informed.take_best(width, |index| pool.estimates[index].chance_to_run()),
            None => self.plain.take_best(width, |_| 1.0),
        }
    }
}
