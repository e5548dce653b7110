//! The 16 kernel families: their names, their parameters and the values that the library's tuners try.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, IntoStaticStr, VariantArray};

use super::parameter::{Dimension, FLAG, Parameter, SIDES, WIDTHS, powers};

/// A family's values, in the byte order of their names, as the tables have them.
pub type Row = Vec<u32>;
/// A row for each of some families, in one precision.
pub(crate) type Rows = BTreeMap<Family, Row>;

/// The sizes that the tuner of `gemm_routine` tries as the threshold between the two GEMM kernels.
const GEMM_THRESHOLDS: &[u32] = &[
    64, 128, 192, 256, 320, 384, 448, 512, 576, 640, 704, 768, 832, 896, 960, 1024, 1088, 1152, 1216, 1280, 1344, 1408,
    1472, 1536, 1600, 1664, 1728, 1792, 1856, 1920, 1984,
];

/// The kernels that have one set of parameters in common. They are in the order of their names.
#[allow(missing_docs)]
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
    EnumCount,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Family {
    Copy,
    GemmRoutine,
    Invert,
    Pad,
    Padtranspose,
    Transpose,
    TrsvRoutine,
    Xaxpy,
    Xconvgemm,
    Xdot,
    Xgemm,
    XgemmDirect,
    Xgemv,
    XgemvFast,
    XgemvFastRot,
    Xger,
}

/// A constant list of dimensions, each written as `PARAMETER: values`.
macro_rules! dimensions {
    ($($parameter:ident: $values:expr),+ $(,)?) => {
        const { &[$(Dimension { parameter: Parameter::$parameter, values: $values }),+] }
    };
}

impl Family {
    /// All of them, in order.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    /// Its place among all.
    pub(crate) fn index(self) -> usize {
        self as usize
    }

    /// The name of its folder and files, such as `xgemv_fast`.
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    /// Its name in the library's calls, such as `XgemvFast`.
    pub fn kernel(self) -> String {
        self.name().split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
    }

    /// Its parameters, in the order of a row.
    pub fn dimensions(self) -> &'static [Dimension] {
        match self {
            Self::Copy => dimensions![COPY_DIMX: SIDES, COPY_DIMY: SIDES, COPY_VW: WIDTHS, COPY_WPT: WIDTHS],
            Self::GemmRoutine => dimensions![XGEMM_MIN_INDIRECT_SIZE: GEMM_THRESHOLDS],
            Self::Invert => dimensions![INTERNAL_BLOCK_SIZE: &[16], LOCALPAD: FLAG, TMMWGSX: &[4], TMMWGSY: &[4]],
            Self::Pad => dimensions![PAD_DIMX: SIDES, PAD_DIMY: SIDES, PAD_WPTX: powers(1, 4), PAD_WPTY: powers(1, 4)],
            Self::Padtranspose => dimensions![PADTRA_PAD: FLAG, PADTRA_TILE: powers(8, 64), PADTRA_WPT: powers(1, 16)],
            Self::Transpose => {
                dimensions![TRA_DIM: powers(4, 64), TRA_PAD: FLAG, TRA_SHUFFLE: FLAG, TRA_WPT: powers(1, 16)]
            }
            Self::TrsvRoutine => dimensions![TRSV_BLOCK_SIZE: &[8, 16, 24, 32]],
            Self::Xaxpy => dimensions![VW: WIDTHS, WGS: powers(64, 2048), WPT: WIDTHS],
            Self::Xconvgemm => dimensions![
                KWID: &[1], MDIMAD: SIDES, MDIMCD: SIDES, NDIMBD: SIDES, NDIMCD: SIDES, PADA: &[0], PADB: &[0],
                VWMD: WIDTHS, VWND: WIDTHS, WGD: SIDES,
            ],
            Self::Xdot => dimensions![WGS1: powers(32, 1024), WGS2: powers(32, 1024)],
            Self::Xgemm => dimensions![
                GEMMK: FLAG, KREG: powers(1, 16), KWG: &[1, 16, 32], KWI: &[1, 2, 8],
                MDIMA: powers(2, 32), MDIMC: powers(2, 32), MWG: powers(8, 128),
                NDIMB: powers(2, 32), NDIMC: powers(2, 32), NWG: powers(8, 128),
                SA: FLAG, SB: FLAG, STRM: FLAG, STRN: FLAG, VWM: WIDTHS, VWN: WIDTHS,
            ],
            Self::XgemmDirect => dimensions![
                KWID: &[2, 8, 16], MDIMAD: SIDES, MDIMCD: SIDES, NDIMBD: SIDES, NDIMCD: SIDES, PADA: FLAG, PADB: FLAG,
                VWMD: WIDTHS, VWND: WIDTHS, WGD: powers(8, 64),
            ],
            Self::Xgemv => dimensions![WGS1: powers(32, 256), WPT1: powers(1, 4)],
            Self::XgemvFast => dimensions![VW2: WIDTHS, WGS2: powers(16, 256), WPT2: powers(1, 4)],
            Self::XgemvFastRot => dimensions![VW3: WIDTHS, WGS3: powers(16, 128), WPT3: powers(1, 32)],
            Self::Xger => dimensions![WGS1: powers(4, 512), WGS2: powers(1, 256), WPT: powers(1, 4)],
        }
    }

    pub(crate) fn parameters(self) -> impl Iterator<Item = Parameter> {
        self.dimensions().iter().map(|dimension| dimension.parameter)
    }

    /// The names of its parameters.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.parameters().map(<&str>::from)
    }

    /// Where one of its parameters is in a row.
    pub(crate) fn position(self, wanted: Parameter) -> usize {
        self.parameters().position(|parameter| parameter == wanted).expect("the parameter is one of this family's")
    }

    /// A row's value of one of its parameters.
    pub(crate) fn value(self, row: &[u32], parameter: Parameter) -> u32 {
        row[self.position(parameter)]
    }

    /// The row with these values, and with 0 for any parameter that is not among them.
    pub(crate) fn row(self, values: &[(Parameter, u32)]) -> Row {
        self.changed(vec![0; self.dimensions().len()], values)
    }

    /// The same with 1 for the others.
    pub(crate) fn row_of_ones(self, values: &[(Parameter, u32)]) -> Row {
        self.changed(vec![1; self.dimensions().len()], values)
    }

    /// A row with these values in place of its own.
    pub(crate) fn changed(self, mut row: Row, values: &[(Parameter, u32)]) -> Row {
        for &(parameter, value) in values {
            row[self.position(parameter)] = value;
        }
        row
    }

    /// A row as values by name.
    pub(crate) fn by_name(self, row: &[u32]) -> BTreeMap<&'static str, u32> {
        self.names().zip(row.iter().copied()).collect()
    }

    /// A row as `A=1 B=2`.
    pub(crate) fn spell(self, row: &[u32]) -> String {
        let pairs: Vec<String> = self.names().zip(row).map(|(name, value)| format!("{name}={value}")).collect();
        pairs.join(" ")
    }

    /// Whether it is one of GEMM's two kernels.
    pub(crate) fn is_gemm_kernel(self) -> bool {
        matches!(self, Self::Xgemm | Self::XgemmDirect)
    }

    /// Whether it is one of those, or the threshold between them.
    pub(crate) fn is_of_gemm(self) -> bool {
        self.is_gemm_kernel() || self == Self::GemmRoutine
    }

    /// Whether GEMM runs its kernel: one of its own two, or one that pads and transposes the matrices.
    pub(crate) fn is_run_by_gemm(self) -> bool {
        self.is_gemm_kernel() || matches!(self, Self::Copy | Self::Pad | Self::Transpose | Self::Padtranspose)
    }

    /// Whether the times of its tuner are penalties, each a mean loss of speed, and not times.
    pub(crate) fn has_penalties(self) -> bool {
        self == Self::GemmRoutine
    }
}

impl FromStr for Family {
    type Err = Error;

    /// Letter case, underscores, a search stage's number and the leading `x` make no difference.
    fn from_str(text: &str) -> Result<Self> {
        let letters = |name: &str| name.to_lowercase().replace(|character: char| !character.is_alphabetic(), "");
        let spellings = [letters(text), format!("x{}", letters(text))];
        Self::all().find(|family| spellings.contains(&letters(family.name()))).with_context(|| {
            let names: Vec<&str> = Self::all().map(Self::name).collect();
            format!("{text:?} is no kernel family of CLBlast; they are {}", names.join(", "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_and_their_parameters_are_in_the_order_of_their_names() {
        assert!(Family::all().map(Family::index).eq(0..16));
        assert!(Family::all().map(Family::name).is_sorted());
        assert!(Family::all().all(|family| family.names().is_sorted()));
    }

    #[test]
    fn a_family_is_known_by_any_of_its_spellings() {
        for text in ["xgemm_direct", "XgemmDirect", "xgemm_direct_2", "gemm-direct"] {
            assert_eq!(text.parse::<Family>().unwrap(), Family::XgemmDirect);
        }
        assert_eq!("gemm_routine".parse::<Family>().unwrap().kernel(), "GemmRoutine");
        assert!("".parse::<Family>().is_err());
    }
}
