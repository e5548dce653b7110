//! When DBCSR's host bins a stack in place of sorting it, and into what. The numbers are DBCSR's defaults.

use super::shape::Shape;

/// A product with more flops than this is worth a sort.
const MOST_BINNED_FLOPS: f64 = 4000.0;
/// How many bins there are.
pub(crate) const BINS: u32 = 4096;
/// The products that one holds.
pub(crate) const BIN_SIZE: usize = 16;

/// Whether stacks of this shape are only binned by their C blocks.
pub(crate) fn is_binned(shape: Shape) -> bool {
    shape.flops() <= MOST_BINNED_FLOPS
}

/// The bin of the C block at this one-based offset.
pub(crate) fn bin_of(offset: u32) -> usize {
    (offset.wrapping_mul(offset + 3) % BINS) as usize
}

/// The bins that adjacent C blocks of this shape can reach. They are few if a block's length has a high power of two.
pub(crate) fn reachable_bins(Shape { m, n, .. }: Shape) -> u32 {
    BINS >> (m * n).trailing_zeros().clamp(1, BINS.ilog2())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_reachable_bins_are_those_that_blocks_reach() {
        for (m, n) in [(5, 5), (6, 6), (13, 2), (8, 8), (32, 32), (64, 64)] {
            let reached: HashSet<usize> = (0..BINS).map(|block| bin_of(1 + block * m * n)).collect();
            assert_eq!(reached.len() as u32, reachable_bins(Shape { m, n, k: 1 }), "{m} x {n}");
        }
    }
}
