//! The reject option: the thresholds beyond which a shape gets no row.
//!
//! A wrong row is worse than none, since DBCSR's built-in rules are within a few per cent of tuned
//! rows. So a shape is left out unless a tuned one is near, and the classifier is confident. How near
//! and how confident is found by predicting the training shapes from each other.

use std::ops::RangeInclusive;

use kernelseer_core::stats::{mean, quantile};
use serde::{Deserialize, Serialize};

use super::classifier::Classifier;
use super::column::DECIDING;
use super::spec::KernelSpec;

/// A neighbour is near if this fraction of the training shapes have one that is no further away.
/// The others are outliers, which would stretch the threshold.
const NEAR_FRACTION: f64 = 0.9;
/// Whatever those distances are, a step of a quarter in one dimension is near, and over a factor of two is not.
const DISTANCE_BOUNDS: RangeInclusive<f32> = 0.224..=0.694;
/// Keeps rounding from rejecting a shape that lies exactly at the threshold, as many of a regular grid do.
const DISTANCE_TOLERANCE: f32 = 1e-5;
/// The fractions of shapes that may be rejected for low confidence. With the far shapes, they stay below half.
const REJECTED_FRACTIONS: [f64; 3] = [0.1, 0.2, 0.3];
/// A blind guess is right one time in three, so this little is never confident. Nine in ten always is.
const CONFIDENCE_BOUNDS: RangeInclusive<f32> = 0.4..=0.9;

/// Why a shape gets no row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rejection {
    NoNeighbour,
    LowConfidence,
}

/// How a training shape fared when it was left out.
pub(super) struct LeftOutResult {
    distance: f64,
    confidence: f64,
    /// The deciding columns that the classifier had right, less those that the marginal modes had.
    advantage: f64,
}

impl LeftOutResult {
    /// `None` if the classifier has no tuned shape.
    pub fn of(classifier: &Classifier, truth: &KernelSpec) -> Option<Self> {
        let neighbour = classifier.nearest(truth.dimensions)?;
        let classification = classifier.classify(truth.dimensions);
        let mut advantage = 0.0;
        for column in DECIDING {
            let hit = |value: i32| f64::from(value == truth.values[column]);
            let baseline = classifier.marginal_mode(column, truth.dimensions);
            advantage += hit(classification.modes[column].value) - hit(baseline);
        }
        Some(Self { distance: neighbour.distance.into(), confidence: classification.confidence().into(), advantage })
    }
}

/// What a shape needs in order to get a row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Thresholds {
    /// Of the nearest tuned shape.
    max_distance: f32,
    min_confidence: f32,
}

impl Thresholds {
    /// Takes the confidence above which the classifier gained most over the marginal modes.
    pub fn choose(results: &[LeftOutResult]) -> Self {
        let distances: Vec<f64> = results.iter().map(|result| result.distance).collect();
        let max_distance = quantile(&distances, NEAR_FRACTION).unwrap_or(0.0);
        let mean_advantage = |min_confidence: f64| {
            let kept =
                results.iter().filter(|result| result.distance <= max_distance && result.confidence >= min_confidence);
            let advantages: Vec<f64> = kept.map(|result| result.advantage).collect();
            mean(&advantages).unwrap_or(f64::NEG_INFINITY)
        };

        let confidences: Vec<f64> = results.iter().map(|result| result.confidence).collect();
        let mut min_confidence = 0.0;
        for candidate in REJECTED_FRACTIONS.into_iter().filter_map(|fraction| quantile(&confidences, fraction)) {
            if mean_advantage(candidate) > mean_advantage(min_confidence) {
                min_confidence = candidate;
            }
        }
        Self {
            max_distance: within(DISTANCE_BOUNDS, max_distance),
            min_confidence: within(CONFIDENCE_BOUNDS, min_confidence),
        }
    }

    pub fn is_near(self, distance: f32) -> bool {
        distance <= self.max_distance + DISTANCE_TOLERANCE
    }

    pub fn is_confident(self, confidence: f32) -> bool {
        confidence >= self.min_confidence
    }
}

fn within(bounds: RangeInclusive<f32>, value: f64) -> f32 {
    (value as f32).clamp(*bounds.start(), *bounds.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_confident_are_rejected_as_far_as_they_lose() {
        // Of the confidences 0.50, 0.52, ..., 0.70, the lowest two lose. The 20% quantile is the third.
        let result = |rank: i32| LeftOutResult {
            distance: 0.5,
            confidence: 0.5 + 0.02 * f64::from(rank),
            advantage: if rank < 2 { -1.0 } else { 1.0 },
        };
        let results: Vec<LeftOutResult> = (0..11).map(result).collect();
        assert_eq!(Thresholds::choose(&results), Thresholds { max_distance: 0.5, min_confidence: 0.54 });
    }

    #[test]
    fn without_results_the_lower_bounds_apply() {
        assert_eq!(Thresholds::choose(&[]), Thresholds { max_distance: 0.224, min_confidence: 0.4 });
    }
}
