//! How much each earlier run counts for a GPU and size, and the weighted mean of what they say.

use serde::{Deserialize, Serialize};

use super::about::TrainingRun;
use super::estimate::Estimate;
use super::merit::{unwarp, warp};
use super::source::SourceEstimates;
use crate::results::Similarity;
use crate::space::Size;

/// More sources than this add time, and hardly any knowledge.
const MAX_SOURCES: usize = 8;
/// A run with this many measurements counts half: its best may be far from the optimum.
const FEW_MEASUREMENTS: f64 = 10.0;
/// A run that kept only its winners counts this much, since what it says of all other configurations is a guess.
const WINNERS_ONLY: f64 = 0.3;
/// A GPU of the same product line counts this much more than another of its vendor. It is modest, since a line
/// spans several architectures.
const SAME_LINE: f64 = 2.0;
/// A run of the very GPU and size counts this much more, so that it outweighs all others together.
const SAME_RUN: f64 = 100.0;

/// A run's part in a prior.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weight {
    /// Its index among the model's runs.
    pub run: usize,
    pub weight: f32,
}

/// The parameters of the weights, which `train` fits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Weighting {
    /// The weight of a GPU of the same vendor, where any other has 1.
    pub vendor: f64,
    /// The weight of the same GPU, where another of its product line has 1.
    pub card: f64,
    /// How fast the logarithm of the weight falls with the distance between sizes.
    pub size: f64,
    /// The fraction that the trees' estimate has in the merit of a configuration that was measured.
    pub smoothing: f32,
}

impl Weighting {
    /// Where the training runs cannot tell. The fit looks one step to either side of each.
    pub const USUAL: Self = Self { vendor: 3.0, card: 5.0, size: 2.0, smoothing: 0.5 };

    fn log_weight(&self, run: &TrainingRun, device: &str, size: &Size) -> f64 {
        let ran = (run.measurements - run.failures) as f64;
        let reliability = if run.winners_only { WINNERS_ONLY } else { ran / (ran + FEW_MEASUREMENTS) };
        let closeness = match Similarity::of(&run.device, device) {
            Similarity::SameCard if run.size == *size => self.vendor * SAME_LINE * self.card * SAME_RUN,
            Similarity::SameCard => self.vendor * SAME_LINE * self.card,
            Similarity::SameLine => self.vendor * SAME_LINE,
            Similarity::SameVendor => self.vendor,
            Similarity::Unrelated => 1.0,
        };
        (reliability * closeness).ln() - self.size * run.size.distance(size)
    }

    /// The runs that count most for a GPU at these sizes, the largest weight first. The weights add up to 1.
    pub fn weights(&self, runs: &[TrainingRun], device: &str, sizes: &[Size]) -> Vec<Weight> {
        let mut weights: Vec<Weight> = (0..runs.len()).map(|run| Weight { run, weight: 0.0 }).collect();
        for size in sizes {
            let logs: Vec<f64> = runs.iter().map(|run| self.log_weight(run, device, size)).collect();
            for (sum, weight) in weights.iter_mut().zip(softmax(&logs)) {
                sum.weight += weight as f32;
            }
        }
        weights.retain(|source| source.weight > 0.0);
        weights.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        weights.truncate(MAX_SOURCES.max(sizes.len()));
        let total: f32 = weights.iter().map(|source| source.weight).sum();
        for source in &mut weights {
            source.weight /= total;
        }
        weights
    }

    /// What sources, each with its weight, together expect of each of their configurations.
    pub fn combine(&self, sources: &[(&SourceEstimates, f32)]) -> Vec<Estimate> {
        let count = sources.first().map_or(0, |(source, _)| source.merit.len());
        let mut warped_merits = vec![0.0; count];
        let mut risks = vec![0.0; count];
        let mut totals = vec![0.0; count];
        for (source, weight) in sources {
            for index in 0..count {
                let merit = self.smoothing * source.smooth_merit[index] + (1.0 - self.smoothing) * source.merit[index];
                let weight = weight * source.confidence[index];
                warped_merits[index] += weight * warp(merit);
                risks[index] += weight * source.risk[index];
                totals[index] += weight;
            }
        }
        let mean = |index: usize| Estimate {
            merit: unwarp(warped_merits[index] / totals[index]),
            risk: (risks[index] / totals[index]).min(1.0),
        };
        (0..count).map(mean).collect()
    }
}

fn softmax(logs: &[f64]) -> impl Iterator<Item = f64> {
    let highest = logs.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = logs.iter().map(|log| (log - highest).exp()).sum();
    logs.iter().map(move |log| (log - highest).exp() / total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vendor_and_the_size_set_the_weights() {
        let run = |device: &str, size| TrainingRun {
            device: device.into(),
            size: Size::from([size]),
            measurements: 90,
            failures: 0,
            winners_only: false,
            best: Some(1.0),
        };
        let runs = [run("MI250", 100), run("Tesla V100", 100), run("Tesla V100", 200)];
        let weights = Weighting::USUAL.weights(&runs, "H100", &[Size::from([100])]);
        // The vendor's factor is 3, and twice the size divides by 2 squared: 1, 3 and 0.75, of 4.75.
        for (found, (run, weight)) in weights.iter().zip([(1, 3.0), (0, 1.0), (2, 0.75)]) {
            assert!(found.run == run && (found.weight - weight / 4.75).abs() < 1e-6, "{weights:?}");
        }
    }
}
