//! A kernel's compile-time parameters, and what follows from them by arithmetic.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::algorithm::{Algorithm, Parameter};
use super::shape::Shape;

/// Far above any legal value, and low enough that products of parameters cannot overflow.
const MAX_PARAMETER: u32 = 30_000;
/// The kernels work in double precision.
pub(super) const DOUBLE_BYTES: u32 = 8;
/// A stack's entry is three 32-bit offsets, of its blocks of A, B and C.
pub(super) const STACK_ENTRY_BYTES: u32 = 12;

/// An algorithm with its parameters. Those that the algorithm lacks are 0. [`Parameter`] says what they mean on tensor
/// cores, where the tiles and slabs below do not apply.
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
    /// Builds a configuration by asking `value_of` for each parameter that the algorithm has.
    pub fn from_fn(algorithm: Algorithm, mut value_of: impl FnMut(Parameter) -> Result<u32>) -> Result<Self> {
        let mut checked = |parameter: Parameter| {
            if !algorithm.has(parameter) {
                return Ok(0);
            }
            let value = value_of(parameter)?;
            ensure!((1..=MAX_PARAMETER).contains(&value), "{parameter} is {value}, outside 1..{MAX_PARAMETER}");
            Ok(value)
        };
        Ok(Self {
            algorithm,
            tile_m: checked(Parameter::TileM)?,
            tile_n: checked(Parameter::TileN)?,
            w: checked(Parameter::W)?,
            v: checked(Parameter::V)?,
            threads: checked(Parameter::Threads)?,
            grouping: checked(Parameter::Grouping)?,
            minblocks: checked(Parameter::Minblocks)?,
        })
    }

    /// As [`Self::from_fn`], from anything that holds the parameters by name.
    pub fn read(algorithm: Algorithm, mut value_named: impl FnMut(&'static str) -> Result<u32>) -> Result<Self> {
        Self::from_fn(algorithm, |parameter| value_named(parameter.name()))
    }

    /// The value of one parameter.
    pub fn get(&self, parameter: Parameter) -> u32 {
        match parameter {
            Parameter::TileM => self.tile_m,
            Parameter::TileN => self.tile_n,
            Parameter::W => self.w,
            Parameter::V => self.v,
            Parameter::Threads => self.threads,
            Parameter::Grouping => self.grouping,
            Parameter::Minblocks => self.minblocks,
        }
    }

    /// Names and values of the parameters that the algorithm has.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, u32)> {
        self.algorithm.parameters().map(|parameter| (parameter.name(), self.get(parameter)))
    }

    /// Rows and columns of a thread's part of C, which for `tiny` is one element.
    pub fn tile(&self) -> (u32, u32) {
        (self.tile_m.max(1), self.tile_n.max(1))
    }

    /// Rows and columns of tiles.
    pub fn grid(&self, shape: Shape) -> (u32, u32) {
        let (tile_m, tile_n) = self.tile();
        (shape.m.div_ceil(tile_m), shape.n.div_ceil(tile_n))
    }

    /// The tiles that cover C. Each takes one thread.
    pub fn tile_count(&self, shape: Shape) -> u32 {
        let (rows, columns) = self.grid(shape);
        rows * columns
    }

    /// How much of k, and how many columns of C, shared memory holds at a time.
    pub fn slabs(&self, shape: Shape) -> (u32, u32) {
        if self.algorithm.is_large() { (self.w, self.v) } else { (shape.k, shape.n) }
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: String = self.parameters().map(|(name, value)| format!(" {name}={value}")).collect();
        f.pad(&format!("{}{parameters}", self.algorithm))
    }
}

impl FromStr for Config {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let algorithm = text.split_whitespace().next().unwrap_or("").parse()?;
        Self::read(algorithm, |name| {
            let pairs = text.split_whitespace().filter_map(|word| word.split_once('='));
            let value = pairs.filter(|&(key, _)| key == name).find_map(|(_, value)| value.parse().ok());
            value.with_context(|| format!("{text:?} lacks {name}=NUMBER"))
        })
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
