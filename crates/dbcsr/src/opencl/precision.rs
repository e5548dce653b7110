//! The type of the matrices' elements.

use anyhow::anyhow;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// The type of the matrices' elements. It is parsed from its name or its TYPEID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(ascii_case_insensitive, parse_err_ty = anyhow::Error, parse_err_fn = unknown_precision)]
pub enum Precision {
    /// 32 bits.
    #[strum(to_string = "single", serialize = "float", serialize = "1")]
    Single,
    /// 64 bits.
    #[strum(to_string = "double", serialize = "3")]
    Double,
}

fn unknown_precision(text: &str) -> anyhow::Error {
    anyhow!("{text} is neither 1 (single) nor 3 (double)")
}

impl Precision {
    /// Its number in the column TYPEID.
    pub(super) fn typeid(self) -> u32 {
        match self {
            Self::Single => 1,
            Self::Double => 3,
        }
    }
}
