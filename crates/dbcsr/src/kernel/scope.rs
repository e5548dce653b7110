//! Which configurations a search takes in, above all the part that DBCSR's autotuner tries, and moving within it.
//!
//! Unless it says otherwise, each constant is a bound of that autotuner's.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::algorithm::Algorithm;
use super::config::Config;
use super::random::Random;
use super::shape::Shape;
use super::space::Space;

/// `tiny` is tried while no matrix has more elements than this.
const TINY_MAX_ELEMENTS: u32 = 64;
/// The same for `small`.
const SMALL_MAX_ELEMENTS: u32 = 128;
/// The large kernels are tried once a matrix has this many.
const LARGE_MIN_ELEMENTS: u32 = 250;

/// The longest side of a tile, in the kernels that hold whole operands.
const WHOLE_MAX_TILE: u32 = 12;
/// The elements of their largest tile.
const WHOLE_MAX_TILE_AREA: u32 = 16;
/// Their longest group.
const WHOLE_MAX_GROUPING: u32 = 32;
/// The highest `minblocks` of `medium`.
const MEDIUM_MAX_MINBLOCKS: u32 = 27;
/// From this m on, `medium` tries only the [`TALL_GROUPINGS`].
const TALL_M: u32 = 28;
/// The groupings of `medium` from [`TALL_M`] on.
const TALL_GROUPINGS: [u32; 7] = [3, 4, 5, 24, 26, 29, 32];

/// The longest side of a large kernel's tile.
const LARGE_MAX_TILE: u32 = 11;
/// The elements of their largest tile.
const LARGE_MAX_TILE_AREA: u32 = 49;
/// Their only grouping.
const LARGE_GROUPING: u32 = 16;
/// Their values of `minblocks`.
const LARGE_MINBLOCKS: [u32; 5] = [1, 2, 4, 8, 12];
/// Their `w` and `v` are the even numbers from this one on.
const LARGE_MIN_SLAB: u32 = 4;

/// A shape for which this many draws miss the autotuner's candidates is taken to have none.
/// This bound is ours: a higher one finds rarer candidates, and takes longer where there are none.
const ATTEMPTS: usize = 100;
/// Beside the tensor-core kernels, one draw in this many is of DBCSR's algorithms. They win only for thin shapes.
const DBCSR_RARITY: u32 = 5;

/// Which configurations are searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// All of DBCSR's algorithms in a [`Space`].
    Legal,
    /// Those that DBCSR's autotuner tries, where it tries any.
    Autotuner,
    /// As `Legal`, and the tensor-core kernels on a card where they are fast.
    TensorCores,
}

fn closest(value: u32, allowed: &[u32]) -> u32 {
    allowed.iter().copied().min_by_key(|candidate| candidate.abs_diff(value)).unwrap_or(value)
}

/// The `w` or `v` of the autotuner's that is nearest from below, or else its least.
fn round_slab(size: u32) -> u32 {
    (size / 2 * 2).max(LARGE_MIN_SLAB)
}

/// The elements of the largest of A, B and C.
fn largest_matrix(Shape { m, n, k }: Shape) -> u32 {
    (m * k).max(k * n).max(m * n)
}

fn tile_is_within(config: &Config, max_side: u32, max_area: u32) -> bool {
    config.tile_m.max(config.tile_n) <= max_side && config.tile_m * config.tile_n <= max_area
}

impl Space<'_> {
    /// Whether DBCSR's autotuner would have tried this legal configuration, or one of the same code.
    pub fn autotuner_tries(&self, config: &Config) -> bool {
        let elements = largest_matrix(self.shape);
        let minblocks = self.canonical(*config).minblocks;
        let is_tried = match config.algorithm {
            Algorithm::Tiny => elements <= TINY_MAX_ELEMENTS && self.is_whole_candidate(config),
            Algorithm::Small => elements <= SMALL_MAX_ELEMENTS && self.is_whole_candidate(config),
            Algorithm::Medium => {
                let has_grouping = self.shape.m < TALL_M || TALL_GROUPINGS.contains(&config.grouping);
                has_grouping && minblocks <= MEDIUM_MAX_MINBLOCKS && self.is_whole_candidate(config)
            }
            Algorithm::LargeDb1 | Algorithm::LargeDb2 => {
                elements >= LARGE_MIN_ELEMENTS && self.is_large_candidate(config)
            }
            Algorithm::MmaDirect | Algorithm::MmaStrips | Algorithm::MmaSlabs => false,
        };
        is_tried && config.shared_bytes(self.shape) * minblocks <= self.device.shared_bytes
    }

    /// What the autotuner asks of all kernels that hold whole operands.
    fn is_whole_candidate(&self, config: &Config) -> bool {
        let useful_threads = largest_matrix(self.shape).max(config.grouping);
        tile_is_within(config, WHOLE_MAX_TILE, WHOLE_MAX_TILE_AREA)
            && config.grouping <= WHOLE_MAX_GROUPING
            && config.threads <= useful_threads.next_multiple_of(self.device.warp)
    }

    /// What it asks of both large kernels.
    fn is_large_candidate(&self, config: &Config) -> bool {
        let register_cap = |minblocks| self.device.register_cap(config.threads, minblocks);
        config.grouping == LARGE_GROUPING
            && tile_is_within(config, LARGE_MAX_TILE, LARGE_MAX_TILE_AREA)
            && config.threads <= config.tile_count(self.shape) + self.device.warp
            && LARGE_MINBLOCKS.map(register_cap).contains(&register_cap(config.minblocks))
            && config.w == round_slab(config.w)
            && config.v == round_slab(config.v)
            && 2 * config.w < self.shape.k
    }
}

impl Scope {
    fn has_tensor_kernels(self, space: &Space) -> bool {
        self == Self::TensorCores && space.device.has_fast_fp64_mma()
    }

    /// The nearest configuration within the scope to any other, such as a neighbouring shape's.
    pub fn repair(self, space: &Space, config: Config) -> Option<Config> {
        if config.algorithm.is_tensor() && !self.has_tensor_kernels(space) {
            return None;
        }
        let mut config = space.repair(config)?;
        if self != Self::Autotuner {
            return Some(config);
        }
        if config.algorithm.is_large() {
            let deepest_slab = (space.shape.k - 1) / 2;
            config.grouping = LARGE_GROUPING;
            config.minblocks = closest(config.minblocks, &LARGE_MINBLOCKS);
            config.w = round_slab(config.w.min(deepest_slab));
            config.v = round_slab(config.v);
        } else if config.algorithm == Algorithm::Medium && space.shape.m >= TALL_M {
            config.grouping = closest(config.grouping, &TALL_GROUPINGS);
        }
        space.repair(config).filter(|repaired| space.autotuner_tries(repaired))
    }

    /// A random configuration.
    pub fn sample(self, space: &Space, random: &mut Random) -> Config {
        if self.has_tensor_kernels(space) && !random.random_ratio(1, DBCSR_RARITY) {
            return space.sample_tensor(random);
        }
        if self == Self::Autotuner {
            for _ in 0..ATTEMPTS {
                if let Some(config) = self.repair(space, space.sample(random)) {
                    return config;
                }
            }
        }
        space.sample(random)
    }

    /// A different configuration a step or two from `from`.
    pub fn mutate(self, space: &Space, from: &Config, random: &mut Random) -> Config {
        if self == Self::Autotuner {
            for _ in 0..ATTEMPTS {
                if let Some(config) = self.repair(space, space.mutate(from, random))
                    && config != *from
                {
                    return config;
                }
            }
        }
        space.mutate(from, random)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::config::tests::config;
    use crate::kernel::{Device, is_legal};

    #[test]
    fn the_autotuner_leaves_out_a_free_grouping() {
        let space = Space { shape: Shape { m: 32, n: 32, k: 32 }, device: &Device::named("H100").unwrap().limits };
        let [tried, free] = [16, 5].map(|grouping| config(Algorithm::LargeDb2, &[4, 4, 10, 30, 64, grouping, 1]));
        assert!(space.autotuner_tries(&tried) && !space.autotuner_tries(&free));
        assert_eq!(Scope::Autotuner.repair(&space, free), Some(tried));
    }

    #[test]
    fn tensor_core_draws_are_legal_and_canonical_and_only_for_cards_where_they_are_fast() {
        let mut random = crate::kernel::random(7, 0);
        for (name, algorithms) in [("H100", 8), ("A100", 8), ("A40", 5), ("V100", 5)] {
            let device = &Device::named(name).unwrap().limits;
            let mut drawn = std::collections::BTreeSet::new();
            for _ in 0..400 {
                let sides = [1, 2, 3, 7, 23, 45, 79, 80];
                let [m, n, k] = [(); 3].map(|()| sides[random.random_range(0..sides.len())]);
                let space = Space { shape: Shape { m, n, k }, device };
                let mut config = Scope::TensorCores.sample(&space, &mut random);
                for _ in 0..30 {
                    assert!(is_legal(space.shape, &config, device), "{} {config}", space.shape);
                    assert_eq!(Scope::TensorCores.repair(&space, config), Some(config), "{}", space.shape);
                    assert_eq!(Scope::Legal.repair(&space, config).is_none(), config.algorithm.is_tensor());
                    drawn.insert(config.algorithm);
                    config = Scope::TensorCores.mutate(&space, &config, &mut random);
                }
            }
            assert_eq!(drawn.len(), algorithms, "{name}");
        }
    }

    #[test]
    fn draws_stay_among_the_autotuners_candidates_wherever_it_has_any() {
        let mut random = crate::kernel::random(5, 0);
        for name in ["H100", "K20X", "Mi250"] {
            let device = &Device::named(name).unwrap().limits;
            // Only a large kernel has room for 80 x 80, and the autotuner's need a k of 9.
            for (m, n, k) in [(1, 1, 1), (4, 5, 6), (45, 4, 45), (30, 30, 5), (80, 80, 80), (80, 80, 4)] {
                let space = Space { shape: Shape { m, n, k }, device };
                let mut config = Scope::Autotuner.sample(&space, &mut random);
                for _ in 0..50 {
                    assert!(is_legal(space.shape, &config, device));
                    assert_eq!(space.autotuner_tries(&config), (m, k) != (80, 4), "{name} {} {config}", space.shape);
                    config = Scope::Autotuner.mutate(&space, &config, &mut random);
                }
            }
        }
    }
}
