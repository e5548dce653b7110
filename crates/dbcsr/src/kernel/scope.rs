//! The part of the legal configurations that DBCSR's autotuner tries, and moving within it.

use serde::{Deserialize, Serialize};

use crate::kernel::{Algorithm, Config, Random, Shape, Space};

/// The large kernels' only grouping and their values of `minblocks`.
const LARGE_GROUPING: u32 = 16;
const LARGE_MINBLOCKS: [u32; 5] = [1, 2, 4, 8, 12];
/// `medium` tries only these groupings once m reaches [`TALL`].
const TALL_GROUPINGS: [u32; 7] = [3, 4, 5, 24, 26, 29, 32];
const TALL: u32 = 28;
/// A shape for which this many draws miss the autotuner's candidates is taken to have none.
const ATTEMPTS: usize = 100;

/// Which configurations are searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// All of a [`Space`].
    Legal,
    /// Those that DBCSR's autotuner tries, where it tries any.
    Autotuner,
}

fn closest(value: u32, allowed: &[u32]) -> u32 {
    allowed.iter().copied().min_by_key(|candidate| candidate.abs_diff(value)).unwrap_or(value)
}

impl Space<'_> {
    /// Whether DBCSR's autotuner would have tried this legal configuration, or one of the same code.
    pub fn autotuner_tries(&self, c: &Config) -> bool {
        let Shape { m, n, k } = self.shape;
        let (largest, longest_side, area) =
            ((m * k).max(k * n).max(m * n), c.tile_m.max(c.tile_n), c.tile_m * c.tile_n);
        let least_blocks = self.canonical(*c).minblocks;
        let whole = longest_side <= 12
            && area <= 16
            && c.grouping <= 32
            && c.threads <= largest.max(c.grouping).next_multiple_of(self.device.warp);
        let tried = match c.algorithm {
            Algorithm::Tiny => largest <= 64 && whole,
            Algorithm::Small => largest <= 128 && whole,
            Algorithm::Medium => whole && least_blocks < 28 && (m < TALL || TALL_GROUPINGS.contains(&c.grouping)),
            Algorithm::LargeDb1 | Algorithm::LargeDb2 => {
                let cap = |minblocks| self.device.register_cap(c.threads, minblocks);
                let even_from_four = |value: u32| value >= 4 && value.is_multiple_of(2);
                let (rows, columns) = c.grid(self.shape);
                (largest >= 250 && c.grouping == LARGE_GROUPING && longest_side <= 11 && area <= 49)
                    && c.threads <= rows * columns + self.device.warp
                    && LARGE_MINBLOCKS.map(cap).contains(&cap(c.minblocks))
                    && (even_from_four(c.w) && 2 * c.w < k && even_from_four(c.v))
            }
        };
        tried && c.shared_bytes(self.shape) * least_blocks <= self.device.shared_bytes
    }
}

impl Scope {
    /// The nearest configuration within the scope to any other, such as a neighbouring shape's.
    pub fn repair(self, space: &Space, config: Config) -> Option<Config> {
        let mut c = space.repair(config)?;
        if self == Self::Legal {
            return Some(c);
        }
        if c.algorithm.is_large() {
            (c.grouping, c.minblocks) = (LARGE_GROUPING, closest(c.minblocks, &LARGE_MINBLOCKS));
            (c.w, c.v) = ((c.w.min((space.shape.k - 1) / 2) & !1).max(4), (c.v & !1).max(4));
        } else if c.algorithm == Algorithm::Medium && space.shape.m >= TALL {
            c.grouping = closest(c.grouping, &TALL_GROUPINGS);
        }
        space.repair(c).filter(|config| space.autotuner_tries(config))
    }

    /// A random configuration.
    pub fn sample(self, space: &Space, random: &mut Random) -> Config {
        if self == Self::Legal {
            return space.sample(random);
        }
        (0..ATTEMPTS).find_map(|_| self.repair(space, space.sample(random))).unwrap_or_else(|| space.sample(random))
    }

    /// A different configuration a step or two from `from`.
    pub fn mutate(self, space: &Space, from: &Config, random: &mut Random) -> Config {
        if self == Self::Legal {
            return space.mutate(from, random);
        }
        let step = |_| self.repair(space, space.mutate(from, random)).filter(|config| config != from);
        (0..ATTEMPTS).find_map(step).unwrap_or_else(|| space.mutate(from, random))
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
