//! A small neural network for items that are each seen in several cases.
//!
//! A trunk reads an item's features once, and a much smaller head joins its output with each
//! case's own features. So several cases cost little more than one.

use anyhow::{Result, ensure};
use ndarray::{Array2, ArrayView2, s};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::layers::{Chain, Optimiser};
use super::scaler::Scaler;

const BATCH: usize = 128;
/// The share of the steps over which the rate rises, before it falls linearly to 0.
const WARM_UP: f32 = 0.05;

/// What to learn from. Every item has the same number of cases, in adjacent rows.
#[derive(Debug)]
pub struct Examples {
    /// One row for each item.
    pub items: Array2<f32>,
    /// One row for each case. It may have no columns.
    pub cases: Array2<f32>,
    /// One row for each case.
    pub targets: Array2<f32>,
    /// One for each case; 0 for a case that only fills a gap.
    pub weights: Vec<f32>,
    /// What is known of the items' order, besides their targets.
    pub contests: Option<Contests>,
}

/// Groups of adjacent items, in each of which the first had the highest output in its first case.
#[derive(Debug)]
pub struct Contests {
    /// Items in a group.
    pub size: usize,
    /// One for each item. That of a group's first is how much the contest counts; any other item
    /// takes part unless it has 0.
    pub stakes: Vec<f32>,
    /// An item whose output is higher by this is e times as likely to win.
    pub temperature: f32,
}

impl Contests {
    /// The gradient of a group's cross-entropy by its outputs, times the temperature.
    fn gradient(&self, first: usize, outputs: impl Iterator<Item = f32>) -> Vec<f32> {
        let stakes = &self.stakes[first..][..self.size];
        if stakes[0] == 0.0 {
            return vec![0.0; self.size];
        }
        let logit = |(output, stake): (f32, &f32)| if *stake > 0.0 { output / self.temperature } else { f32::MIN };
        let logits: Vec<f32> = outputs.zip(stakes).map(logit).collect();
        let highest = logits.iter().copied().fold(f32::MIN, f32::max);
        // The floor keeps the gradients from becoming slow subnormal numbers.
        let odds: Vec<f32> = logits.iter().map(|logit| (logit - highest).max(-20.0).exp()).collect();
        let total: f32 = odds.iter().sum();
        odds.iter().enumerate().map(|(place, odds)| stakes[0] * (odds / total - f32::from(place == 0))).collect()
    }
}

/// The widths of the layers between inputs and outputs.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Of the trunk, the last being its output.
    pub trunk: &'static [usize],
    /// Of the head's hidden layer.
    pub head: usize,
}

/// How to train.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Items to show in all, repeats included.
    pub items: usize,
    /// The peak learning rate.
    pub rate: f32,
    /// How strongly weights are pulled back: to 0 in a new network, else to where they started.
    pub decay: f32,
    /// Errors beyond this count linearly (the Huber loss), so that a stray timing does little harm.
    pub tolerance: f32,
    /// Fixes the first weights and the order of the items.
    pub seed: u64,
}

/// A fitted network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    item_scaler: Scaler,
    case_scaler: Scaler,
    trunk: Chain,
    head: Chain,
}

/// Row `index` of a matrix in standard layout.
fn row<'a>(matrix: &ArrayView2<'a, f32>, index: usize) -> &'a [f32] {
    let width = matrix.ncols();
    &matrix.to_slice().expect("rows are contiguous")[index * width..][..width]
}

impl Network {
    /// Trains a new network on at least one item. The same arguments give the same network.
    pub fn fit(examples: &Examples, layout: Layout, schedule: Schedule) -> Self {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(!schedule.seed);
        let trunk = [&[examples.items.ncols()], layout.trunk].concat();
        let head = [trunk[trunk.len() - 1] + examples.cases.ncols(), layout.head, examples.targets.ncols()];
        let mut network = Self {
            item_scaler: Scaler::fit(&examples.items),
            case_scaler: Scaler::fit(&examples.cases),
            trunk: Chain::new(&trunk, &mut random),
            head: Chain::new(&head, &mut random),
        };
        network.train(examples, schedule, [network.trunk.zeroed(), network.head.zeroed()]);
        network
    }

    /// Trains a copy further on at least one item, keeping it close to this one.
    pub fn refit(&self, examples: &Examples, schedule: Schedule) -> Self {
        let mut network = self.clone();
        network.item_scaler.widen(&examples.items);
        network.case_scaler.widen(&examples.cases);
        network.train(examples, schedule, [self.trunk.clone(), self.head.clone()]);
        network
    }

    /// One row of outputs for each row of `cases`, of which every item has equally many.
    pub fn predict(&self, items: ArrayView2<f32>, cases: ArrayView2<f32>) -> Array2<f32> {
        let all: Vec<usize> = (0..items.nrows()).collect();
        let embedded = self.trunk.forward(self.trunk_input(&items, &all).view());
        self.head.forward(self.head_input(&embedded, &cases, cases.nrows() / items.nrows().max(1), &all).view())
    }

    /// Refuses a stored network that does not have these widths, or is inconsistent.
    pub fn check(&self, item_width: usize, case_width: usize, outputs: usize) -> Result<()> {
        ensure!(
            self.item_scaler.fits(item_width) && self.case_scaler.fits(case_width),
            "a network reads other features"
        );
        let embedded = self.trunk.check(item_width)?;
        ensure!(self.head.check(embedded + case_width)? == outputs, "a network has other outputs");
        Ok(())
    }

    fn trunk_input(&self, items: &ArrayView2<f32>, batch: &[usize]) -> Array2<f32> {
        let mut values = vec![0.0; batch.len() * items.ncols()];
        for (to, &item) in values.chunks_mut(items.ncols()).zip(batch) {
            self.item_scaler.apply(row(items, item), to);
        }
        Array2::from_shape_vec((batch.len(), items.ncols()), values).expect("one row for each item")
    }

    fn head_input(&self, embedded: &Array2<f32>, cases: &ArrayView2<f32>, each: usize, batch: &[usize]) -> Array2<f32> {
        let shape = (batch.len() * each, embedded.ncols() + cases.ncols());
        let mut values = vec![0.0; shape.0 * shape.1];
        let mut rows = values.chunks_mut(shape.1);
        for (place, &item) in batch.iter().enumerate() {
            for (case, to) in (item * each..(item + 1) * each).zip(&mut rows) {
                let (of_item, of_case) = to.split_at_mut(embedded.ncols());
                of_item.copy_from_slice(row(&embedded.view(), place));
                self.case_scaler.apply(row(cases, case), of_case);
            }
        }
        Array2::from_shape_vec(shape, values).expect("one row for each case")
    }

    fn train(&mut self, examples: &Examples, schedule: Schedule, anchors: [Chain; 2]) {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(schedule.seed);
        let [mut trunk, mut head] = anchors.map(Optimiser::new);
        let (count, group) = (examples.items.nrows(), examples.contests.as_ref().map_or(1, |contests| contests.size));
        let mut order: Vec<usize> = (0..count / group).map(|index| index * group).collect();
        let (each, size) = (examples.weights.len() / count, (BATCH / group.isqrt()).min(order.len()));
        let steps = schedule.items.div_ceil(size * group);
        for step in 0..steps {
            let place = step % (order.len() / size);
            if place == 0 {
                order.shuffle(&mut random);
            }
            let firsts = &order[place * size..][..size];
            let batch = &Vec::from_iter(firsts.iter().flat_map(|&first| first..first + group));
            let (embedded, trunk_trace) = self.trunk.forward_traced(self.trunk_input(&examples.items.view(), batch));
            let joined = self.head_input(&embedded, &examples.cases.view(), each, batch);
            let (mut errors, head_trace) = self.head.forward_traced(joined);
            let pulls = examples.contests.iter().flat_map(|contests| {
                let outputs = errors.slice(s![..;each, 0]).to_vec();
                let of_group = |(first, outputs): (&usize, &[f32])| contests.gradient(*first, outputs.iter().copied());
                Vec::from_iter(firsts.iter().zip(outputs.chunks(group)).flat_map(of_group))
            });
            let pulls: Vec<f32> = pulls.collect();
            let cases = batch.iter().flat_map(|item| item * each..(item + 1) * each);
            for (mut outputs, case) in errors.rows_mut().into_iter().zip(cases) {
                for (output, target) in outputs.iter_mut().zip(row(&examples.targets.view(), case)) {
                    *output = ((*output - target) / schedule.tolerance).clamp(-1.0, 1.0) * examples.weights[case];
                }
            }
            errors.slice_mut(s![..;each, 0]).iter_mut().zip(pulls).for_each(|(error, pull)| *error += pull);
            let at_joined = self.head.through_first(&self.head.backward(&head_trace, errors, &mut head.gradients));
            let mut at_embedded = Array2::zeros(embedded.dim());
            for case in 0..each {
                at_embedded += &at_joined.slice(s![case..;each, ..embedded.ncols()]);
            }
            self.trunk.backward(&trunk_trace, at_embedded, &mut trunk.gradients);

            let done = (step as f32 + 0.5) / steps as f32;
            let rate = schedule.rate * (done / WARM_UP).min(1.0 - done);
            trunk.step(&mut self.trunk, rate, schedule.decay);
            head.step(&mut self.head, rate, schedule.decay);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    const LAYOUT: Layout = Layout { trunk: &[16, 8], head: 16 };
    const SCHEDULE: Schedule = Schedule { items: 200_000, rate: 0.01, decay: 0.02, tolerance: 0.05, seed: 1 };

    /// The target is item[0] * case[0] + offset; the other item columns are noise.
    fn planted(seed: u64, offset: f32) -> Examples {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        let items = Array2::from_shape_simple_fn((1000, 4), || random.random_range(-1.0..1.0));
        let cases = Array2::from_shape_simple_fn((2000, 1), || random.random_range(-1.0..1.0));
        let targets = Array2::from_shape_fn((2000, 1), |(case, _)| items[[case / 2, 0]] * cases[[case, 0]] + offset);
        Examples { items, cases, targets, weights: vec![1.0; 2000], contests: None }
    }

    fn error(network: &Network, on: &Examples) -> f32 {
        (network.predict(on.items.view(), on.cases.view()) - &on.targets).mapv(f32::abs).mean().unwrap()
    }

    #[test]
    fn it_finds_an_interaction_between_item_and_case_despite_stray_and_weightless_targets() {
        let mut examples = planted(1, 0.0);
        for case in (0..2000).step_by(4) {
            (examples.targets[[case, 0]], examples.weights[case]) = (9.0, f32::from(case % 40 == 0));
        }
        let network = Network::fit(&examples, LAYOUT, SCHEDULE);
        assert!(error(&network, &planted(2, 0.0)) < 0.02);
        assert_eq!(network, Network::fit(&examples, LAYOUT, SCHEDULE));
        assert!(network.check(4, 1, 1).is_ok() && network.check(5, 1, 1).is_err() && network.check(4, 1, 2).is_err());
    }

    #[test]
    fn contests_alone_teach_an_order_and_onlookers_do_not_disturb_it() {
        // Of four items the one whose first column is nearest to 0.3 wins; a fifth would, but looks on.
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut values = Vec::new();
        for _ in 0..500 {
            let mut group: [f32; 4] = std::array::from_fn(|_| random.random_range(-1.0..1.0));
            group.sort_by(|a, b| (a - 0.3).abs().total_cmp(&(b - 0.3).abs()));
            values.extend(group.into_iter().chain([0.3]));
        }
        let examples = Examples {
            items: Array2::from_shape_vec((2500, 1), values).unwrap(),
            cases: Array2::zeros((2500, 0)),
            targets: Array2::zeros((2500, 1)),
            weights: vec![0.0; 2500],
            contests: Some(Contests { size: 5, stakes: [1.0, 1.0, 1.0, 1.0, 0.0].repeat(500), temperature: 0.05 }),
        };
        let trials = ndarray::array![[0.3], [0.5], [-0.1], [0.9], [-0.8]];
        let outputs = Network::fit(&examples, LAYOUT, SCHEDULE).predict(trials.view(), Array2::zeros((5, 0)).view());
        assert!(outputs.iter().is_sorted_by(|a, b| a > b), "{outputs}");
    }

    #[test]
    fn a_short_refit_follows_a_shift() {
        let network = Network::fit(&planted(1, 0.0), LAYOUT, SCHEDULE);
        let shifted = network.refit(&planted(3, 0.3), Schedule { items: 20_000, rate: 0.003, ..SCHEDULE });
        assert!(error(&shifted, &planted(4, 0.3)) < 0.03);
    }

    #[test]
    fn it_does_not_extrapolate() {
        let network = Network::fit(&planted(1, 0.0), LAYOUT, SCHEDULE);
        let far = network.predict(ndarray::array![[1e6, 0.0, 0.0, 0.0]].view(), ndarray::array![[1.0]].view());
        assert!((far[[0, 0]] - 1.0).abs() < 0.2);
    }
}
