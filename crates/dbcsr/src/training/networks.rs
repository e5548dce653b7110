//! Training one member's two networks: by weighted Huber regression, and for tables with a listwise loss besides.
//!
//! The widths trade accuracy for the speed of the search, which can spend about 4 µs on an estimate.

use std::iter::repeat;

use kernelseer_core::cancel::checkpoint;
use kernelseer_learn::{Architecture, Examples, Hyperparameters, Network, RankingGroups};
use ndarray::Array2;

use super::example::{Example, WeightedTiming};
use super::ranking_group::GROUP_SIZE;
use super::settings::Effort;
use crate::kernel::features::Stacks;
use crate::model::inputs::{KernelBatch, SpeedInputs, into_matrix, item_row};
use crate::model::member::{Member, RandomStack, log_efficiency};
use crate::model::resources::{self, ResourceOutputs};

/// The trunk does most of the work. The embedding is narrow, since the head reads it once for each workload.
const SPEED_ARCHITECTURE: Architecture = Architecture { trunk: &[80, 48, 16], head: 32 };
/// About half the size, since its estimates only feed the speed network.
const RESOURCE_ARCHITECTURE: Architecture = Architecture { trunk: &[48, 32], head: 24 };
/// For the same reason, it is shown only this fraction of the samples.
const RESOURCE_SAMPLES: f32 = 0.4;
/// Added to the weight of a kernel's time, since a slow kernel shows its registers as well as a fast one.
const RESOURCE_BASE_WEIGHT: f32 = 0.5;

/// Residuals of a log time up to about the noise of a timing count quadratically.
const HUBER_DELTA: f32 = 0.02;
/// A kernel that is faster by this much in log time is e times as likely to win an autotuning.
const TEMPERATURE: f32 = 0.03;
/// Of a new network. Higher gets further in the capped number of steps, and ends less settled.
const LEARNING_RATE: f32 = 5e-3;
/// Of a new network. More gives smoother estimates between shapes, and fits the measured ones less closely.
const WEIGHT_DECAY: f32 = 0.05;
/// Lower, so that few data do not undo what the prior knows.
const FINE_TUNING_LEARNING_RATE: f32 = 1.5e-3;
/// Stronger, since it pulls towards the prior's weights and not towards 0.
const FINE_TUNING_WEIGHT_DECAY: f32 = 0.3;
/// Kernels whose resources are estimated at once, which bounds the memory of the layers.
const CHUNK: usize = 1024;

/// Learns from at least one example, starting from `prior` if there is one.
pub(super) fn regress(examples: &[&Example], prior: Option<&Member>, effort: Effort, seed: u64) -> Member {
    let prior_resources = prior.and_then(|prior| prior.resources.as_ref());
    let resources = match resource_examples(examples) {
        Some(data) => {
            let mut hyperparameters = regression_hyperparameters(&data, prior_resources, effort, seed);
            hyperparameters.samples = (hyperparameters.samples as f32 * RESOURCE_SAMPLES) as usize;
            Some(train(prior_resources, &data, RESOURCE_ARCHITECTURE, hyperparameters))
        }
        None => prior_resources.cloned(),
    };

    let prior_speed = prior.map(|prior| &prior.speed);
    let data = speed_examples(examples, resources.as_ref());
    let hyperparameters = regression_hyperparameters(&data, prior_speed, effort, seed);
    let speed = train(prior_speed, &data, SPEED_ARCHITECTURE, hyperparameters);

    let matches_prior = |stack: &RandomStack| prior.is_none_or(|prior| prior.only_stack == Some(*stack));
    Member { resources, speed, only_stack: only_stack(examples).filter(matches_prior) }
}

/// Trains the speed network alone, on examples in ranking groups, showing it this many `samples` in all.
pub(super) fn rank(
    examples: &[&Example],
    start: Option<&Member>,
    samples: usize,
    learning_rate: f32,
    seed: u64,
) -> Member {
    let resources = start.and_then(|member| member.resources.clone());
    let weights = examples.iter().map(|example| example.ranking_weight).collect();
    let mut data = speed_examples(examples, resources.as_ref());
    data.ranking = Some(RankingGroups { size: GROUP_SIZE, weights, temperature: TEMPERATURE });
    let hyperparameters = Hyperparameters {
        samples,
        learning_rate,
        weight_decay: FINE_TUNING_WEIGHT_DECAY,
        huber_delta: HUBER_DELTA,
        seed,
        checkpoint,
    };
    let speed = train(start.map(|member| &member.speed), &data, SPEED_ARCHITECTURE, hyperparameters);
    Member { resources, speed, only_stack: only_stack(examples) }
}

fn train(
    start: Option<&Network>,
    data: &Examples,
    architecture: Architecture,
    hyperparameters: Hyperparameters,
) -> Network {
    match start {
        Some(network) => network.fine_tune(data, hyperparameters),
        None => Network::fit(data, architecture, hyperparameters),
    }
}

fn regression_hyperparameters(data: &Examples, prior: Option<&Network>, effort: Effort, seed: u64) -> Hyperparameters {
    let samples = |epochs: usize| (data.items.nrows() * epochs).min(effort.most_samples());
    let from_nothing = Hyperparameters {
        samples: samples(effort.epochs()),
        learning_rate: LEARNING_RATE,
        weight_decay: WEIGHT_DECAY,
        huber_delta: HUBER_DELTA,
        seed,
        checkpoint,
    };
    if prior.is_none() {
        return from_nothing;
    }
    Hyperparameters {
        samples: samples(effort.epochs() / 2),
        learning_rate: FINE_TUNING_LEARNING_RATE,
        weight_decay: FINE_TUNING_WEIGHT_DECAY,
        ..from_nothing
    }
}

/// The workload of all examples, if they have only one, and that a lone random stack.
fn only_stack(examples: &[&Example]) -> Option<RandomStack> {
    let timings = examples.iter().flat_map(|example| &example.timings);
    let mut workloads = timings.map(|weighted| weighted.timing.workload);
    let first = workloads.next()?;
    RandomStack::of(first).filter(|_| workloads.all(|workload| workload == first))
}

/// `None` if no example names its resources.
fn resource_examples(examples: &[&Example]) -> Option<Examples> {
    let mut items = Vec::new();
    let mut targets = Vec::new();
    let mut weights = Vec::new();
    for example in examples {
        let Some(resources) = example.resources else { continue };
        items.push(example.kernel.row());
        targets.push(ResourceOutputs::observed(&example.kernel, resources).to_row());
        weights.push(RESOURCE_BASE_WEIGHT + example.timings[0].weight);
    }
    if items.is_empty() {
        return None;
    }
    let contexts = Array2::zeros((items.len(), 0));
    Some(Examples { items: into_matrix(items), contexts, targets: into_matrix(targets), weights, ranking: None })
}

/// The speed network learns from estimated resources, since it will never have others.
fn speed_examples(examples: &[&Example], resource_network: Option<&Network>) -> Examples {
    let contexts_per_item = examples.iter().map(|example| example.timings.len()).max().unwrap_or(1);
    let mut inputs = SpeedInputs::default();
    let mut targets = Vec::new();
    let mut weights = Vec::new();
    for chunk in examples.chunks(CHUNK) {
        let batch = KernelBatch::new(chunk.iter().map(|example| example.kernel).collect());
        let estimated_kernels = resources::estimate(resource_network, &batch);
        for ((example, row), estimated) in chunk.iter().zip(&batch.rows).zip(estimated_kernels) {
            inputs.items.push(item_row(row, &estimated));
            for WeightedTiming { timing, weight } in padded(&example.timings, contexts_per_item) {
                let stacks = Stacks::new(example.kernel.shape, timing.workload, example.kernel.device);
                inputs.contexts.push(estimated.workload_row(&stacks));
                targets.push([log_efficiency(&example.kernel, timing)]);
                weights.push(weight);
            }
        }
    }
    Examples {
        items: into_matrix(inputs.items),
        contexts: into_matrix(inputs.contexts),
        targets: into_matrix(targets),
        weights,
        ranking: None,
    }
}

/// The timings, and then weightless copies of the first up to this length.
fn padded(timings: &[WeightedTiming], length: usize) -> impl Iterator<Item = WeightedTiming> {
    let padding = WeightedTiming { weight: 0.0, ..timings[0] };
    timings.iter().copied().chain(repeat(padding)).take(length)
}
