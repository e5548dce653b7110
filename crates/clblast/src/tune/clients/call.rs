//! A problem as a benchmark client takes it, and prints it again.

use crate::bench::{Problem, layout_code, transpose_code};
use crate::space::{GemmSize, Layout, Precision};

/// The client's name, after `clblast_client_`.
pub(super) fn client_of(problem: Problem, precision: Precision) -> String {
    let unconjugated = if precision.is_complex() { "u" } else { "" };
    match problem {
        Problem::Axpy { .. } => "xaxpy".into(),
        Problem::Dot { .. } => format!("xdot{unconjugated}"),
        Problem::Ger { .. } => format!("xger{unconjugated}"),
        Problem::Gemv { .. } => "xgemv".into(),
        Problem::Gemm { .. } => "xgemm".into(),
        Problem::Copy { .. } | Problem::Transpose { .. } => "xomatcopy".into(),
    }
}

/// Its options, which are also the columns of its table. They include one that no other client has, or else a size.
pub(super) fn options_of(problem: Problem) -> Vec<(&'static str, usize)> {
    let layout = |layout| ("layout", layout_code(layout) as usize);
    let transpose = |name, is_transposed| (name, transpose_code(is_transposed) as usize);
    let column_major = layout(Layout::ColumnMajor);
    match problem {
        Problem::Axpy { n } => vec![("n", n), ("incx", 1), ("incy", 1)],
        Problem::Dot { n } => vec![("n", n), ("incx", 1), ("incy", 1), ("offdot", 0)],
        Problem::Ger { m, n } => vec![("m", m), ("n", n), column_major, ("lda", m), ("incx", 1)],
        Problem::Gemv { m, n, layout: order, offset } => vec![
            ("m", m),
            ("n", n),
            layout(order),
            transpose("transA", false),
            ("lda", order.stride(m, n)),
            ("offa", offset),
            ("incx", 1),
        ],
        Problem::Gemm { size: GemmSize { m, n, k }, layout: order, transposes } => vec![
            ("m", m),
            ("n", n),
            ("k", k),
            layout(order),
            transpose("transA", transposes.a),
            transpose("transB", transposes.b),
            ("lda", order.of_operand(transposes.a).stride(m, k)),
            ("ldb", order.of_operand(transposes.b).stride(k, n)),
            ("ldc", order.stride(m, n)),
        ],
        Problem::Copy { m, n, offset } => {
            vec![("m", m), ("n", n), column_major, transpose("transA", false), ("lda", m), ("ldb", m), ("offa", offset)]
        }
        Problem::Transpose { m, n, offset } => {
            vec![("m", m), ("n", n), column_major, transpose("transA", true), ("lda", m), ("ldb", n), ("offa", offset)]
        }
    }
}
