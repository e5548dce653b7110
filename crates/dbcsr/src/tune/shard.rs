//! Dividing a run's shapes among shards, by the greedy rule of the longest processing time first.

use std::collections::HashMap;
use std::ops::Range;

use rand::seq::SliceRandom;

use super::claims::{claims, sort_heaviest_first};
use crate::kernel::{Shape, random};

/// The shapes of one shard. No other has any of them.
#[derive(Clone, Debug)]
pub struct Allotment {
    /// Sorted.
    pub shapes: Vec<Shape>,
    /// Its part of the budget, as a stretch of 0..1.
    stretch: Range<f64>,
}

#[derive(Clone, Default)]
struct Bin {
    shapes: Vec<Shape>,
    load: f64,
}

impl Allotment {
    /// Deals the shapes into `count` allotments of about equal claims. No seed has a say in it, so
    /// whoever deals the same shapes gets the same allotments.
    pub fn deal(shapes: &[Shape], flops: Option<&HashMap<Shape, f64>>, count: usize) -> Vec<Self> {
        let mut claims = claims(shapes, flops);
        // In their order, every 42nd of 4..45 has the same k.
        claims.shuffle(&mut random(0, 0));
        sort_heaviest_first(&mut claims);
        let mut bins = vec![Bin::default(); count];
        for claim in claims {
            if let Some(lightest) = bins.iter_mut().min_by(|a, b| a.load.total_cmp(&b.load)) {
                lightest.shapes.push(claim.shape);
                lightest.load += claim.weight;
            }
        }
        let total: f64 = bins.iter().map(|bin| bin.load).sum();
        let mut allotments = Vec::new();
        let mut dealt = 0.0;
        for Bin { mut shapes, load } in bins {
            shapes.sort();
            allotments.push(Self { shapes, stretch: dealt / total..(dealt + load) / total });
            dealt += load;
        }
        allotments
    }

    /// Whether the shape is one of its own.
    pub fn has(&self, shape: Shape) -> bool {
        self.shapes.binary_search(&shape).is_ok()
    }

    /// Its part of so many measurements. The parts of all allotments add up to them.
    pub fn part_of(&self, measurements: usize) -> usize {
        let up_to = |fraction: f64| (fraction * measurements as f64).round() as usize;
        up_to(self.stretch.end) - up_to(self.stretch.start)
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::kernel::parse_shapes;

    #[test]
    fn allotments_hold_each_shape_once_and_the_whole_budget() {
        let all = parse_shapes("4..9").unwrap();
        let mut random = random(0, 0);
        for _ in 0..300 {
            let shapes = &all[..random.random_range(1..=all.len())];
            let count = random.random_range(1..40);
            let flops = shapes.iter().map(|shape| (*shape, random.random_range(0.0..30.0_f64).exp())).collect();
            let allotments = Allotment::deal(shapes, Some(&flops).filter(|_| random.random()), count);

            let mut dealt: Vec<Shape> = allotments.iter().flat_map(|own| own.shapes.clone()).collect();
            dealt.sort();
            assert_eq!(dealt, shapes);
            assert_eq!(allotments.iter().filter(|own| !own.shapes.is_empty()).count(), count.min(shapes.len()));
            let budget = random.random_range(0..100_000);
            assert_eq!(allotments.iter().map(|own| own.part_of(budget)).sum::<usize>(), budget);
        }
    }

    #[test]
    fn a_shape_with_most_of_the_flops_gets_a_shard_to_itself() {
        let shapes = parse_shapes("4..5").unwrap();
        let flops = shapes.iter().map(|shape| (*shape, if *shape == shapes[3] { 1e12 } else { 1.0 })).collect();
        let first = &Allotment::deal(&shapes, Some(&flops), 2)[0];
        assert_eq!(first.shapes, [shapes[3]]);
        // Its claim is 1/3 + 2/3 * 8 of the 8 in all.
        assert_eq!(first.part_of(240), 170);
    }
}
