//! The shapes that each member of the ensemble holds out.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;

use super::example::Example;
use crate::kernel::{Shape, random};
use crate::model::member::Member;

/// Each member holds out one of this many folds. Fewer would calibrate better, and leave it less to learn from.
const FOLDS: usize = 10;
/// Tells this use of the seed from the others.
const RANDOM_STREAM: u64 = 0;

/// One member's part in a training.
pub(super) struct Fold {
    /// The member's place in the ensemble.
    pub member: usize,
    /// The seed of its networks.
    pub seed: u64,
    pub held_out: BTreeSet<Shape>,
}

impl Fold {
    /// One for each member. They hold out different shapes.
    pub fn draw(shapes: &BTreeSet<Shape>, seed: u64) -> [Self; 2] {
        let mut order: Vec<Shape> = shapes.iter().copied().collect();
        order.shuffle(&mut random(seed, RANDOM_STREAM));
        std::array::from_fn(|member| Self {
            member,
            seed: seed.wrapping_mul(2) | member as u64,
            held_out: order.iter().copied().skip(member).step_by(FOLDS).collect(),
        })
    }

    pub fn holds_out(&self, example: &Example) -> bool {
        self.held_out.contains(&example.kernel.shape)
    }

    /// The examples that its member learns from.
    pub fn training_set<'e, 'a>(&self, examples: &'e [Example<'a>]) -> Vec<&'e Example<'a>> {
        let kept: Vec<&Example> = examples.iter().filter(|example| !self.holds_out(example)).collect();
        // Beside a large table, the few measured shapes may all fall into one fold.
        if kept.is_empty() { examples.iter().collect() } else { kept }
    }
}

/// Has `fit` make both members at once.
pub(super) fn fit_members([first, second]: &[Fold; 2], fit: impl Fn(&Fold) -> Member + Sync) -> [Member; 2] {
    rayon::join(|| fit(first), || fit(second)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_members_hold_out_different_tenths() {
        let shapes = (1..=40).map(|k| Shape { m: 4, n: 4, k }).collect();
        let [first, second] = Fold::draw(&shapes, 7);
        assert_eq!([first.held_out.len(), second.held_out.len()], [4, 4]);
        assert!(first.held_out.is_disjoint(&second.held_out));
        assert_ne!(first.seed, second.seed);
    }
}
