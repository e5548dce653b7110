//! The 16 kernel families and 5 precisions: their names, their parameters and the values searched.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};

/// A family's values, in the byte order of their names.
pub type Row = Vec<u32>;

/// A parameter's name, and the values that any stage of the library's tuner tries.
pub type Parameter = (&'static str, &'static [u32]);

/// The powers of two from `low` to `high`.
const fn powers(low: u32, high: u32) -> &'static [u32] {
    const ALL: &[u32] = &[1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048];
    ALL.split_at(high.ilog2() as usize + 1).0.split_at(low.ilog2() as usize).1
}

const FLAG: &[u32] = &[0, 1];
const WIDTH: &[u32] = powers(1, 8);
const SIDE: &[u32] = powers(8, 32);
const THRESHOLDS: &[u32] = &[
    64, 128, 192, 256, 320, 384, 448, 512, 576, 640, 704, 768, 832, 896, 960, 1024, 1088, 1152, 1216, 1280, 1344, 1408,
    1472, 1536, 1600, 1664, 1728, 1792, 1856, 1920, 1984,
];

#[rustfmt::skip]
const FAMILIES: [(Family, &str, &[Parameter]); 16] = [
    (Family::Copy, "copy", &[("COPY_DIMX", SIDE), ("COPY_DIMY", SIDE), ("COPY_VW", WIDTH), ("COPY_WPT", WIDTH)]),
    (Family::GemmRoutine, "gemm_routine", &[("XGEMM_MIN_INDIRECT_SIZE", THRESHOLDS)]),
    (Family::Invert, "invert", &[
        ("INTERNAL_BLOCK_SIZE", &[16]), ("LOCALPAD", FLAG), ("TMMWGSX", &[4]), ("TMMWGSY", &[4]),
    ]),
    (Family::Pad, "pad", &[
        ("PAD_DIMX", SIDE), ("PAD_DIMY", SIDE), ("PAD_WPTX", powers(1, 4)), ("PAD_WPTY", powers(1, 4)),
    ]),
    (Family::Padtranspose, "padtranspose", &[
        ("PADTRA_PAD", FLAG), ("PADTRA_TILE", powers(8, 64)), ("PADTRA_WPT", powers(1, 16)),
    ]),
    (Family::Transpose, "transpose", &[
        ("TRA_DIM", powers(4, 64)), ("TRA_PAD", FLAG), ("TRA_SHUFFLE", FLAG), ("TRA_WPT", powers(1, 16)),
    ]),
    (Family::TrsvRoutine, "trsv_routine", &[("TRSV_BLOCK_SIZE", &[8, 16, 24, 32])]),
    (Family::Xaxpy, "xaxpy", &[("VW", WIDTH), ("WGS", powers(64, 2048)), ("WPT", WIDTH)]),
    (Family::Xconvgemm, "xconvgemm", &[
        ("KWID", &[1]), ("MDIMAD", SIDE), ("MDIMCD", SIDE), ("NDIMBD", SIDE), ("NDIMCD", SIDE), ("PADA", &[0]),
        ("PADB", &[0]), ("VWMD", WIDTH), ("VWND", WIDTH), ("WGD", SIDE),
    ]),
    (Family::Xdot, "xdot", &[("WGS1", powers(32, 1024)), ("WGS2", powers(32, 1024))]),
    (Family::Xgemm, "xgemm", &[
        ("GEMMK", FLAG), ("KREG", powers(1, 16)), ("KWG", &[1, 16, 32]), ("KWI", &[1, 2, 8]), ("MDIMA", powers(2, 32)),
        ("MDIMC", powers(2, 32)), ("MWG", powers(8, 128)), ("NDIMB", powers(2, 32)), ("NDIMC", powers(2, 32)),
        ("NWG", powers(8, 128)), ("SA", FLAG), ("SB", FLAG), ("STRM", FLAG), ("STRN", FLAG), ("VWM", WIDTH),
        ("VWN", WIDTH),
    ]),
    (Family::XgemmDirect, "xgemm_direct", &[
        ("KWID", &[2, 8, 16]), ("MDIMAD", SIDE), ("MDIMCD", SIDE), ("NDIMBD", SIDE), ("NDIMCD", SIDE), ("PADA", FLAG),
        ("PADB", FLAG), ("VWMD", WIDTH), ("VWND", WIDTH), ("WGD", powers(8, 64)),
    ]),
    (Family::Xgemv, "xgemv", &[("WGS1", powers(32, 256)), ("WPT1", powers(1, 4))]),
    (Family::XgemvFast, "xgemv_fast", &[("VW2", WIDTH), ("WGS2", powers(16, 256)), ("WPT2", powers(1, 4))]),
    (Family::XgemvFastRot, "xgemv_fast_rot", &[("VW3", WIDTH), ("WGS3", powers(16, 128)), ("WPT3", powers(1, 32))]),
    (Family::Xger, "xger", &[("WGS1", powers(4, 512)), ("WGS2", powers(1, 256)), ("WPT", powers(1, 4))]),
];

/// The kernels that share one set of parameters.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

/// Every choice of one value from each list.
fn product<'a>(lists: impl IntoIterator<Item = &'a [u32]>) -> Vec<Row> {
    lists.into_iter().fold(vec![Row::new()], |rows, values| {
        rows.iter().flat_map(|row| values.iter().map(move |&value| [row, &[value][..]].concat())).collect()
    })
}

impl Family {
    /// All of them, in the order of their names.
    pub fn all() -> [Self; 16] {
        FAMILIES.map(|(family, ..)| family)
    }

    /// The name of its folder and files, such as `xgemv_fast`.
    pub fn name(self) -> &'static str {
        FAMILIES[self as usize].1
    }

    /// Its name in the library's calls, such as `XgemvFast`.
    pub fn kernel(self) -> String {
        self.name().split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
    }

    /// Its parameters, in the order of a row.
    pub fn parameters(self) -> &'static [Parameter] {
        FAMILIES[self as usize].2
    }

    /// The names of its parameters.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.parameters().iter().map(|&(name, _)| name)
    }

    /// A row as values by name.
    pub(crate) fn by_name(self, row: &[u32]) -> std::collections::BTreeMap<&'static str, u32> {
        self.names().zip(row.iter().copied()).collect()
    }

    /// A row as `A=1 B=2`.
    pub fn spell(self, row: &[u32]) -> String {
        Vec::from_iter(self.names().zip(row).map(|(name, value)| format!("{name}={value}"))).join(" ")
    }

    /// What the library's tuner searches completely, before any rule. The rest of the two GEMM
    /// spaces is too large to list, and the tuner only samples it.
    pub(crate) fn complete_stages(self) -> Vec<Row> {
        let (tile, width, narrow) = (powers(16, 64), powers(1, 4), powers(4, 16));
        match self {
            Self::Xgemm => {
                let first = product([SIDE, tile, SIDE, tile, FLAG, width, width])
                    .into_iter()
                    .map(|v| vec![0, 1, 32, 2, v[0], v[0], v[1], v[2], v[2], v[3], v[4], v[4], 0, 0, v[5], v[6]]);
                let second = product([width, narrow, tile, narrow, tile, width])
                    .into_iter()
                    .map(|v| vec![1, v[0], 1, 1, v[1], v[1], v[2], v[3], v[3], v[4], 0, 0, 0, 0, v[5], v[5]]);
                first.chain(second).collect()
            }
            Self::XgemmDirect => product([SIDE, SIDE, WIDTH, WIDTH, SIDE])
                .into_iter()
                .map(|v| vec![2, v[0], v[0], v[1], v[1], 1, 1, v[2], v[3], v[4]])
                .collect(),
            _ => product(self.parameters().iter().map(|&(_, values)| values)),
        }
    }
}

impl Display for Family {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for Family {
    type Err = Error;

    /// Letter case, underscores, a search stage's number and the leading `x` make no difference.
    fn from_str(text: &str) -> Result<Self> {
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        let wanted = plain(text);
        let fits = |family: &Self| [wanted.clone(), format!("x{wanted}")].contains(&plain(family.name()));
        Self::all().into_iter().find(fits).with_context(|| {
            format!("{text:?} is no kernel family of CLBlast; they are {}", Self::all().map(Self::name).join(", "))
        })
    }
}

/// The type of a matrix's elements.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub enum Precision {
    Half = 16,
    Single = 32,
    Double = 64,
    ComplexSingle = 3232,
    ComplexDouble = 6464,
}

impl Precision {
    /// All five.
    pub const ALL: [Self; 5] = [Self::Half, Self::Single, Self::Double, Self::ComplexSingle, Self::ComplexDouble];

    pub(crate) fn is_complex(self) -> bool {
        self >= Self::ComplexSingle
    }

    pub(crate) fn bytes(self) -> u32 {
        (self as u32 % 100 / 8) << u32::from(self.is_complex())
    }
}

impl From<Precision> for u32 {
    fn from(precision: Precision) -> Self {
        precision as Self
    }
}

impl TryFrom<u32> for Precision {
    type Error = Error;

    fn try_from(number: u32) -> Result<Self> {
        number.to_string().parse()
    }
}

impl Display for Precision {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        (*self as u32).fmt(out)
    }
}

impl FromStr for Precision {
    type Err = Error;

    /// The library's number or its name.
    fn from_str(text: &str) -> Result<Self> {
        let plain = text.trim().replace(['-', '_'], "");
        let fits = |one: &Self| plain == one.to_string() || plain.eq_ignore_ascii_case(&format!("{one:?}"));
        let found = Self::ALL.into_iter().find(fits);
        found.with_context(|| format!("{text:?} is no precision of CLBlast; they are 16, 32, 64, 3232 and 6464"))
    }
}

/// A family in one precision: what a table is for, and what a device has one row for.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot {
    pub family: Family,
    pub precision: Precision,
}

impl Slot {
    /// Their names, with commas between.
    pub fn list(slots: &[Self]) -> String {
        slots.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }

    /// All 80, family by family.
    pub fn all() -> impl Iterator<Item = Self> {
        Family::all().into_iter().flat_map(|family| Precision::ALL.map(|precision| Self { family, precision }))
    }
}

impl Display for Slot {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}_{}", self.family, self.precision)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_is_in_the_order_of_the_enum_and_of_the_names() {
        assert!(Family::all().iter().enumerate().all(|(index, &family)| family as usize == index));
        assert!(Family::all().iter().all(|family| family.names().is_sorted()));
        assert_eq!(Precision::ALL.map(Precision::bytes), [2, 4, 8, 8, 16]);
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
