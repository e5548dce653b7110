//! The calls that exercise each family's kernel.

use serde::{Deserialize, Serialize};

use crate::space::{Family, GemmSize, Layout, Transposes};

/// The factor of the product. It is not 1, so that a kernel that forgets it is wrong.
pub(super) const ALPHA: f32 = 2.0;
/// The factor of the old output. Repeated calls then neither overflow nor decay into slow subnormal numbers.
pub(super) const BETA: f32 = -1.0;

/// A call of one routine, with its sizes as BLAS names them. Matrices are column-major unless it says otherwise, and
/// the first input begins at `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Problem {
    Axpy { n: usize },
    Dot { n: usize },
    Ger { m: usize, n: usize },
    Gemv { m: usize, n: usize, layout: Layout, offset: usize },
    Gemm { size: GemmSize, layout: Layout, transposes: Transposes },
    Copy { m: usize, n: usize, offset: usize },
    Transpose { m: usize, n: usize, offset: usize },
}

impl Problem {
    /// As the library's tuners call it.
    pub const fn cube(edge: usize) -> Self {
        gemm([edge; 3], Layout::ColumnMajor, NEITHER)
    }

    pub fn gemm_size(self) -> Option<GemmSize> {
        if let Self::Gemm { size, .. } = self { Some(size) } else { None }
    }
}

const NEITHER: Transposes = Transposes { a: false, b: false };

const fn gemm([m, n, k]: [usize; 3], layout: Layout, transposes: Transposes) -> Problem {
    Problem::Gemm { size: GemmSize { m, n, k }, layout, transposes }
}

/// First the standard call, of the size that the library's tuner uses, then others where the kernel takes any. An
/// offset keeps the library from choosing a fast kernel.
pub(crate) fn problems(family: Family) -> &'static [Problem] {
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
        // Sizes that no tile divides, and that are smaller than any.
        Family::Xgemm | Family::GemmRoutine => {
            const { &[Problem::cube(1024), gemm([333, 135, 211], RowMajor, NEITHER), gemm([3, 5, 1], RowMajor, NEITHER)] }
        }
        Family::XgemmDirect => {
            const { &[Problem::cube(256), gemm([133, 75, 91], RowMajor, NEITHER), gemm([3, 5, 1], RowMajor, NEITHER)] }
        }
        Family::Copy => &[Copy { m: 1024, n: 1024, offset: 0 }, Copy { m: 512, n: 768, offset: 0 }],
        Family::Pad => &[Copy { m: 1024, n: 1024, offset: 1024 }, Copy { m: 333, n: 517, offset: 3 }],
        Family::Transpose => &[Transpose { m: 1024, n: 1024, offset: 0 }],
        Family::Padtranspose => {
            &[Transpose { m: 1024, n: 1024, offset: 1024 }, Transpose { m: 333, n: 517, offset: 3 }]
        }
        Family::Invert | Family::TrsvRoutine | Family::Xconvgemm => &[],
    }
}

/// Whether there is a call here that exercises the family.
pub(crate) fn can_run(family: Family) -> bool {
    !problems(family).is_empty()
}
