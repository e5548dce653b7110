//! Which choices to measure: uncertainty sampling with local penalisation.
//!
//! A choice is uncertain as far as its interval is wide and the ensemble's members disagree about it. Measuring a shape
//! settles its neighbours too, so those count less after each pick.

use rayon::prelude::*;

use super::predictor::Choice;
use crate::kernel::{Blend, Shape, Workload};
use crate::model::{Confidence, Speed};

/// Measuring a shape settles others up to about this far away in log dimensions, which is a factor of 1.5 in one side.
/// More spreads the picks further, and less keeps them where the uncertainty is highest.
const LENGTH_SCALE: f32 = 0.4;

impl Confidence<'_> {
    /// The speed of each shape's first choice, worked out on all cores.
    pub fn of_choices(&self, choices: &[Choice], workload: Workload) -> Vec<Speed> {
        choices.par_iter().flat_map_iter(|choice| self.speeds(choice.shape, &choice.configs[..1], workload)).collect()
    }

    /// The places of the `count` choices whose measurement would help most, the most helpful first.
    pub fn most_in_doubt(&self, choices: &[Choice], workload: Workload, count: usize) -> Vec<usize> {
        let blend = Blend::only(workload);
        let uncertainty = |(choice, speed): (&Choice, Speed)| {
            let estimate = self.estimator.estimates(choice.shape, &choice.configs[..1], &blend)[0];
            let disagreement = 2.0 * estimate.spread;
            (speed.log_half_width() as f32).hypot(disagreement)
        };
        let uncertainties = choices.par_iter().zip(self.of_choices(choices, workload)).map(uncertainty).collect();
        let shapes: Vec<Shape> = choices.iter().map(|choice| choice.shape).collect();
        pick_apart(&shapes, uncertainties, count)
    }
}

fn pick_apart(shapes: &[Shape], mut uncertainties: Vec<f32>, count: usize) -> Vec<usize> {
    let log_sides = |&Shape { m, n, k }: &Shape| [m, n, k].map(|side| (side as f32).ln());
    let points: Vec<[f32; 3]> = shapes.iter().map(log_sides).collect();
    let mut picks = Vec::new();
    for _ in 0..count.min(shapes.len()) {
        let pick = (0..shapes.len()).max_by(|&a, &b| uncertainties[a].total_cmp(&uncertainties[b])).unwrap_or(0);
        for (uncertainty, &point) in uncertainties.iter_mut().zip(&points) {
            *uncertainty *= 1.0 - similarity(point, points[pick]);
        }
        uncertainties[pick] = f32::NEG_INFINITY;
        picks.push(pick);
    }
    picks
}

/// A Gaussian kernel.
fn similarity(first: [f32; 3], second: [f32; 3]) -> f32 {
    let squared_distance: f32 = first.iter().zip(second).map(|(a, b)| ((a - b) / LENGTH_SCALE).powi(2)).sum();
    (-squared_distance).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_neighbour_of_a_pick_gives_way_to_a_distant_shape() {
        // 21 keeps 1 - exp(-(ln(21 / 20) / 0.4)²) = 1.5% of its uncertainty once 20 is picked.
        let shapes = [20, 21, 70].map(|k| Shape { m: 8, n: 8, k });
        assert_eq!(pick_apart(&shapes, vec![0.3, 0.29, 0.1], 5), [0, 2, 1]);
    }
}
