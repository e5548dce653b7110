//! GEMM's two kernels, seen through their rows' arithmetic.
//!
//! Their spaces are too large to list, and a parameter means little alone. A row's [`Tiling`] says what a work-group
//! and a thread do, the [`Prior`] what speed that promises at a size, and the [`Lattice`] which rows there are to try.

mod effects;
mod lattice;
mod prior;
mod tiling;

pub(crate) use lattice::Lattice;
pub(crate) use prior::Prior;
#[cfg(test)]
pub(crate) use tiling::Tiling;
