//! A kernel's compile-time parameters, and what follows from them by arithmetic.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::kernel::Shape;

/// Every parameter's name, in the order of DBCSR's tables.
pub const PARAMETERS: [&str; 7] = ["tile_m", "tile_n", "w", "v", "threads", "grouping", "minblocks"];

/// Far above any legal value, and low enough that products of parameters cannot overflow.
const MAX_PARAMETER: u32 = 30_000;

/// How a kernel multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Algorithm {
    /// One thread for each element of C.
    Tiny,
    /// Whole operands in shared memory, tiles of C in registers.
    Small,
    /// As `Small`, fetching the next product early.
    Medium,
    /// Operands in slabs.
    LargeDb1,
    /// As `LargeDb1`, fetching the next product early.
    LargeDb2,
}

impl Algorithm {
    /// All five.
    pub const ALL: [Self; 5] = [Self::Tiny, Self::Small, Self::Medium, Self::LargeDb1, Self::LargeDb2];

    /// As DBCSR spells it.
    pub fn name(self) -> &'static str {
        ["tiny", "small", "medium", "largeDB1", "largeDB2"][self as usize]
    }

    /// Whether it has `w` and `v`.
    pub fn is_large(self) -> bool {
        self >= Self::LargeDb1
    }

    /// Whether it has the parameter of this name.
    pub fn uses(self, parameter: &str) -> bool {
        match parameter {
            "tile_m" | "tile_n" => self != Self::Tiny,
            "w" | "v" => self.is_large(),
            _ => true,
        }
    }
}

impl FromStr for Algorithm {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|algorithm| algorithm.name().eq_ignore_ascii_case(text));
        known.with_context(|| format!("unknown algorithm {text:?}; known are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// An algorithm with its parameters. Those that the algorithm lacks are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Config {
    /// How it multiplies.
    pub algorithm: Algorithm,
    /// Rows of a thread's tile of C.
    pub tile_m: u32,
    /// Columns of a thread's tile of C.
    pub tile_n: u32,
    /// Depth of a slab of A and B.
    pub w: u32,
    /// Columns in a slab of C.
    pub v: u32,
    /// Threads in a block.
    pub threads: u32,
    /// Stack entries for each block.
    pub grouping: u32,
    /// Second argument of `__launch_bounds__`.
    pub minblocks: u32,
}

impl Config {
    /// Builds a configuration by asking `value` for each parameter that the algorithm has.
    pub fn read(algorithm: Algorithm, mut value: impl FnMut(&'static str) -> Result<u32>) -> Result<Self> {
        let mut values = [0; 7];
        for (slot, name) in values.iter_mut().zip(PARAMETERS).filter(|(_, name)| algorithm.uses(name)) {
            *slot = value(name)?;
            ensure!((1..=MAX_PARAMETER).contains(slot), "{name} is {slot}, outside 1..{MAX_PARAMETER}");
        }
        let [tile_m, tile_n, w, v, threads, grouping, minblocks] = values;
        Ok(Self { algorithm, tile_m, tile_n, w, v, threads, grouping, minblocks })
    }

    /// The values that belong to [`PARAMETERS`].
    pub fn values(&self) -> [u32; 7] {
        [self.tile_m, self.tile_n, self.w, self.v, self.threads, self.grouping, self.minblocks]
    }

    /// Names and values of the parameters that the algorithm has.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, u32)> {
        PARAMETERS.into_iter().zip(self.values()).filter(|(name, _)| self.algorithm.uses(name))
    }

    /// A thread's share of C, which for `tiny` is one element.
    pub fn tile(&self) -> (u32, u32) {
        (self.tile_m.max(1), self.tile_n.max(1))
    }

    /// Rows and columns of tiles. Each tile takes one thread.
    pub fn grid(&self, shape: Shape) -> (u32, u32) {
        let (tile_m, tile_n) = self.tile();
        (shape.m.div_ceil(tile_m), shape.n.div_ceil(tile_n))
    }

    /// How much of k, and how many columns of C, shared memory holds at a time.
    pub fn slabs(&self, shape: Shape) -> (u32, u32) {
        if self.algorithm.is_large() { (self.w, self.v) } else { (shape.k, shape.n) }
    }

    /// Static shared memory of a block.
    pub fn shared_bytes(&self, shape: Shape) -> u32 {
        let Shape { m, n, k } = shape;
        let Self { tile_m, tile_n, w, v, .. } = *self;
        let (rows, columns) = self.grid(shape);
        let doubles = match self.algorithm {
            Algorithm::Tiny => k * (m + n),
            Algorithm::Small | Algorithm::Medium => {
                (m * n).max(m * k + k * tile_n * columns).max(tile_m * rows * k + 1)
            }
            _ => ((w - 1) * m + rows * tile_m).max(m * w + (w - 1) * n + columns * tile_n).max(v * m),
        };
        8 * doubles + 12 * self.grouping
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: String = self.parameters().map(|(name, value)| format!(" {name}={value}")).collect();
        f.pad(&format!("{}{parameters}", self.algorithm.name()))
    }
}

impl FromStr for Config {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let value = |name| {
            let value =
                text.split_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix('=')?.parse().ok());
            value.with_context(|| format!("{text:?} lacks {name}=NUMBER"))
        };
        Self::read(text.split_whitespace().next().unwrap_or("").parse()?, value)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn config(algorithm: Algorithm, values: &[u32]) -> Config {
        let mut values = values.iter();
        Config::read(algorithm, |_| Ok(*values.next().unwrap())).unwrap()
    }

    #[test]
    fn shared_memory_is_what_the_driver_reports() {
        let medium = config(Algorithm::Medium, &[1, 4, 96, 6, 10]);
        assert_eq!(medium.shared_bytes(Shape { m: 11, n: 30, k: 10 }), 3512);
        let large = config(Algorithm::LargeDb2, &[3, 2, 13, 5, 32, 4, 11]);
        assert_eq!(large.shared_bytes(Shape { m: 26, n: 5, k: 22 }), 3280);
    }

    #[test]
    fn an_algorithm_shows_only_its_own_parameters() {
        assert_eq!(config(Algorithm::Tiny, &[64, 16, 1]).to_string(), "tiny threads=64 grouping=16 minblocks=1");
    }

    #[test]
    fn zero_and_huge_parameters_are_refused() {
        for value in [0, u32::MAX] {
            assert!(Config::read(Algorithm::Small, |_| Ok(value)).unwrap_err().to_string().contains("tile_m is"));
        }
    }
}
