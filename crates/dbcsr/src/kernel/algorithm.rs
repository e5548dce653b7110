//! DBCSR's five algorithms, and the parameters that each has.

use anyhow::anyhow;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

/// A compile-time parameter of a kernel. They are in the order of DBCSR's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Parameter {
    /// Rows of a thread's tile of C.
    TileM,
    /// Columns of a thread's tile of C.
    TileN,
    /// Depth of a slab of A and B.
    W,
    /// Columns in a slab of C.
    V,
    /// Threads in a block.
    Threads,
    /// Stack entries for each block.
    Grouping,
    /// Second argument of `__launch_bounds__`.
    Minblocks,
}

impl Parameter {
    /// All seven.
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as VariantArray>::VARIANTS.iter().copied()
    }

    /// As DBCSR spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Every parameter's name, in the order of DBCSR's tables.
pub const PARAMETERS: [&str; 7] = *<Parameter as VariantNames>::VARIANTS.as_array().expect("there are seven");

/// How a kernel multiplies.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumString, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = anyhow::Error, parse_err_fn = unknown_algorithm)]
pub enum Algorithm {
    /// One thread for each element of C.
    Tiny,
    /// Whole operands in shared memory, tiles of C in registers.
    Small,
    /// As `Small`, fetching the next product early.
    Medium,
    /// Operands in slabs.
    #[strum(serialize = "largeDB1")]
    LargeDb1,
    /// As `LargeDb1`, fetching the next product early.
    #[strum(serialize = "largeDB2")]
    LargeDb2,
}

fn unknown_algorithm(text: &str) -> anyhow::Error {
    anyhow!("unknown algorithm {text:?}; known are {}", Algorithm::ALL.map(Algorithm::name).join(", "))
}

impl Algorithm {
    /// All five.
    pub const ALL: [Self; 5] = [Self::Tiny, Self::Small, Self::Medium, Self::LargeDb1, Self::LargeDb2];

    /// As DBCSR spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it works in slabs, and so has `w` and `v`.
    pub fn is_large(self) -> bool {
        matches!(self, Self::LargeDb1 | Self::LargeDb2)
    }

    /// Whether it has this parameter.
    pub fn has(self, parameter: Parameter) -> bool {
        match parameter {
            Parameter::TileM | Parameter::TileN => self != Self::Tiny,
            Parameter::W | Parameter::V => self.is_large(),
            Parameter::Threads | Parameter::Grouping | Parameter::Minblocks => true,
        }
    }

    /// The parameters that it has.
    pub fn parameters(self) -> impl Iterator<Item = Parameter> {
        Parameter::all().filter(move |&parameter| self.has(parameter))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_dbcsrs_and_are_read_in_any_letter_case() {
        assert_eq!(PARAMETERS, ["tile_m", "tile_n", "w", "v", "threads", "grouping", "minblocks"]);
        assert_eq!("LARGEdb1".parse::<Algorithm>().unwrap(), Algorithm::LargeDb1);
        let message = "huge".parse::<Algorithm>().unwrap_err().to_string();
        assert_eq!(message, "unknown algorithm \"huge\"; known are tiny, small, medium, largeDB1, largeDB2");
    }
}
