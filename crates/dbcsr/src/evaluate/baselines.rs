//! The simple methods that a model has to beat.

use anyhow::Result;
use kernelseer_learn::Forest;
use ndarray::Array2;
use rand::seq::{IndexedRandom, SliceRandom};

use super::Evidence;
use super::shape_data::Case;
use crate::kernel::features::KERNEL;
use crate::kernel::{Config, Device, Observation, Shape, Space, is_legal};
use crate::model::Winner;

/// smartcore's time grows faster than its rows, so the trees see a random sample of this many.
const MOST_ROWS: usize = 20_000;
const TREES: usize = 30;
/// Beaten candidates that the trees see beside each winner.
const RIVALS: usize = 7;

pub(super) struct Baselines {
    /// Each shape's table entry, or else its fastest configuration, on the nearest device.
    entries: Vec<(Shape, Config)>,
    /// A single tree and a forest. They estimate a configuration's share of its shape's best
    /// speed, taking 0 for one that is only known to have lost.
    trees: [Forest; 2],
}

impl Baselines {
    /// `target` is the device that will be scored.
    pub fn fit(target: &Device, observations: &[Observation], winners: &[Winner], seed: u64) -> Result<Self> {
        let mut devices = Device::of_data(observations, winners.iter().map(|winner| &*winner.device));
        let distance = |device: &Device| device.limits.distance(&target.limits);
        devices.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        let cases = Vec::from_iter(devices.iter().flat_map(|device| Case::gather(device, observations, winners)));
        anyhow::ensure!(!cases.is_empty(), "nothing is left for the baselines to learn from");

        let nearest = Vec::from_iter(cases.iter().filter(|case| case.device == cases[0].device));
        let tuned = nearest.iter().any(|case| case.evidence == Evidence::Winners);
        let entries = nearest.iter().filter(|case| !tuned || case.evidence == Evidence::Winners);

        let (mut random, mut rows) = (crate::kernel::random(seed, 3), Vec::new());
        for case in &cases {
            let best = case.times[case.best()];
            rows.extend(case.times.iter().enumerate().map(|(place, us)| (case.kernel(place), (best / us) as f32)));
            let beaten = Vec::from_iter(case.times.len()..case.configs.len());
            rows.extend(beaten.choose_multiple(&mut random, RIVALS).map(|&place| (case.kernel(place), 0.0)));
        }
        let (rows, _) = rows.partial_shuffle(&mut random, MOST_ROWS);
        let values = rows.iter().flat_map(|(kernel, _)| kernel.features()).collect();
        let features = Array2::from_shape_vec((rows.len(), KERNEL), values)?;
        let targets = || rows.iter().map(|(_, share)| *share).collect();
        let (tree, forest) = rayon::join(
            || Forest::tree(features.view(), targets(), seed),
            || Forest::fit(features.view(), targets(), TREES, seed),
        );
        let entries = entries.map(|case| (case.shape, case.configs[case.best()])).collect();
        Ok(Self { entries, trees: [tree?, forest?] })
    }

    /// The entry of the nearest shape whose entry is legal here, or can be made so.
    pub fn nearest(&self, case: &Case) -> Option<Config> {
        let space = Space { shape: case.shape, device: case.device };
        let mut entries = Vec::from_iter(self.entries.iter().map(|(shape, config)| (shape.apart(case.shape), *config)));
        entries.sort_by(|a, b| a.0.total_cmp(&b.0));
        let fit = |config| if is_legal(case.shape, &config, case.device) { Some(config) } else { space.repair(config) };
        entries.into_iter().find_map(|(_, config)| fit(config))
    }

    /// The tree's and the forest's cost of each of the case's configurations.
    pub fn costs(&self, case: &Case) -> Result<[Vec<f64>; 2]> {
        let values = (0..case.configs.len()).flat_map(|place| case.kernel(place).features()).collect();
        let features = Array2::from_shape_vec((case.configs.len(), KERNEL), values)?;
        let [tree, forest] = self.trees.each_ref().map(|trees| trees.predict(features.view()));
        Ok([tree?, forest?].map(|shares| shares.into_iter().map(|share| -f64::from(share)).collect()))
    }
}
