//! The stages that the library's tuners search completely.
//!
//! For most families that is the whole space. The rest of the two GEMM spaces is too large to list, and the tuners only
//! sample it.

use std::slice;

use super::family::{Family, Row};
use super::parameter::Parameter::{self, *};
use super::parameter::{FLAG, SIDES, WIDTHS, powers};

/// Parameters that a stage varies together, always with equal values.
struct Axis {
    parameters: &'static [Parameter],
    values: &'static [u32],
}

fn axis(parameters: &'static [Parameter], values: &'static [u32]) -> Axis {
    Axis { parameters, values }
}

/// Every choice of one value on each axis, with the last varying fastest.
fn grid(family: Family, axes: &[Axis]) -> Vec<Row> {
    let mut rows = vec![family.row(&[])];
    for axis in axes {
        let with_value = |row: &Row, value: u32| {
            let mut row = row.clone();
            for &parameter in axis.parameters {
                row[family.position(parameter)] = value;
            }
            row
        };
        rows = rows.iter().flat_map(|row| axis.values.iter().map(move |&value| with_value(row, value))).collect();
    }
    rows
}

/// The tuner's stage 1, of the kernel that can keep tiles in local memory.
fn gemm_with_local_tiles() -> Vec<Row> {
    let axes = [
        axis(&[GEMMK, STRM, STRN], &[0]),
        axis(&[KREG], &[1]),
        axis(&[KWG], &[32]),
        axis(&[KWI], &[2]),
        axis(&[MDIMA, MDIMC], SIDES),
        axis(&[MWG], powers(16, 64)),
        axis(&[NDIMB, NDIMC], SIDES),
        axis(&[NWG], powers(16, 64)),
        axis(&[SA, SB], FLAG),
        axis(&[VWM], powers(1, 4)),
        axis(&[VWN], powers(1, 4)),
    ];
    grid(Family::Xgemm, &axes)
}

/// The tuner's stage 11, of the kernel that keeps tiles in registers.
fn gemm_with_register_tiles() -> Vec<Row> {
    let axes = [
        axis(&[GEMMK, KWG, KWI], &[1]),
        axis(&[SA, SB, STRM, STRN], &[0]),
        axis(&[KREG], powers(1, 4)),
        axis(&[MDIMA, MDIMC], powers(4, 16)),
        axis(&[MWG], powers(16, 64)),
        axis(&[NDIMB, NDIMC], powers(4, 16)),
        axis(&[NWG], powers(16, 64)),
        axis(&[VWM, VWN], powers(1, 4)),
    ];
    grid(Family::Xgemm, &axes)
}

/// The tuner's stage 1.
fn direct_gemm() -> Vec<Row> {
    let axes = [
        axis(&[KWID], &[2]),
        axis(&[PADA, PADB], &[1]),
        axis(&[MDIMAD, MDIMCD], SIDES),
        axis(&[NDIMBD, NDIMCD], SIDES),
        axis(&[VWMD], WIDTHS),
        axis(&[VWND], WIDTHS),
        axis(&[WGD], SIDES),
    ];
    grid(Family::XgemmDirect, &axes)
}

/// Their rows, before any rule.
pub(super) fn complete_stages(family: Family) -> Vec<Row> {
    match family {
        Family::Xgemm => [gemm_with_local_tiles(), gemm_with_register_tiles()].concat(),
        Family::XgemmDirect => direct_gemm(),
        _ => {
            let dimensions = family.dimensions().iter();
            let axes: Vec<Axis> =
                dimensions.map(|dimension| axis(slice::from_ref(&dimension.parameter), dimension.values)).collect();
            grid(family, &axes)
        }
    }
}
