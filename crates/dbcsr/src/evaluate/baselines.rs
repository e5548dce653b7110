//! The simple methods that a model has to beat: the nearest neighbour, a decision tree and a random forest.
//!
//! The trees estimate a configuration's speed over its shape's best, taking 0 for one that is only known to have lost.

use anyhow::{Result, ensure};
use kernelseer_learn::Forest;
use ndarray::Array2;
use rand::seq::{IndexedRandom, SliceRandom};

use super::finding::Evidence;
use super::shape_data::ShapeData;
use crate::kernel::features::{Kernel, KernelRow};
use crate::kernel::{Config, Device, Observation, Shape, is_legal, random};
use crate::training::Winner;

/// smartcore's time grows faster than its rows, so the trees see a random sample of this many.
const MOST_ROWS: usize = 20_000;
/// Of the forest. More would average out a little more noise, and cost time in proportion.
const TREES: usize = 30;
/// Beaten candidates that the trees see beside each winner. More would leave fewer winners among the rows.
const RIVALS: usize = 7;
/// Tells this use of the seed from the others.
const RANDOM_STREAM: u64 = 3;

pub(super) struct Baselines {
    /// Each shape's table entry, or else its fastest configuration, on the nearest device.
    entries: Vec<(Shape, Config)>,
    pub tree: Forest,
    pub forest: Forest,
}

/// A kernel with the trees' target.
#[derive(Clone, Copy)]
struct Labelled<'a> {
    kernel: Kernel<'a>,
    relative_speed: f32,
}

impl Baselines {
    /// `target` is the device that will be scored.
    pub fn fit(target: &Device, observations: &[Observation], winners: &[Winner], seed: u64) -> Result<Self> {
        let measured_on = observations.iter().map(|row| &row.setup.device);
        let tuned_on = winners.iter().map(|winner| &*winner.device);
        let mut devices = Device::distinct(measured_on.chain(tuned_on));
        let distance = |device: &Device| device.limits.distance(&target.limits);
        devices.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        let shapes: Vec<ShapeData> =
            devices.iter().flat_map(|device| ShapeData::gather(device, observations, winners)).collect();
        ensure!(!shapes.is_empty(), "nothing is left for the baselines to learn from");

        let sample = sample_for_trees(&shapes, seed);
        let features = features(sample.iter().map(|labelled| labelled.kernel));
        let targets: Vec<f32> = sample.iter().map(|labelled| labelled.relative_speed).collect();
        let (tree, forest) = rayon::join(
            || Forest::single_tree(features.view(), targets.clone(), seed),
            || Forest::fit(features.view(), targets.clone(), TREES, seed),
        );
        Ok(Self { entries: entries_of_first_device(&shapes), tree: tree?, forest: forest? })
    }

    /// The entry of the nearest shape whose entry is legal here, or can be made so.
    pub fn nearest_entry(&self, data: &ShapeData) -> Option<Config> {
        let mut entries: Vec<(f32, Config)> =
            self.entries.iter().map(|&(shape, config)| (shape.distance(data.shape), config)).collect();
        entries.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let make_legal = |config: Config| {
            if is_legal(data.shape, &config, data.device) { Some(config) } else { data.space().repair(config) }
        };
        entries.into_iter().find_map(|(_, config)| make_legal(config))
    }
}

/// What trees make of each of a shape's configurations; lower is better.
pub(super) fn costs(trees: &Forest, data: &ShapeData) -> Result<Vec<f64>> {
    let features = features((0..data.configs.len()).map(|place| data.kernel(place)));
    let relative_speeds = trees.predict(features.view())?;
    Ok(relative_speeds.into_iter().map(|speed| -f64::from(speed)).collect())
}

fn features<'a>(kernels: impl Iterator<Item = Kernel<'a>>) -> Array2<f32> {
    let rows: Vec<KernelRow> = kernels.map(|kernel| kernel.row()).collect();
    Array2::from(rows)
}

/// Its table's entries if it has any, and else the fastest measured configurations.
fn entries_of_first_device(shapes: &[ShapeData]) -> Vec<(Shape, Config)> {
    let mut nearest: Vec<&ShapeData> = shapes.iter().filter(|data| data.device == shapes[0].device).collect();
    if nearest.iter().any(|data| data.evidence == Evidence::Winners) {
        nearest.retain(|data| data.evidence == Evidence::Winners);
    }
    nearest.iter().map(|data| (data.shape, data.best_config())).collect()
}

fn sample_for_trees<'a>(shapes: &[ShapeData<'a>], seed: u64) -> Vec<Labelled<'a>> {
    let mut random = random(seed, RANDOM_STREAM);
    let mut all = Vec::new();
    for data in shapes {
        for (place, speed) in data.relative_speeds().into_iter().enumerate() {
            all.push(Labelled { kernel: data.kernel(place), relative_speed: speed as f32 });
        }
        let beaten: Vec<usize> = (data.times.len()..data.configs.len()).collect();
        for &place in beaten.choose_multiple(&mut random, RIVALS) {
            all.push(Labelled { kernel: data.kernel(place), relative_speed: 0.0 });
        }
    }
    let (sample, _) = all.partial_shuffle(&mut random, MOST_ROWS);
    sample.to_vec()
}
