//! Calibrating the intervals by split conformal prediction, on the shapes that the members held out.
//!
//! A small network learns from the first member's residuals which kernels are hard. The second member's residuals, each
//! divided by that difficulty, are the nonconformity scores. Their quantile is the factor that covers nine in ten.

use kernelseer_core::cancel::checkpoint;
use kernelseer_learn::{Architecture, Examples, Hyperparameters, Network};

use super::example::Example;
use super::folds::Fold;
use crate::model::conformal::{Intervals, difficulties, difficulty_contexts};
use crate::model::inputs::{KernelBatch, SpeedInputs, into_matrix};
use crate::model::member::{Member, log_efficiency};

/// The fraction of measurements that an interval is to hold. Every output calls it the 90% interval.
const COVERAGE: f64 = 0.9;
/// With fewer residuals to learn from, every kernel counts as equally hard.
const LEAST_RESIDUALS: usize = 1000;
/// About as many as a member contributes at most, which bounds the time whatever the data.
const MOST_RESIDUALS: usize = 30_000;
/// Added to a residual before its logarithm is taken. No timing repeats more closely than this.
const NOISE_FLOOR: f32 = 0.003;

/// Tiny, since the size of a residual is mostly noise, which a larger network would fit.
const ARCHITECTURE: Architecture = Architecture { trunk: &[16, 4], head: 12 };
/// Few, for the same reason.
const EPOCHS: usize = 8;
/// High, to get anywhere in so few epochs.
const LEARNING_RATE: f32 = 1e-2;
/// Strong, which draws the difficulties towards one value.
const WEIGHT_DECAY: f32 = 0.5;
/// The logarithm of a residual scatters by about this much by chance alone.
const HUBER_DELTA: f32 = 1.0;

/// One member's estimates of the times that it held out.
struct HeldOut {
    inputs: SpeedInputs,
    log_efficiencies: Vec<f32>,
    /// Their absolute values.
    residuals: Vec<f32>,
}

impl HeldOut {
    fn new(member: &Member, fold: &Fold, examples: &[Example]) -> Self {
        let held_out = examples.iter().filter(|example| fold.holds_out(example));
        let timings =
            held_out.flat_map(|example| example.timings.iter().map(|weighted| (example.kernel, weighted.timing)));
        // An odd step, so that it does not keep to one of a row's workloads.
        let step = (timings.clone().count() / MOST_RESIDUALS) | 1;
        let mut inputs = SpeedInputs::default();
        let mut observed = Vec::new();
        for (kernel, timing) in timings.step_by(step) {
            let SpeedInputs { items, contexts } = member.inputs(&KernelBatch::new(vec![kernel]), &[timing.workload]);
            inputs.items.extend(items);
            inputs.contexts.extend(contexts);
            observed.push(log_efficiency(&kernel, timing));
        }
        let log_efficiencies = member.log_efficiencies(&inputs);
        let pairs = log_efficiencies.iter().zip(observed);
        let residuals = pairs.map(|(estimated, observed)| (estimated - observed).abs()).collect();
        Self { inputs, log_efficiencies, residuals }
    }

    fn fit_difficulty(self, seed: u64) -> Network {
        let count = self.residuals.len();
        let contexts = difficulty_contexts(&self.inputs, &self.log_efficiencies);
        let targets = self.residuals.iter().map(|residual| [(residual + NOISE_FLOOR).ln()]).collect();
        let examples = Examples {
            items: into_matrix(self.inputs.items),
            contexts: into_matrix(contexts),
            targets: into_matrix(targets),
            weights: vec![1.0; count],
            ranking: None,
        };
        let hyperparameters = Hyperparameters {
            samples: EPOCHS * count,
            learning_rate: LEARNING_RATE,
            weight_decay: WEIGHT_DECAY,
            huber_delta: HUBER_DELTA,
            seed,
            checkpoint,
        };
        Network::fit(&examples, ARCHITECTURE, hyperparameters)
    }

    fn normalised_scores(&self, difficulty: &Network) -> Vec<f32> {
        let difficulties = difficulties(difficulty, &self.inputs, &self.log_efficiencies);
        self.residuals.iter().zip(difficulties).map(|(residual, difficulty)| residual / difficulty).collect()
    }
}

pub(super) fn fit(members: &[Member; 2], folds: &[Fold; 2], examples: &[Example], seed: u64) -> Intervals {
    let [first, second] = folds.each_ref().map(|fold| HeldOut::new(&members[fold.member], fold, examples));
    if first.residuals.len().min(second.residuals.len()) < LEAST_RESIDUALS {
        return calibrate(None, [first.residuals, second.residuals].concat());
    }
    let difficulty = first.fit_difficulty(seed);
    let scores = second.normalised_scores(&difficulty);
    calibrate(Some(difficulty), scores)
}

/// Takes the conformal quantile: the score of rank ⌈coverage × (n + 1)⌉. Too few scores have none.
fn calibrate(difficulty: Option<Network>, mut scores: Vec<f32>) -> Intervals {
    scores.sort_by(f32::total_cmp);
    let rank = (COVERAGE * (scores.len() + 1) as f64).ceil() as usize;
    match scores.get(rank - 1) {
        Some(&factor) => Intervals { difficulty, factor },
        None => Intervals::default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_factor_is_the_conformal_quantile_and_takes_nine_scores() {
        let of_scores = |count: u8| calibrate(None, (1..=count).rev().map(f32::from).collect());
        // ⌈0.9 * 21⌉ = 19, ⌈0.9 * 10⌉ = 9, and ⌈0.9 * 9⌉ = 9 is beyond eight scores.
        assert_eq!([of_scores(20).factor, of_scores(9).factor], [19.0, 9.0]);
        assert_eq!(of_scores(8), Intervals::default());
    }
}
