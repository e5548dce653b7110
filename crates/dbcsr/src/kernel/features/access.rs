//! The features that count a product's accesses to memory, with the alignment of the buffer in shared memory.

use super::column::flag;
use super::definitions::AccessFeatures;
use super::kernel::Kernel;
use crate::kernel::config::{DOUBLE_BYTES, STACK_ENTRY_BYTES};
use crate::kernel::shared_reads::{Operand, Tiling};
use crate::kernel::{Shape, Workload, roofline_us};

/// A warp's load of A or B passes through the first-level cache two or three times, and its store to shared memory
/// twice.
const PASSES_PER_LOAD: f32 = 4.5;
/// A multiprocessor of an H100 multiplies for two warps in a cycle, and makes one pass.
const CYCLES_PER_MULTIPLICATION: f32 = 0.5;

/// How a thread reads one operand from shared memory.
struct Reads {
    /// Whether the slab starts at a multiple of 16 bytes.
    is_aligned: bool,
    /// Of a row of the slab.
    length: u32,
    /// A thread's part of that.
    tile: u32,
}

impl Reads {
    /// The fraction that the compiler pairs into 16 bytes. It has to know which addresses are even.
    #[inline]
    fn paired(&self) -> f32 {
        if self.tile >= self.length {
            return 1.0;
        }
        if !self.tile.is_multiple_of(2) {
            return 0.0;
        }
        let even_rows = if self.length.is_multiple_of(2) { flag(self.is_aligned) } else { 0.5 };
        // In another row, a tile's first and last elements stay single.
        1.0 - (1.0 - even_rows) * 2.0 / self.tile as f32
    }
}

impl Kernel<'_> {
    #[inline]
    pub(crate) fn access_features(&self) -> AccessFeatures {
        let Self { shape, config, device } = *self;
        if config.algorithm.is_tensor() {
            return self.tensor_access_features();
        }
        let Shape { m, n, k } = shape;
        let (tile_m, tile_n) = config.tile();
        let (rows, columns) = config.grid(shape);
        let (w, v) = config.slabs(shape);
        let v = v.min(n);
        let active_warps = (rows * columns).div_ceil(device.warp) as f32;
        let roofline_us = roofline_us(shape, Workload::TUNING, device);

        let buffer_start = (STACK_ENTRY_BYTES * config.grouping).div_ceil(DOUBLE_BYTES);
        let a = Reads { is_aligned: buffer_start.is_multiple_of(2), length: m, tile: tile_m };
        let b = Reads { is_aligned: (buffer_start + m * w).is_multiple_of(2), length: n, tile: tile_n };
        let tiling = Tiling { rows, columns, tile_m, tile_n };
        let passes_of = |reads: &Reads, operand| reads.tile as f32 * tiling.passes(operand).per_element(reads.paired());
        let instructions_of = |reads: &Reads| reads.tile as f32 * (1.0 - reads.paired() / 2.0);
        let read_passes = k as f32 * (passes_of(&a, Operand::A) + passes_of(&b, Operand::B));
        let reads = k as f32 * active_warps * (instructions_of(&a) + instructions_of(&b));

        // Those of an array with rows of `length`, which moves in slabs of `slab` rows.
        let instructions = |length: u32, rows: u32, slab: u32| {
            let of_rows = |count: u32| (length * count).div_ceil(device.warp);
            (rows / slab * of_rows(slab) + of_rows(rows % slab)) as f32
        };
        let loads = instructions(m, k, w) + instructions(n, k, w);
        let multiplications = (k * tile_m * tile_n) as f32 * active_warps;
        let data_path = read_passes + PASSES_PER_LOAD * loads;

        AccessFeatures {
            aligned_pass_cost: read_passes / roofline_us,
            aligned_read_cost: reads / roofline_us,
            load_instruction_cost: loads / roofline_us,
            data_path_cost: data_path / roofline_us,
            data_path_over_arithmetic: data_path / (CYCLES_PER_MULTIPLICATION * multiplications),
            instruction_cost: (multiplications + reads + 2.0 * loads) / roofline_us,
            atomic_instructions: instructions(m, n, v),

            buffer_is_aligned: flag(a.is_aligned),
            buffer_b_is_aligned: flag(b.is_aligned),
            aligned_pairs_a: a.paired(),
            aligned_pairs_b: b.paired(),
            has_one_tile_row: flag(rows == 1),
            has_one_tile_column: flag(columns == 1),
            tile_divides_v: flag(v.is_multiple_of(tile_n)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misaligned_buffer_leaves_the_ends_of_a_tile_single() {
        let paired = |is_aligned, length, tile| Reads { is_aligned, length, tile }.paired();
        assert_eq!([paired(true, 32, 4), paired(false, 32, 4), paired(false, 32, 2)], [1.0, 0.5, 0.0]);
        assert_eq!([paired(true, 23, 4), paired(true, 32, 3)], [0.75, 0.0]);
    }
}
