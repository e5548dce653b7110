//! Which shapes are held out together.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;

use super::finding::Split;
use crate::kernel::{Shape, random};

/// The fraction of the shapes, the smallest, that a model of the region learns from. The rest have to reach well beyond
/// them to test extrapolation.
const SMALL_FRACTION: f64 = 2.0 / 3.0;
/// Tells this use of the seed from the others.
const RANDOM_STREAM: u64 = 2;

pub(super) struct Partition {
    /// Each is held out in turn.
    pub folds: Vec<BTreeSet<Shape>>,
    /// What is left to learn from, in words.
    pub trained_on: String,
}

impl Partition {
    /// Of at least one shape. Only a split by shape has this many `folds`; the others have one.
    pub fn new(split: Split, shapes: BTreeSet<Shape>, folds: usize, seed: u64) -> Self {
        match split {
            Split::Shape => Self::at_random(shapes, folds, seed),
            Split::Region => Self::by_size(shapes),
            Split::Device => Self { folds: vec![shapes], trained_on: "the other devices".into() },
        }
    }

    fn at_random(shapes: BTreeSet<Shape>, folds: usize, seed: u64) -> Self {
        let mut order: Vec<Shape> = shapes.into_iter().collect();
        order.shuffle(&mut random(seed, RANDOM_STREAM));
        let fold = |index| order.iter().copied().skip(index).step_by(folds).collect();
        Self { folds: (0..folds).map(fold).collect(), trained_on: format!("the other shapes, in {folds} folds") }
    }

    fn by_size(mut shapes: BTreeSet<Shape>) -> Self {
        let mut sides: Vec<u32> = shapes.iter().map(longest_side).collect();
        sides.sort();
        let quantile = sides[(SMALL_FRACTION * sides.len() as f64) as usize];
        // The largest shapes are held out even if they are more than a third.
        let limit = quantile.min(sides[sides.len() - 1] - 1);
        shapes.retain(|shape| longest_side(shape) > limit);
        Self { folds: vec![shapes], trained_on: format!("the shapes with sides up to {limit}") }
    }
}

fn longest_side(shape: &Shape) -> u32 {
    shape.m.max(shape.n).max(shape.k)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shapes(depths: impl IntoIterator<Item = u32>) -> BTreeSet<Shape> {
        depths.into_iter().map(|k| Shape { m: 1, n: 1, k }).collect()
    }

    #[test]
    fn each_shape_is_in_exactly_one_fold() {
        let folds = Partition::new(Split::Shape, shapes(1..=11), 3, 0).folds;
        assert_eq!(folds.iter().map(BTreeSet::len).collect::<Vec<_>>(), [4, 4, 3]);
        assert_eq!(folds.into_iter().flatten().collect::<BTreeSet<_>>(), shapes(1..=11));
    }

    #[test]
    fn a_region_holds_out_the_largest_shapes_and_never_none() {
        let partition = Partition::new(Split::Region, shapes(1..=10), 5, 0);
        assert_eq!(partition.folds, [shapes(8..=10)]);
        assert_eq!(partition.trained_on, "the shapes with sides up to 7");
        assert_eq!(Partition::new(Split::Region, shapes([4, 9]), 5, 0).folds, [shapes([9])]);
    }
}
