//! The kernels' parameters.

use strum::{Display, IntoStaticStr};

/// Spelt as in the library's sources, tables and manual.
#[allow(non_camel_case_types, clippy::upper_case_acronyms)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr)]
pub(crate) enum Parameter {
    COPY_DIMX,
    COPY_DIMY,
    COPY_VW,
    COPY_WPT,
    GEMMK,
    INTERNAL_BLOCK_SIZE,
    KREG,
    KWG,
    KWI,
    KWID,
    LOCALPAD,
    MDIMA,
    MDIMAD,
    MDIMC,
    MDIMCD,
    MWG,
    NDIMB,
    NDIMBD,
    NDIMC,
    NDIMCD,
    NWG,
    PADA,
    PADB,
    PADTRA_PAD,
    PADTRA_TILE,
    PADTRA_WPT,
    PAD_DIMX,
    PAD_DIMY,
    PAD_WPTX,
    PAD_WPTY,
    SA,
    SB,
    STRM,
    STRN,
    TMMWGSX,
    TMMWGSY,
    TRA_DIM,
    TRA_PAD,
    TRA_SHUFFLE,
    TRA_WPT,
    TRSV_BLOCK_SIZE,
    VW,
    VW2,
    VW3,
    VWM,
    VWMD,
    VWN,
    VWND,
    WGD,
    WGS,
    WGS1,
    WGS2,
    WGS3,
    WPT,
    WPT1,
    WPT2,
    WPT3,
    XGEMM_MIN_INDIRECT_SIZE,
}

impl Parameter {
    /// Whether it turns something on or off.
    pub fn is_flag(self) -> bool {
        use Parameter::*;
        matches!(self, GEMMK | LOCALPAD | PADA | PADB | PADTRA_PAD | SA | SB | STRM | STRN | TRA_PAD | TRA_SHUFFLE)
    }

    /// Whether it chooses an OpenCL vector type.
    pub fn is_vector_width(self) -> bool {
        use Parameter::*;
        matches!(self, COPY_VW | TRA_WPT | VW | VW2 | VW3 | VWM | VWMD | VWN | VWND)
    }
}

/// One parameter of a family.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub(crate) parameter: Parameter,
    /// The values that any stage of the library's tuner tries, in ascending order.
    pub values: &'static [u32],
}

/// The powers of two from `low` to `high`.
pub(super) const fn powers(low: u32, high: u32) -> &'static [u32] {
    /// Up to the largest work-group that any tuner tries.
    const ALL: &[u32] = &[1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048];
    let (up_to_high, _) = ALL.split_at(high.ilog2() as usize + 1);
    let (_, from_low) = up_to_high.split_at(low.ilog2() as usize);
    from_low
}

/// Off and on.
pub(super) const FLAG: &[u32] = &[0, 1];
/// The vector widths, and amounts of work for a thread, that most tuners try.
pub(super) const WIDTHS: &[u32] = powers(1, 8);
/// The sides of a two-dimensional work-group that most tuners try.
pub(super) const SIDES: &[u32] = powers(8, 32);
