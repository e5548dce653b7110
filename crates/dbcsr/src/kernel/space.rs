//! The legal configurations of one shape: drawing from them and moving among them.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::kernel::legality::{MAX_BOUND, MAX_SHARED_BYTES, MAX_THREADS};
use crate::kernel::{Algorithm, Config, Limits, Random, Shape, is_legal};

/// The longest side of a tile that is searched.
pub(crate) const MAX_TILE: u32 = 16;
/// The sums of a larger tile cannot stay in a thread's 255 registers.
const MAX_TILE_AREA: u32 = 100;
const MAX_GROUPING: u32 = 64;

/// How often each algorithm is drawn. Most winners are `largeDB2`, and it has the most parameters.
const ALGORITHM_SHARES: [u32; 5] = [1, 1, 5, 2, 11];

/// The searched configurations of one shape on one device.
///
/// Everything it returns is legal, and is the one representative of all configurations that
/// compile to the same code: see [`Space::canonical`].
#[derive(Clone, Copy, Debug)]
pub struct Space<'a> {
    /// The problem.
    pub shape: Shape,
    /// The GPU.
    pub device: &'a Limits,
}

impl Space<'_> {
    /// The representative of the configurations that differ only in a `minblocks` with the same
    /// register cap, which is all that `minblocks` acts through.
    pub fn canonical(&self, config: Config) -> Config {
        let cap = self.device.register_cap(config.threads, config.minblocks);
        let mut minblocks = if cap == 255 { 1 } else { config.minblocks };
        while minblocks > 1 && self.device.register_cap(config.threads, minblocks - 1) == cap {
            minblocks -= 1;
        }
        Config { minblocks, ..config }
    }

    /// The nearest searched configuration to any other, such as a neighbouring shape's.
    pub fn repair(&self, mut c: Config) -> Option<Config> {
        let Shape { m, n, k } = self.shape;
        let large = c.algorithm.is_large();
        (c.tile_m, c.tile_n) = match c.algorithm {
            Algorithm::Tiny => (0, 0),
            _ => {
                (c.tile_m.clamp(1, m.min(MAX_TILE)), c.tile_n.clamp(1, n.min(MAX_TILE).min(if large { k } else { n })))
            }
        };
        let needed = self.least_threads(&c);
        if needed > MAX_THREADS || c.tile_m * c.tile_n > MAX_TILE_AREA {
            return None;
        }
        c.threads = c.threads.next_multiple_of(self.device.warp).clamp(needed, MAX_THREADS);
        c.grouping = c.grouping.clamp(1, MAX_GROUPING);
        let most_blocks = (MAX_BOUND.min(self.device.threads) / c.threads).min(self.device.blocks);
        c.minblocks = c.minblocks.clamp(1, most_blocks);
        if large {
            // 0 is what an algorithm without slabs leaves, and it holds everything at once.
            c.w = if c.w == 0 { k } else { c.w.clamp(c.tile_n, k) };
            c.v = if c.v == 0 { n } else { c.v.min(n) }.max(c.tile_m);
            let doubles = (MAX_SHARED_BYTES - 12 * c.grouping) / 8;
            c.v = c.v.min(doubles / m);
            c.w = c.w.min((doubles - MAX_TILE) / (m + n));
        } else {
            (c.w, c.v) = (0, 0);
        }
        is_legal(self.shape, &c, self.device).then(|| self.canonical(c))
    }

    fn least_threads(&self, config: &Config) -> u32 {
        let (rows, columns) = config.grid(self.shape);
        (rows * columns).next_multiple_of(self.device.warp)
    }

    /// A random configuration, leaning towards small tiles, few idle threads and short groups.
    pub fn sample(&self, random: &mut Random) -> Config {
        loop {
            let algorithm = Algorithm::ALL.choose_weighted(random, |a| ALGORITHM_SHARES[*a as usize]);
            let mut c = Config {
                algorithm: *algorithm.expect("the shares are positive"),
                tile_m: 1,
                tile_n: 1,
                w: 0,
                v: 0,
                threads: 0,
                grouping: skewed(random, 48),
                minblocks: 1,
            };
            self.draw_tile(&mut c, random);
            self.draw_w(&mut c, random);
            self.draw_v(&mut c, random);
            self.draw_minblocks(&mut c, random);
            if let Some(config) = self.repair(c) {
                return config;
            }
        }
    }

    /// A different configuration one or two steps from `from`, or a random one if none is found.
    pub fn mutate(&self, from: &Config, random: &mut Random) -> Config {
        for _ in 0..20 {
            let mut c = *from;
            self.step(&mut c, random);
            while random.random_ratio(3, 10) {
                self.step(&mut c, random);
            }
            match self.repair(c) {
                Some(config) if config != *from => return config,
                _ => {}
            }
        }
        self.sample(random)
    }

    fn step(&self, c: &mut Config, random: &mut Random) {
        let nudge = |value: u32, by: u32, random: &mut Random| {
            if random.random() { value + by } else { value.saturating_sub(by).max(1) }
        };
        match random.random_range(0..20) {
            0..3 => c.grouping = nudge(c.grouping, 1, random),
            3..5 => c.grouping = skewed(random, 48),
            5..7 => c.w = nudge(c.w, random.random_range(1..=2), random),
            7..9 => self.draw_w(c, random),
            9..11 => self.draw_v(c, random),
            11..14 => self.draw_minblocks(c, random),
            14 => c.threads = nudge(c.threads, self.device.warp, random),
            15 => c.algorithm = Algorithm::ALL[[0, 1, 2, 2, 2, 3, 4, 4, 4][random.random_range(0..9)]],
            choice => {
                let resident = c.threads * c.minblocks;
                match choice {
                    16 => c.tile_m = nudge(c.tile_m, random.random_range(1..=2), random),
                    17 => c.tile_n = nudge(c.tile_n, random.random_range(1..=2), random),
                    _ => self.draw_tile(c, random),
                }
                if choice < 18 {
                    c.threads = self.least_threads(c);
                }
                // The register cap matters, not the number that gives it.
                c.minblocks = resident.div_ceil(c.threads);
            }
        }
    }

    fn draw_tile(&self, c: &mut Config, random: &mut Random) {
        let Shape { m, n, .. } = self.shape;
        c.tile_m = skewed(random, m.min(MAX_TILE));
        c.tile_n = skewed(random, n.min(MAX_TILE));
        if random.random() {
            // The narrowest tile that takes no more warps, so that few lanes idle.
            let columns = self.least_threads(c) / m.div_ceil(c.tile_m);
            c.tile_n = n.div_ceil(columns);
        }
        let spare_warps = if random.random_ratio(3, 4) { 0 } else { skewed(random, 6) };
        c.threads = self.least_threads(c) + spare_warps * self.device.warp;
    }

    fn draw_w(&self, c: &mut Config, random: &mut Random) {
        let k = self.shape.k;
        c.w = if random.random_ratio(2, 3) {
            k.div_ceil(skewed(random, k.div_ceil(4)))
        } else {
            random.random_range(1..=k)
        };
    }

    fn draw_v(&self, c: &mut Config, random: &mut Random) {
        let Shape { m, n, k } = self.shape;
        c.v = match random.random_range(0..5) {
            0 => n,
            // As many columns as fit in the shared memory that A and B need anyway.
            1 => (m + n) * if c.w == 0 { k } else { c.w } / m,
            2 | 3 => n.div_ceil(random.random_range(1..=4)),
            _ => random.random_range(1..=n),
        };
    }

    fn draw_minblocks(&self, c: &mut Config, random: &mut Random) {
        let most = (MAX_BOUND / c.threads.max(self.device.warp)).clamp(1, self.device.blocks);
        let near = random.random_range(1..=(2 * c.minblocks).max(most / 2).min(most));
        c.minblocks = if random.random() { near } else { random.random_range(1..=most) };
    }
}

/// A number in `1..=most`, with each doubling about equally likely.
fn skewed(random: &mut Random, most: u32) -> u32 {
    let most_f = most as f32;
    let drawn = (((most_f + 2.0) / 2.0).ln() * random.random::<f32>()).exp() * 2.0 - 1.0;
    (drawn as u32).clamp(1, most)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::kernel::Device;
    use crate::kernel::config::tests::config;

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
        assert_eq!((0..300).map(|_| space.sample(&mut random).algorithm).collect::<BTreeSet<_>>().len(), 5);
    }

    #[test]
    fn minblocks_with_one_register_cap_are_one_configuration() {
        let space = Space { shape: Shape { m: 4, n: 4, k: 4 }, device: &Device::named("H100").unwrap().limits };
        let all = (1..=32).map(|minblocks| space.canonical(config(Algorithm::Tiny, &[32, 4, minblocks])).minblocks);
        assert_eq!(Vec::from_iter(all.collect::<BTreeSet<_>>()), [1, 9, 13, 17, 21, 25, 29]);
    }
}
