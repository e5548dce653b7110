//! The calls that exercise each family's kernel.

use crate::space::Family;

/// The factor of the product. It is not 1, so that a kernel that forgets it is wrong.
pub(super) const ALPHA: f32 = 2.0;
/// The factor of the old output. Repeated calls then neither overflow nor decay into slow subnormal numbers.
pub(super) const BETA: f32 = -1.0;
/// The index of the problem that is timed, among a family's.
pub(super) const TIMED_PROBLEM: usize = 0;

/// The order of a matrix's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    RowMajor,
    ColumnMajor,
}

impl Layout {
    /// The leading dimension of a matrix without gaps.
    pub fn stride(self, rows: usize, columns: usize) -> usize {
        match self {
            Self::RowMajor => columns,
            Self::ColumnMajor => rows,
        }
    }
}

/// A call of one routine, with its sizes as BLAS names them. Matrices are column-major unless it says otherwise, and
/// the first input begins at `offset`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Problem {
    Axpy { n: usize },
    Dot { n: usize },
    Ger { m: usize, n: usize },
    Gemv { m: usize, n: usize, layout: Layout, offset: usize },
    Gemm { m: usize, n: usize, k: usize, layout: Layout },
    Copy { m: usize, n: usize, offset: usize },
    Transpose { m: usize, n: usize, offset: usize },
}

/// First the call that is timed, of the size that the library's tuner uses, then one of another shape where the kernel
/// takes any. An offset keeps the library from choosing a fast kernel.
pub(super) fn problems(family: Family) -> &'static [Problem] {
    use Layout::{ColumnMajor, RowMajor};
    use Problem::*;
    match family {
        Family::Xaxpy => &[Axpy { n: 4 << 20 }, Axpy { n: 100_003 }],
        Family::Xdot => &[Dot { n: 2 << 20 }, Dot { n: 100_003 }],
        Family::Xger => &[Ger { m: 1024, n: 1024 }, Ger { m: 333, n: 517 }],
        Family::Xgemv => &[
            Gemv { m: 2048, n: 2048, layout: ColumnMajor, offset: 2048 },
            Gemv { m: 333, n: 517, layout: RowMajor, offset: 3 },
        ],
        Family::XgemvFast => &[
            Gemv { m: 2048, n: 2048, layout: ColumnMajor, offset: 0 },
            Gemv { m: 1024, n: 768, layout: ColumnMajor, offset: 0 },
        ],
        Family::XgemvFastRot => &[
            Gemv { m: 2048, n: 2048, layout: RowMajor, offset: 0 },
            Gemv { m: 4096, n: 384, layout: RowMajor, offset: 0 },
        ],
        Family::Xgemm => &[
            Gemm { m: 1024, n: 1024, k: 1024, layout: ColumnMajor },
            Gemm { m: 333, n: 135, k: 211, layout: RowMajor },
        ],
        Family::XgemmDirect => {
            &[Gemm { m: 256, n: 256, k: 256, layout: ColumnMajor }, Gemm { m: 133, n: 75, k: 91, layout: RowMajor }]
        }
        Family::Copy => &[Copy { m: 1024, n: 1024, offset: 0 }, Copy { m: 512, n: 768, offset: 0 }],
        Family::Pad => &[Copy { m: 1024, n: 1024, offset: 1024 }, Copy { m: 333, n: 517, offset: 3 }],
        Family::Transpose => &[Transpose { m: 1024, n: 1024, offset: 0 }],
        Family::Padtranspose => {
            &[Transpose { m: 1024, n: 1024, offset: 1024 }, Transpose { m: 333, n: 517, offset: 3 }]
        }
        Family::GemmRoutine | Family::Invert | Family::TrsvRoutine | Family::Xconvgemm => &[],
    }
}

/// Whether there is a call here that exercises the family.
pub(crate) fn can_run(family: Family) -> bool {
    !problems(family).is_empty()
}
