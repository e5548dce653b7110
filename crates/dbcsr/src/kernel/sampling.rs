//! Drawing random configurations of a [`Space`], and stepping from one to a neighbour.
//!
//! The weights and odds here only steer a search towards where winners tend to be. Any change to them,
//! or to the order of the draws, changes what a seed gives.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::algorithm::Algorithm;
use super::config::Config;
use super::random::Random;
use super::shape::Shape;
use super::space::{MAX_TILE, Space};

/// How often each algorithm is drawn. Most winners are `largeDB2`, and it has the most parameters.
const DRAWN_ALGORITHMS: [(Algorithm, u32); 5] = [
    (Algorithm::Tiny, 1),
    (Algorithm::Small, 1),
    (Algorithm::Medium, 5),
    (Algorithm::LargeDb1, 2),
    (Algorithm::LargeDb2, 11),
];
/// How often a step switches to each. The weights are flatter, since a step only has to make the switch.
const SWITCHED_ALGORITHMS: [(Algorithm, u32); 5] = [
    (Algorithm::Tiny, 1),
    (Algorithm::Small, 1),
    (Algorithm::Medium, 3),
    (Algorithm::LargeDb1, 1),
    (Algorithm::LargeDb2, 3),
];
/// The longest group that is drawn: half as much again as DBCSR's autotuner tries. Nudges reach further.
const MAX_DRAWN_GROUPING: u32 = 48;
/// The most warps that are drawn beyond those of the tiles. They only move data, so few are of use.
const MAX_SPARE_WARPS: u32 = 6;
/// The shallowest slabs that an even cut of k aims for, which are also the autotuner's.
const MIN_EVEN_DEPTH: u32 = 4;
/// The most equal slabs that C is cut into. Each further one saves less shared memory than the last.
const MAX_SLABS_OF_C: u32 = 4;
/// Repair may undo a step, or refuse it. This bounds the time spent on a configuration that has few neighbours.
const MUTATION_ATTEMPTS: usize = 20;

/// One change of a configuration. A nudge goes to a near value, and a draw to any.
#[derive(Clone, Copy)]
enum Mutation {
    NudgeGrouping,
    DrawGrouping,
    NudgeW,
    DrawW,
    DrawV,
    DrawMinblocks,
    NudgeThreads,
    SwitchAlgorithm,
    NudgeTileM,
    NudgeTileN,
    DrawTile,
}

/// How often each is made. Most keep the algorithm and the tile, which the other parameters depend on.
const MUTATIONS: [(Mutation, u32); 11] = [
    (Mutation::NudgeGrouping, 3),
    (Mutation::DrawGrouping, 2),
    (Mutation::NudgeW, 2),
    (Mutation::DrawW, 2),
    (Mutation::DrawV, 2),
    (Mutation::DrawMinblocks, 3),
    (Mutation::NudgeThreads, 1),
    (Mutation::SwitchAlgorithm, 1),
    (Mutation::NudgeTileM, 1),
    (Mutation::NudgeTileN, 1),
    (Mutation::DrawTile, 2),
];

/// A way to choose `v`.
#[derive(Clone, Copy)]
enum SlabWidth {
    /// All of C at once.
    Whole,
    /// As many columns as fit in the shared memory that A and B need anyway.
    Free,
    /// C in a few equal slabs.
    Even,
    Any,
}

/// How often each is taken. An even cut counts twice, since it stands for several widths.
const SLAB_WIDTHS: [(SlabWidth, u32); 4] =
    [(SlabWidth::Whole, 1), (SlabWidth::Free, 1), (SlabWidth::Even, 2), (SlabWidth::Any, 1)];

impl Space<'_> {
    /// A random configuration of DBCSR's algorithms, leaning towards small tiles, few idle threads and short groups.
    pub fn sample(&self, random: &mut Random) -> Config {
        loop {
            let weighted = DRAWN_ALGORITHMS.choose_weighted(random, |&(_, weight)| weight);
            let &(algorithm, _) = weighted.expect("the weights are positive");
            let grouping = log_uniform(random, MAX_DRAWN_GROUPING);
            let mut draft = Config { algorithm, tile_m: 1, tile_n: 1, w: 0, v: 0, threads: 0, grouping, minblocks: 1 };
            self.draw_tile(&mut draft, random);
            draft.w = self.draw_w(random);
            draft.v = self.draw_v(&draft, random);
            draft.minblocks = self.draw_minblocks(&draft, random);
            if let Some(config) = self.repair(draft) {
                return config;
            }
        }
    }

    /// A different configuration one or two steps from `from`, or a random one if none is found. It runs on tensor
    /// cores only if `from` does.
    pub fn mutate(&self, from: &Config, random: &mut Random) -> Config {
        let is_tensor = from.algorithm.is_tensor();
        for _ in 0..MUTATION_ATTEMPTS {
            let stepped = if is_tensor { self.step_tensor(from, random) } else { self.step_dbcsr(from, random) };
            if let Some(config) = stepped.filter(|config| config != from) {
                return config;
            }
        }
        if is_tensor && self.device.has_fp64_mma() { self.sample_tensor(random) } else { self.sample(random) }
    }

    fn step_dbcsr(&self, from: &Config, random: &mut Random) -> Option<Config> {
        let mut draft = *from;
        self.step(&mut draft, random);
        while takes_another_step(random) {
            self.step(&mut draft, random);
        }
        self.repair(draft)
    }

    fn step(&self, draft: &mut Config, random: &mut Random) {
        let resident_threads = draft.threads * draft.minblocks;
        let mutation = pick(&MUTATIONS, random);
        match mutation {
            Mutation::NudgeGrouping => draft.grouping = nudge(draft.grouping, 1, random),
            Mutation::DrawGrouping => draft.grouping = log_uniform(random, MAX_DRAWN_GROUPING),
            Mutation::NudgeW => draft.w = nudge_by_one_or_two(draft.w, random),
            Mutation::DrawW => draft.w = self.draw_w(random),
            Mutation::DrawV => draft.v = self.draw_v(draft, random),
            Mutation::DrawMinblocks => draft.minblocks = self.draw_minblocks(draft, random),
            Mutation::NudgeThreads => draft.threads = nudge(draft.threads, self.device.warp, random),
            Mutation::SwitchAlgorithm => draft.algorithm = pick(&SWITCHED_ALGORITHMS, random),
            Mutation::NudgeTileM => {
                draft.tile_m = nudge_by_one_or_two(draft.tile_m, random);
                draft.threads = self.least_threads(draft);
            }
            Mutation::NudgeTileN => {
                draft.tile_n = nudge_by_one_or_two(draft.tile_n, random);
                draft.threads = self.least_threads(draft);
            }
            Mutation::DrawTile => self.draw_tile(draft, random),
        }
        let changes_tile = matches!(mutation, Mutation::NudgeTileM | Mutation::NudgeTileN | Mutation::DrawTile);
        if changes_tile && !self.device.is_amd() {
            // The register cap matters, not the number that gives it, so it stays as the threads change. HIP's does anyway.
            draft.minblocks = resident_threads.div_ceil(draft.threads);
        }
    }

    /// Draws the tile, and threads to go with it.
    fn draw_tile(&self, draft: &mut Config, random: &mut Random) {
        let Shape { m, n, .. } = self.shape;
        draft.tile_m = log_uniform(random, m.min(MAX_TILE));
        draft.tile_n = log_uniform(random, n.min(MAX_TILE));
        if random.random() {
            // The narrowest tile that takes no more warps, so that few lanes idle.
            let columns = self.least_threads(draft) / m.div_ceil(draft.tile_m);
            draft.tile_n = n.div_ceil(columns);
        }
        let is_tight = random.random_ratio(3, 4);
        let spare_warps = if is_tight { 0 } else { log_uniform(random, MAX_SPARE_WARPS) };
        draft.threads = self.least_threads(draft) + spare_warps * self.device.warp;
    }

    fn draw_w(&self, random: &mut Random) -> u32 {
        let k = self.shape.k;
        let cuts_evenly = random.random_ratio(2, 3);
        if cuts_evenly {
            let slabs = log_uniform(random, k.div_ceil(MIN_EVEN_DEPTH));
            k.div_ceil(slabs)
        } else {
            random.random_range(1..=k)
        }
    }

    fn draw_v(&self, draft: &Config, random: &mut Random) -> u32 {
        let Shape { m, n, k } = self.shape;
        match pick(&SLAB_WIDTHS, random) {
            SlabWidth::Whole => n,
            SlabWidth::Free => {
                let depth = if draft.w == 0 { k } else { draft.w };
                (m + n) * depth / m
            }
            SlabWidth::Even => n.div_ceil(random.random_range(1..=MAX_SLABS_OF_C)),
            SlabWidth::Any => random.random_range(1..=n),
        }
    }

    /// Half of the draws are from all values, and half from the lower half or up to twice the present one.
    fn draw_minblocks(&self, draft: &Config, random: &mut Random) -> u32 {
        let threads = draft.threads.max(self.device.warp);
        let most = self.most_minblocks(threads).max(1);
        let most_near = (2 * draft.minblocks).max(most / 2).min(most);
        let near = random.random_range(1..=most_near);
        if random.random() { near } else { random.random_range(1..=most) }
    }
}

/// Now and then a mutation goes on, to reach what only two changes together improve.
pub(super) fn takes_another_step(random: &mut Random) -> bool {
    random.random_ratio(3, 10)
}

/// One of the items, in proportion to its weight. Unlike `choose_weighted`, this does not allocate.
pub(super) fn pick<T: Copy>(weighted: &[(T, u32)], random: &mut Random) -> T {
    let total: u32 = weighted.iter().map(|&(_, weight)| weight).sum();
    let mut rest = random.random_range(0..total);
    for &(item, weight) in weighted {
        if rest < weight {
            return item;
        }
        rest -= weight;
    }
    unreachable!("the draw is below the sum of the weights")
}

/// Up or down with equal odds, and never to 0.
fn nudge(value: u32, by: u32, random: &mut Random) -> u32 {
    if random.random() { value + by } else { value.saturating_sub(by).max(1) }
}

pub(super) fn nudge_by_one_or_two(value: u32, random: &mut Random) -> u32 {
    let by = random.random_range(1..=2);
    nudge(value, by, random)
}

/// A number in `1..=most`, with each doubling about equally likely.
pub(super) fn log_uniform(random: &mut Random, most: u32) -> u32 {
    // It is log-uniform in 2..most + 2, less 1, which keeps 1 from taking too many of the draws.
    let log_span = ((most as f32 + 2.0) / 2.0).ln();
    let drawn = (log_span * random.random::<f32>()).exp() * 2.0 - 1.0;
    (drawn as u32).clamp(1, most)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::kernel::{Device, is_legal};

    #[test]
    fn whatever_is_drawn_or_mutated_is_legal_and_canonical() {
        let mut random = crate::kernel::random(7, 0);
        for name in ["H100", "K20X", "Mi250"] {
            let device = &Device::named(name).unwrap().limits;
            for _ in 0..400 {
                let [m, n, k] = [(); 3].map(|()| *[1, 2, 3, 7, 23, 45, 79, 80].choose(&mut random).unwrap());
                let space = Space { shape: Shape { m, n, k }, device };
                let mut config = space.sample(&mut random);
                for _ in 0..50 {
                    assert!(is_legal(space.shape, &config, device), "{} {config}", space.shape);
                    assert_eq!(space.repair(config), Some(config));
                    config = space.mutate(&config, &mut random);
                }
            }
        }
    }

    #[test]
    fn every_algorithm_is_drawn() {
        let space = Space { shape: Shape { m: 8, n: 8, k: 8 }, device: &Device::named("H100").unwrap().limits };
        let mut random = crate::kernel::random(1, 0);
        let drawn: BTreeSet<Algorithm> = (0..300).map(|_| space.sample(&mut random).algorithm).collect();
        assert_eq!(drawn, BTreeSet::from(Algorithm::DBCSR));
    }
}
