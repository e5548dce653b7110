//! How far a model's estimates miss, learnt from the shapes that its members left out.
//!
//! This is split conformal prediction with a normalised score. A small network learns from the
//! first member's errors which kernels are hard. The second member's errors, each divided by that
//! difficulty, then give the factor that covers nine in ten.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use kernelseer_learn::{Examples, Layout, Network, Schedule};
use serde::{Deserialize, Serialize};

use crate::kernel::features::{KERNEL, OCCUPANCY, WORKLOAD};
use crate::kernel::{Shape, roofline_us};
use crate::model::member::{Case, Example, Item, Member, matrix, view};

/// The share of measurements that an interval is to hold.
pub(crate) const COVERAGE: f64 = 0.9;
const LAYOUT: Layout = Layout { trunk: &[16, 4], head: 12 };
/// With fewer errors to learn from, every kernel counts as equally hard.
const LEAST_ERRORS: usize = 1000;
const MOST_ERRORS: usize = 30_000;
const PASSES: usize = 8;
/// No timing repeats more closely than this.
const LEAST_ERROR: f32 = 0.003;
/// The half-width where there are too few errors to take a quantile of: a factor of two.
const UNKNOWN: f32 = std::f32::consts::LN_2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::model) struct Errors {
    /// Gives the logarithm of the usual size of a log time's error.
    difficulty: Option<Network>,
    factor: f32,
}

impl Default for Errors {
    fn default() -> Self {
        Self { difficulty: None, factor: UNKNOWN }
    }
}

/// The workload's features, and the estimate itself: slow kernels are estimated less well.
type Judged = [f32; WORKLOAD + 1];

fn judged(cases: &[Case], shares: &[f32]) -> Vec<Judged> {
    let join = |(case, share): (&Case, &f32)| std::array::from_fn(|column| *case.get(column).unwrap_or(share));
    cases.iter().zip(shares).map(join).collect()
}

/// One member's inputs and errors on the times of the shapes that it left out.
fn misses(member: &Member, left_out: &BTreeSet<Shape>, examples: &[Example]) -> (Vec<Item>, Vec<Judged>, Vec<f32>) {
    let unseen = examples.iter().filter(|example| left_out.contains(&example.kernel.shape));
    let times = unseen.flat_map(|example| example.timings.iter().map(|(timing, _)| (example.kernel, *timing)));
    let (mut items, mut cases, mut truths) = (Vec::new(), Vec::new(), Vec::new());
    // An odd step, so that it does not keep to one of a row's workloads.
    for (kernel, timing) in times.clone().step_by((times.count() / MOST_ERRORS) | 1) {
        let (item, case) = member.inputs(&[kernel], &[kernel.features()], &[timing.workload]);
        items.extend(item);
        cases.extend(case);
        truths.push((roofline_us(kernel.shape, timing.workload, kernel.device) / timing.us).ln());
    }
    let shares = member.shares(&items, &cases);
    let errors = shares.iter().zip(truths).map(|(share, truth)| (share - truth).abs()).collect();
    (items, judged(&cases, &shares), errors)
}

impl Errors {
    pub fn fit(members: &[Member; 2], left_out: &[BTreeSet<Shape>; 2], examples: &[Example], seed: u64) -> Self {
        let [(items, cases, first), (other_items, other_cases, second)] =
            [0, 1].map(|index| misses(&members[index], &left_out[index], examples));
        let (difficulty, mut scores) = if first.len().min(second.len()) < LEAST_ERRORS {
            (None, [first, second].concat())
        } else {
            let data = Examples {
                items: matrix(items),
                cases: matrix(cases),
                targets: matrix(first.iter().map(|error| [(error + LEAST_ERROR).ln()]).collect()),
                weights: vec![1.0; first.len()],
                contests: None,
            };
            let schedule = Schedule { items: PASSES * first.len(), rate: 1e-2, decay: 0.5, tolerance: 1.0, seed };
            let network = Network::fit(&data, LAYOUT, schedule);
            let usual = network.predict(view(&other_items), view(&other_cases));
            let scores = second.iter().zip(&usual).map(|(error, usual)| error / usual.exp()).collect();
            (Some(network), scores)
        };
        scores.sort_by(f32::total_cmp);
        let rank = (COVERAGE * (scores.len() + 1) as f64).ceil() as usize;
        scores.get(rank - 1).map_or_else(Self::default, |&factor| Self { difficulty, factor })
    }

    /// For each case, half the width of the interval around the logarithm of its time.
    pub fn half_widths(&self, items: &[Item], cases: &[Case], shares: &[f32]) -> Vec<f32> {
        let Some(network) = &self.difficulty else { return vec![self.factor; shares.len()] };
        let usual = network.predict(view(items), view(&judged(cases, shares)));
        usual.iter().map(|usual| self.factor * usual.exp()).collect()
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.factor.is_finite() && self.factor >= 0.0, "the width of the model's intervals is no number");
        self.difficulty.iter().try_for_each(|network| network.check(KERNEL + OCCUPANCY, WORKLOAD + 1, 1))
    }
}
