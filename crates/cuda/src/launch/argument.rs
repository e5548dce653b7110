//! A kernel's arguments: their types, their contents, and what counts as a right output.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use half::f16;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

/// Contents are made in host memory first.
const MAX_BYTES: u64 = 32 << 30;

/// The type of an argument's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Element {
    /// An integer of this many bytes.
    Integer(u8),
    /// A floating-point number of 2, 4 or 8 bytes.
    Real(u8),
}

impl Element {
    /// Its size.
    pub fn bytes(self) -> usize {
        let (Self::Integer(bytes) | Self::Real(bytes)) = self;
        bytes.into()
    }

    fn push(self, value: f64, bytes: &mut Vec<u8>) {
        match self {
            Self::Integer(_) => bytes.extend(&(value as i128).to_le_bytes()[..self.bytes()]),
            Self::Real(2) => bytes.extend(f16::from_f64(value).to_le_bytes()),
            Self::Real(4) => bytes.extend((value as f32).to_le_bytes()),
            Self::Real(_) => bytes.extend(value.to_le_bytes()),
        }
    }

    /// The number that `bytes` starts with. Integers are taken as signed.
    pub(crate) fn read(self, bytes: &[u8]) -> f64 {
        let bits = bytes[..self.bytes()].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let spare = 64 - 8 * self.bytes();
        match self {
            Self::Integer(_) => ((bits << spare) as i64 >> spare) as f64,
            Self::Real(2) => f16::from_bits(bits as u16).into(),
            Self::Real(4) => f32::from_bits(bits as u32).into(),
            Self::Real(_) => f64::from_bits(bits),
        }
    }
}

/// Where an argument's numbers come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Contents {
    /// All are this.
    Constant(f64),
    /// Reals are standard normal, and integers uniform from 0 up to a bound.
    Random {
        /// Fixes them.
        seed: u64,
        /// No integer reaches it.
        bound: u64,
    },
    /// The bytes of a file, little-endian.
    File(PathBuf),
}

/// How the kernel gets an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passing {
    /// By value.
    Value,
    /// As a pointer to device memory.
    Pointer,
    /// In the `__constant__` or `__device__` variable of its name.
    Symbol,
    /// Both as a pointer and in the variable of its name.
    PointerAndSymbol,
}

/// How far real numbers may be from the expected ones. Integers have to be equal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tolerance {
    /// What a different order of summing explains, for the type and for numbers of this magnitude.
    Rounding,
    /// Each may be off by `absolute` plus `relative` times the expected number.
    Each {
        /// In the unit of the numbers.
        absolute: f64,
        /// A fraction of the expected number.
        relative: f64,
    },
    /// The differences may add up to this.
    Sum(f64),
}

/// What an output has to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// Without a reference, it is what the default configuration gives.
    pub expected: Option<Contents>,
    /// How close is equal.
    pub tolerance: Tolerance,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    /// For messages, and for finding its variable.
    pub name: String,
    /// The type of its numbers.
    pub element: Element,
    /// How many there are.
    pub length: u64,
    /// How the kernel gets it.
    pub passing: Passing,
    /// What it holds before the kernel runs.
    pub contents: Contents,
    /// For an output, what it holds afterwards.
    pub check: Option<Check>,
}

impl Argument {
    /// Whether it is an output that has to be what the default configuration gives.
    pub(crate) fn needs_default(&self) -> bool {
        self.check.as_ref().is_some_and(|check| check.expected.is_none())
    }

    /// Refuses an absurd size, and files that do not have the argument's.
    pub(crate) fn check_sizes(&self) -> Result<()> {
        let name = &self.name;
        let bytes = self.length.saturating_mul(self.element.bytes() as u64);
        ensure!(bytes <= MAX_BYTES, "argument {name} is larger than the limit of {} GiB", MAX_BYTES >> 30);
        let expected = self.check.as_ref().and_then(|check| check.expected.as_ref());
        for contents in [Some(&self.contents), expected] {
            if let Some(Contents::File(path)) = contents {
                let found = fs::metadata(path).with_context(|| format!("{}: cannot read it", path.display()))?.len();
                ensure!(found == bytes, "{}: it has {found} bytes, but argument {name} has {bytes}", path.display());
            }
        }
        Ok(())
    }

    /// These contents, in this argument's type and length.
    pub(crate) fn bytes(&self, contents: &Contents) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match *contents {
            Contents::Constant(value) => {
                self.element.push(value, &mut bytes);
                bytes = bytes.repeat(self.length as usize);
            }
            Contents::Random { seed, bound } => {
                let mut random = Pcg64Mcg::seed_from_u64(seed);
                for _ in 0..self.length {
                    let value = match self.element {
                        Element::Integer(_) => random.random_range(0..bound.max(1)) as f64,
                        Element::Real(_) => random.sample(StandardNormal),
                    };
                    self.element.push(value, &mut bytes);
                }
            }
            Contents::File(ref path) => {
                self.check_sizes()?;
                bytes = fs::read(path).with_context(|| format!("{}: cannot read it", path.display()))?;
            }
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_reads_what_it_wrote() {
        for element in [1, 2, 4, 8].map(Element::Integer).into_iter().chain([2, 4, 8].map(Element::Real)) {
            let mut bytes = Vec::new();
            element.push(-3.0, &mut bytes);
            assert_eq!((bytes.len(), element.read(&bytes)), (element.bytes(), -3.0));
        }
    }
}
