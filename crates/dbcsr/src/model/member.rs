//! One member of a model: how kernels become its networks' inputs, and what their outputs mean.

use anyhow::Result;
use kernelseer_learn::{Contests, Examples, Layout, Network, Schedule};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::Effort;
use super::train::ranking::CONTEST;
use crate::kernel::features::{KERNEL, Kernel, OCCUPANCY, Occupancy, WORKLOAD};
use crate::kernel::{Resources, Timing, Workload, roofline_us};

const RESOURCE_LAYOUT: Layout = Layout { trunk: &[48, 32], head: 24 };
const SPEED_LAYOUT: Layout = Layout { trunk: &[80, 48, 16], head: 32 };
/// The resource network trains for this share of the speed network's steps.
const RESOURCE_SHARE: f32 = 0.6;
/// Registers, spills and resident blocks.
const RESOURCE_OUTPUTS: usize = 3;
/// Errors of a log time up to about the noise of a timing count quadratically.
const TOLERANCE: f32 = 0.02;
/// A kernel that is faster by this much in log time is e times as likely to win an autotuning.
const TEMPERATURE: f32 = 0.03;
/// How strongly a network that is trained further is pulled back to where it was.
const REFIT_DECAY: f32 = 0.3;

pub(super) type Features = [f32; KERNEL];
pub(super) type Item = [f32; KERNEL + OCCUPANCY];
pub(super) type Case = [f32; WORKLOAD];

/// A kernel that ran, or that met a table's entry in a contest.
pub(super) struct Example<'a> {
    pub kernel: Kernel<'a>,
    pub resources: Option<Resources>,
    /// Each time, with how much it counts.
    pub timings: Vec<(Timing, f32)>,
    /// How much its contest counts; 0 if it is in none.
    pub stake: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Member {
    resources: Option<Network>,
    /// Gives log(roofline time / time).
    speed: Network,
    /// The one workload that it has seen, whose share of the roofline then stands for any other's.
    only: Option<Workload>,
}

pub(super) fn view<const WIDTH: usize>(rows: &[[f32; WIDTH]]) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((rows.len(), WIDTH), rows.as_flattened()).expect("rows have one width")
}

pub(super) fn matrix<const WIDTH: usize>(rows: Vec<[f32; WIDTH]>) -> Array2<f32> {
    Array2::from_shape_vec((rows.len(), WIDTH), rows.into_flattened()).expect("rows have one width")
}

fn joined(features: &Features, occupancy: &Occupancy) -> Item {
    let mut all = [0.0; KERNEL + OCCUPANCY];
    all[..KERNEL].copy_from_slice(features);
    all[KERNEL..].copy_from_slice(&occupancy.features());
    all
}

/// The resource network's targets, which [`occupy`] turns back.
fn resource_targets(kernel: &Kernel, resources: Resources) -> [f32; RESOURCE_OUTPUTS] {
    let cap = kernel.register_cap();
    let blocks = kernel.resident_blocks(resources.registers) as f32 / kernel.resident_blocks(cap) as f32;
    [(resources.registers as f32 / cap as f32).ln(), (resources.local_bytes as f32).ln_1p() / 10.0, blocks.ln() / 2.0]
}

fn occupy<'a>(network: Option<&Network>, kernels: &[Kernel<'a>], features: &[Features]) -> Vec<Occupancy<'a>> {
    let Some(network) = network else {
        let guess = |kernel: &Kernel<'a>| {
            kernel.occupy(kernel.live_registers(), 0.0, kernel.resident_blocks(kernel.register_cap()) as f32)
        };
        return kernels.iter().map(guess).collect();
    };
    let outputs = network.predict(view(features), Array2::zeros((kernels.len(), 0)).view());
    let estimate = |(index, kernel): (usize, &Kernel<'a>)| {
        let cap = kernel.register_cap();
        let blocks = kernel.resident_blocks(cap) as f32 * (2.0 * outputs[[index, 2]]).exp();
        kernel.occupy(cap as f32 * outputs[[index, 0]].exp(), 2.0 * outputs[[index, 1]], blocks)
    };
    kernels.iter().enumerate().map(estimate).collect()
}

impl Member {
    /// The logarithm of the microseconds of kernels of one shape: for each, one for each workload.
    pub fn log_us(&self, kernels: &[Kernel], features: &[Features], workloads: &[Workload]) -> Vec<f32> {
        let Some(first) = kernels.first() else { return Vec::new() };
        let (items, cases) = self.inputs(kernels, features, workloads);
        let roofs: Vec<f32> =
            workloads.iter().map(|workload| roofline_us(first.shape, *workload, first.device).ln()).collect();
        self.shares(&items, &cases).iter().zip(roofs.iter().cycle()).map(|(share, roof)| roof - share).collect()
    }

    /// What the speed network reads of each kernel, and of each kernel on each workload.
    pub fn inputs(&self, kernels: &[Kernel], features: &[Features], workloads: &[Workload]) -> (Vec<Item>, Vec<Case>) {
        let occupancies = self.occupancies(kernels, features);
        let items = features.iter().zip(&occupancies).map(|(features, occupancy)| joined(features, occupancy));
        let mut cases = Vec::with_capacity(kernels.len() * workloads.len());
        for occupancy in &occupancies {
            cases.extend(workloads.iter().map(|workload| occupancy.workload_features(self.only.unwrap_or(*workload))));
        }
        (items.collect(), cases)
    }

    /// log(roofline time / time) of each case.
    pub fn shares(&self, items: &[Item], cases: &[Case]) -> Vec<f32> {
        self.speed.predict(view(items), view(cases)).into_raw_vec_and_offset().0
    }

    pub fn occupancies<'a>(&self, kernels: &[Kernel<'a>], features: &[Features]) -> Vec<Occupancy<'a>> {
        occupy(self.resources.as_ref(), kernels, features)
    }

    pub fn only_workload(&self) -> Option<Workload> {
        self.only
    }

    /// Learns from at least one example, starting from `prior` if there is one.
    pub fn fit(examples: &[&Example], prior: Option<&Self>, effort: Effort, seed: u64) -> Self {
        let train = |prior: Option<&Network>, examples: Examples, layout, share: f32| {
            let items = (effort.items(examples.items.nrows(), prior.is_some()) as f32 * share) as usize;
            let (rate, decay) = if prior.is_some() { (1.5e-3, REFIT_DECAY) } else { (5e-3, 0.05) };
            let schedule = Schedule { items, rate, decay, tolerance: TOLERANCE, seed };
            prior.map_or_else(|| Network::fit(&examples, layout, schedule), |prior| prior.refit(&examples, schedule))
        };
        let old = prior.and_then(|prior| prior.resources.as_ref());
        let resources =
            resource_examples(examples).map(|examples| train(old, examples, RESOURCE_LAYOUT, RESOURCE_SHARE));
        let resources = resources.or_else(|| old.cloned());
        let speed =
            train(prior.map(|prior| &prior.speed), speed_examples(examples, resources.as_ref()), SPEED_LAYOUT, 1.0);
        Self { resources, speed, only: only_workload(examples, prior) }
    }

    /// Learns the speeds alone, from examples in groups of [`CONTEST`], showing this many in all.
    pub fn compete(examples: &[&Example], so_far: Option<&Self>, items: usize, rate: f32, seed: u64) -> Self {
        let resources = so_far.and_then(|member| member.resources.clone());
        let stakes = examples.iter().map(|example| example.stake).collect();
        let contests = Some(Contests { size: CONTEST, stakes, temperature: TEMPERATURE });
        let data = Examples { contests, ..speed_examples(examples, resources.as_ref()) };
        let schedule = Schedule { items, rate, decay: REFIT_DECAY, tolerance: TOLERANCE, seed };
        let speed = match so_far {
            Some(member) => member.speed.refit(&data, schedule),
            None => Network::fit(&data, SPEED_LAYOUT, schedule),
        };
        Self { resources, speed, only: only_workload(examples, None) }
    }

    pub fn check(&self) -> Result<()> {
        self.resources.iter().try_for_each(|network| network.check(KERNEL, 0, RESOURCE_OUTPUTS))?;
        self.speed.check(KERNEL + OCCUPANCY, WORKLOAD, 1)
    }
}

fn only_workload(examples: &[&Example], prior: Option<&Member>) -> Option<Workload> {
    let mut workloads = examples.iter().flat_map(|example| &example.timings).map(|(timing, _)| timing.workload);
    let first = prior.map_or_else(|| workloads.next(), |prior| prior.only)?;
    workloads.all(|workload| workload == first).then_some(first)
}

fn resource_examples(examples: &[&Example]) -> Option<Examples> {
    let (mut items, mut targets, mut weights) = (Vec::new(), Vec::new(), Vec::new());
    for Example { kernel, resources, timings, .. } in examples {
        if let Some(resources) = resources {
            items.push(kernel.features());
            targets.push(resource_targets(kernel, *resources));
            weights.push(0.5 + timings[0].1);
        }
    }
    let cases = Array2::zeros((items.len(), 0));
    (!items.is_empty()).then(|| Examples {
        items: matrix(items),
        cases,
        targets: matrix(targets),
        weights,
        contests: None,
    })
}

fn speed_examples(examples: &[&Example], resources: Option<&Network>) -> Examples {
    let each = examples.iter().map(|example| example.timings.len()).max().unwrap_or(1);
    let (mut items, mut cases, mut targets, mut weights) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for chunk in examples.chunks(1024) {
        let kernels: Vec<Kernel> = chunk.iter().map(|example| example.kernel).collect();
        let features: Vec<Features> = kernels.iter().map(Kernel::features).collect();
        for ((example, features), occupancy) in chunk.iter().zip(&features).zip(occupy(resources, &kernels, &features))
        {
            items.push(joined(features, &occupancy));
            let gap = (example.timings[0].0, 0.0);
            for (Timing { workload, us }, weight) in
                example.timings.iter().copied().chain(std::iter::repeat(gap)).take(each)
            {
                cases.push(occupancy.workload_features(workload));
                targets.push([(roofline_us(example.kernel.shape, workload, example.kernel.device) / us).ln()]);
                weights.push(weight);
            }
        }
    }
    Examples { items: matrix(items), cases: matrix(cases), targets: matrix(targets), weights, contests: None }
}
