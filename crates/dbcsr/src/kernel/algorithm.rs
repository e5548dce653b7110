//! DBCSR's five algorithms and our three for tensor cores, and the parameters that each has.

use anyhow::anyhow;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

/// A compile-time parameter of a kernel. They are in the order of DBCSR's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Parameter {
    /// Rows of a thread's tile of C; on tensor cores, a warp's tiles of 8 x 8 down C.
    TileM,
    /// Columns of a thread's tile of C; on tensor cores, a warp's tiles across C.
    TileN,
    /// Depth of a slab of A and B, or of the fragments that a warp loads ahead.
    W,
    /// Columns in a slab of C; on tensor cores, the entries among which a group looks for a run to start with.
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
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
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
    /// On tensor cores. Each warp loads its own fragments, and adds its sums to C from its registers.
    #[strum(serialize = "mmaDirect")]
    MmaDirect,
    /// As `MmaDirect`, adding the sums in strips through shared memory.
    #[strum(serialize = "mmaStrips")]
    MmaStrips,
    /// On tensor cores, with operands in slabs that a block's warps share.
    #[strum(serialize = "mmaSlabs")]
    MmaSlabs,
}

fn unknown_algorithm(text: &str) -> anyhow::Error {
    anyhow!("unknown algorithm {text:?}; known are {}", Algorithm::ALL.map(Algorithm::name).join(", "))
}

impl Algorithm {
    /// The five that DBCSR has.
    pub const DBCSR: [Self; 5] = [Self::Tiny, Self::Small, Self::Medium, Self::LargeDb1, Self::LargeDb2];
    /// Those, and the three for tensor cores.
    pub const ALL: [Self; 8] = *<Self as VariantArray>::VARIANTS.as_array().expect("there are eight");

    /// As files spell it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it runs on tensor cores. DBCSR has no such kernel.
    pub fn is_tensor(self) -> bool {
        matches!(self, Self::MmaDirect | Self::MmaStrips | Self::MmaSlabs)
    }

    /// Whether it is one of DBCSR's two that work in slabs.
    pub fn is_large(self) -> bool {
        matches!(self, Self::LargeDb1 | Self::LargeDb2)
    }

    /// Whether it has this parameter.
    pub fn has(self, parameter: Parameter) -> bool {
        match parameter {
            Parameter::TileM | Parameter::TileN => self != Self::Tiny,
            Parameter::W | Parameter::V => self.is_large() || self.is_tensor(),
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
        let known = "tiny, small, medium, largeDB1, largeDB2, mmaDirect, mmaStrips, mmaSlabs";
        assert_eq!(message, format!("unknown algorithm \"huge\"; known are {known}"));
    }
}
