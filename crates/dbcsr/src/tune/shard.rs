//! Dividing a run among several, each with its own shapes, and putting their rows together again.

use std::collections::{HashMap, HashSet};

use rand::seq::SliceRandom;

use super::polish::claims;
use crate::kernel::{Config, Observation, Shape};
use crate::origin;

/// The shapes of one of several runs. No other has any of them.
#[derive(Clone, Debug)]
pub struct Share {
    /// Sorted.
    pub shapes: Vec<Shape>,
    /// Its part of the budget, as a stretch of 0..1.
    stretch: [f64; 2],
}

impl Share {
    /// Deals the shapes into `count` shares of about equal claims. No seed has a say in it, so
    /// whoever deals the same shapes gets the same shares.
    pub fn deal(shapes: &[Shape], flops: Option<&HashMap<Shape, f64>>, count: usize) -> Vec<Self> {
        let mut claims = claims(shapes, flops);
        // In their order, every 42nd of 4..45 has the same k.
        claims.shuffle(&mut crate::kernel::random(0, 0));
        claims.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut hands = vec![(Vec::new(), 0.0_f64); count];
        for (shape, claim) in claims {
            if let Some((shapes, load)) = hands.iter_mut().min_by(|a, b| a.1.total_cmp(&b.1)) {
                shapes.push(shape);
                *load += claim;
            }
        }
        let (total, mut dealt) = (hands.iter().map(|(_, load)| load).sum::<f64>(), 0.0);
        let share = |(mut shapes, load): (Vec<Shape>, f64)| {
            shapes.sort();
            let start = dealt;
            dealt += load;
            Self { shapes, stretch: [start / total, dealt / total] }
        };
        hands.into_iter().map(share).collect()
    }

    /// Whether the shape is one of its own.
    pub fn has(&self, shape: Shape) -> bool {
        self.shapes.binary_search(&shape).is_ok()
    }

    /// Its part of so many measurements. The parts of all shares add up to them.
    pub fn part_of(&self, measurements: usize) -> usize {
        let [start, end] = self.stretch.map(|place| (place * measurements as f64).round() as usize);
        end - start
    }
}

/// Tells a measurement from the copies of it that other files hold.
#[derive(Debug, Default)]
pub struct Seen(HashSet<(Shape, Config, bool, Vec<u32>)>);

impl Seen {
    /// Whether it is met for the first time. A kernel that was timed again is a new measurement.
    pub fn is_new(&mut self, row: &Observation) -> bool {
        let figures = row.outcome.timings.iter().map(|timing| timing.us).chain([row.elapsed_s]).map(f32::to_bits);
        self.0.insert((row.shape, row.config, row.has_origin(origin::FINAL), figures.collect()))
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::kernel::parse_shapes;

    #[test]
    fn shares_hold_each_shape_once_and_the_whole_budget() {
        let (all, mut random) = (parse_shapes("4..9").unwrap(), crate::kernel::random(0, 0));
        for _ in 0..300 {
            let (shapes, count) = (&all[..random.random_range(1..=all.len())], random.random_range(1..40));
            let flops =
                HashMap::from_iter(shapes.iter().map(|shape| (*shape, random.random_range(0.0..30.0_f64).exp())));
            let shares = Share::deal(shapes, Some(&flops).filter(|_| random.random()), count);
            let mut dealt = Vec::from_iter(shares.iter().flat_map(|share| share.shapes.clone()));
            dealt.sort();
            assert_eq!(dealt, shapes);
            assert_eq!(shares.iter().filter(|share| !share.shapes.is_empty()).count(), count.min(shapes.len()));
            let budget = random.random_range(0..100_000);
            assert_eq!(shares.iter().map(|share| share.part_of(budget)).sum::<usize>(), budget);
        }
    }

    #[test]
    fn a_shape_with_most_of_the_flops_gets_a_share_to_itself() {
        let shapes = parse_shapes("4..5").unwrap();
        let flops =
            HashMap::from_iter(shapes.iter().map(|shape| (*shape, if *shape == shapes[3] { 1e12 } else { 1.0 })));
        let shares = Share::deal(&shapes, Some(&flops), 2);
        // Its claim is 1/3 + 2/3 * 8 of the 8 in all.
        assert_eq!((&shares[0].shapes[..], shares[0].part_of(240)), (&shapes[3..4], 170));
    }
}
