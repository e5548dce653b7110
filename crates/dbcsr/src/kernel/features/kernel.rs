//! The features that follow from a kernel's shape and parameters.

use super::column::{flag, softsign};
use super::definitions::{KernelFeatures, KernelRow};
use crate::kernel::config::DOUBLE_BYTES;
use crate::kernel::occupancy::{MAX_REGISTERS, SCHEDULERS};
use crate::kernel::roofline::roofline_us;
use crate::kernel::shared_reads::{Operand, Tiling};
use crate::kernel::tensor::STEP_DEPTH;
use crate::kernel::{Algorithm, Config, Limits, Shape, Workload};

/// A register has 32 bits.
const REGISTERS_PER_DOUBLE: u32 = 2;
/// About what a thread needs for addresses and counters.
const ADDRESS_REGISTERS: u32 = 20;
/// The live registers are only a rough bound, so it takes this many more or fewer to make a clear difference.
pub(super) const LIVE_HEADROOM_SCALE: f32 = 30.0;
/// Global memory moves in sectors of 32 bytes.
pub(super) const DOUBLES_PER_SECTOR: u32 = 4;
/// A stack's entry holds the offsets of A, B and C.
const OFFSETS_PER_ENTRY: u32 = 3;
/// Shared memory serves 16 doubles in a pass, and the result is counted at that rate.
const RESULT_ELEMENTS_PER_PASS: f32 = 16.0;
/// The operands are counted at half of it.
const OPERAND_ELEMENTS_PER_PASS: f32 = 8.0;
/// What a slab of C costs a warp whatever its tile, in elements of a tile. The network only needs the rough size.
const OUTPUT_SLAB_OVERHEAD: f32 = 8.0;
/// The mean run of the tuning workload, rounded.
const TYPICAL_RUN: f32 = 16.0;

/// A configuration of one shape on one device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel<'a> {
    pub shape: Shape,
    pub config: Config,
    pub device: &'a Limits,
}

/// How a block reads shared memory in one step of the multiplication.
struct SharedReads {
    /// The fraction of the reads of A that are paired into 16 bytes.
    paired_a: f32,
    paired_b: f32,
    /// The block's passes for one element of A.
    passes_a: f32,
    passes_b: f32,
    /// The block's passes in all.
    passes: f32,
    /// A thread's instructions in all.
    instructions: f32,
}

impl SharedReads {
    #[inline]
    fn new(shape: Shape, tiling: Tiling, w: u32) -> Self {
        let Tiling { tile_m, tile_n, .. } = tiling;
        // The compiler pairs all reads if the operand's rows start at even offsets, else those of every other row.
        let aligned_rows = |length: u32| if is_even(length) { 1.0 } else { 0.5 };
        let paired_a = flag(is_even(tile_m)) * aligned_rows(shape.m);
        let paired_b = flag(is_even(tile_n) && is_even(shape.m * w)) * aligned_rows(shape.n);
        let passes_a = tiling.passes(Operand::A).per_element(paired_a);
        let passes_b = tiling.passes(Operand::B).per_element(paired_b);
        Self {
            paired_a,
            paired_b,
            passes_a,
            passes_b,
            passes: real(tile_m) * passes_a + real(tile_n) * passes_b,
            instructions: real(tile_m) * (1.0 - paired_a / 2.0) + real(tile_n) * (1.0 - paired_b / 2.0),
        }
    }
}

fn is_even(count: u32) -> bool {
    count.is_multiple_of(2)
}

pub(super) fn fills_sectors(doubles: u32) -> bool {
    doubles.is_multiple_of(DOUBLES_PER_SECTOR)
}

pub(super) fn real(count: u32) -> f32 {
    count as f32
}

impl Kernel<'_> {
    /// Its features, as a learner reads them.
    pub fn row(&self) -> KernelRow {
        if self.config.algorithm.is_tensor() { self.tensor_features() } else { self.features() }.to_row()
    }

    /// Those that no configuration changes.
    #[inline(always)]
    pub(super) fn problem_features(&self) -> KernelFeatures {
        let Shape { m, n, k } = self.shape;
        KernelFeatures {
            m: real(m),
            n: real(n),
            k: real(k),
            result_size: real(m * n),
            operand_size: real(k * (m + n)),
            arithmetic_intensity: real(m * n) / real(m + n),
            roofline_us: roofline_us(self.shape, Workload::TUNING, self.device),

            m_is_even: flag(is_even(m)),
            n_is_even: flag(is_even(n)),
            k_is_even: flag(is_even(k)),
            column_is_aligned: flag(fills_sectors(m)),
            aligned_operands: flag(fills_sectors(m * k)) + flag(fills_sectors(n * k)),
            ..KernelFeatures::NEUTRAL
        }
    }

    #[inline(always)]
    fn features(&self) -> KernelFeatures {
        let Self { shape, config, device } = *self;
        let Shape { m, n, k } = shape;
        let problem = self.problem_features();
        let KernelFeatures { result_size, operand_size, roofline_us, .. } = problem;

        let (tile_m, tile_n) = config.tile();
        let (rows, columns) = config.grid(shape);
        let tile_area = real(tile_m * tile_n);
        let threads = real(config.threads);
        let active_warps = real((rows * columns).div_ceil(device.warp));
        let active_lanes = active_warps * real(device.warp);

        let (w, v) = config.slabs(shape);
        let v = v.min(n);
        let input_slabs = real(k.div_ceil(w));
        let output_slabs = real(n.div_ceil(v));
        let loads_a = real((m * w).div_ceil(config.threads));
        let loads_b = real((n * w).div_ceil(config.threads));
        let loads = loads_a + loads_b;
        let stores_per_slab = real((m * v).div_ceil(config.threads));

        let register_cap = self.register_cap();
        let live_registers = self.live_registers();
        let accumulators = real(REGISTERS_PER_DOUBLE) * tile_area + real(ADDRESS_REGISTERS);

        let reads = SharedReads::new(shape, Tiling { rows, columns, tile_m, tile_n }, w);
        let read_passes = real(k) * reads.passes;
        let all_passes =
            read_passes + operand_size / OPERAND_ELEMENTS_PER_PASS + result_size / RESULT_ELEMENTS_PER_PASS;

        KernelFeatures {
            tile_m: real(tile_m),
            tile_n: real(tile_n),
            w: real(w),
            v: real(v),
            threads,
            grouping: real(config.grouping),
            tile_area,
            tile_rows: real(rows),
            tile_columns: real(columns),
            active_warps,
            operands_per_multiplication: real(tile_m + tile_n) / tile_area,
            lane_utilisation: real(rows * columns) / active_lanes,
            useful_work: result_size / (active_lanes * tile_area),

            shared_bytes: real(config.shared_bytes(shape)),
            slab_size: real((m + n) * w),
            loads_a,
            loads_b,
            loads,
            input_slabs,
            output_slabs,
            stores: stores_per_slab * output_slabs,
            load_utilisation: real((m + n) * w) / (loads * threads),
            store_utilisation: real(m * v) / (stores_per_slab * threads),

            register_cap: real(register_cap),
            live_registers,
            multiplications_per_slab: real(w) * tile_area,
            cap_over_accumulators: real(register_cap) / accumulators,
            reads_per_slab: real(w) * reads.instructions,

            passes_a_per_warp: reads.passes_a / active_warps,
            passes_b_per_warp: reads.passes_b / active_warps,
            passes_per_multiplication: reads.passes / (active_warps * tile_area),
            pass_cost: read_passes / roofline_us,
            shared_memory_cost: all_passes / roofline_us,
            read_cost: active_warps * real(k) * reads.instructions / roofline_us,
            arithmetic_cost: active_warps * real(k) * tile_area / roofline_us,
            barrier_cost: input_slabs * threads / roofline_us,
            load_cost: input_slabs * loads * threads / roofline_us,
            output_cost: output_slabs * (tile_area + OUTPUT_SLAB_OVERHEAD) * active_warps / roofline_us,
            atomic_cost: result_size * (1.0 / real(config.grouping) + 1.0 / TYPICAL_RUN) / roofline_us,

            is_tiny: flag(config.algorithm == Algorithm::Tiny),
            is_small: flag(config.algorithm == Algorithm::Small),
            is_medium: flag(config.algorithm == Algorithm::Medium),
            is_large_db1: flag(config.algorithm == Algorithm::LargeDb1),
            is_large_db2: flag(config.algorithm == Algorithm::LargeDb2),

            tile_rows_are_even: flag(is_even(rows)),
            tile_rows_are_power_of_two: flag(rows.is_power_of_two()),
            slab_a_is_aligned: flag(fills_sectors(m * w)),
            slab_b_is_aligned: flag(fills_sectors(n * w)),
            paired_reads_a: reads.paired_a,
            paired_reads_b: reads.paired_b,
            tile_divides_m: flag(m % tile_m == 0),
            tile_divides_n: flag(n % tile_n == 0),
            tile_is_one_row: flag(tile_m == 1),
            tile_is_one_column: flag(tile_n == 1),

            partial_slab: real(k % w) / real(w),
            w_divides_k: flag(k % w == 0),
            w_is_k: flag(w == k),
            has_one_whole_slab: flag(k / w == 1),
            has_two_whole_slabs: flag(k / w == 2),
            v_is_n: flag(v == n),

            is_one_warp: flag(config.threads == device.warp),
            every_thread_has_a_tile: flag(config.threads == rows * columns),
            fills_schedulers_evenly: flag((config.threads / device.warp).is_multiple_of(SCHEDULERS)),
            active_threads: active_lanes / threads,
            registers_are_uncapped: flag(register_cap == MAX_REGISTERS),
            live_register_headroom: softsign((real(register_cap) - live_registers) / LIVE_HEADROOM_SCALE),
            is_ungrouped: flag(config.grouping == 1),
            entries_take_several_loads: flag(OFFSETS_PER_ENTRY * config.grouping > config.threads),
            ..problem
        }
    }

    /// The registers that a thread needs at least: for its sums, its operands, what it prefetches, and addresses.
    pub fn live_registers(&self) -> f32 {
        let Self { shape, config, .. } = *self;
        if config.algorithm.is_tensor() {
            return real(self.layout().live_registers());
        }
        let (tile_m, tile_n) = config.tile();
        let (w, _) = config.slabs(shape);
        let loads = (shape.m * w).div_ceil(config.threads) + (shape.n * w).div_ceil(config.threads);
        let prefetched = if config.algorithm >= Algorithm::Medium { loads } else { 0 };
        let doubles = tile_m * tile_n + tile_m + tile_n + prefetched;
        real(REGISTERS_PER_DOUBLE * doubles + ADDRESS_REGISTERS)
    }

    /// The bytes of A and B that a block is loading at any time.
    pub(super) fn bytes_in_flight(&self) -> u32 {
        let Self { shape, config, .. } = *self;
        let depths = if config.algorithm.is_tensor() {
            self.layout().teams() * self.layout().steps_in_flight() * STEP_DEPTH
        } else {
            config.slabs(shape).0
        };
        DOUBLE_BYTES * (shape.m + shape.n) * depths
    }

    /// How far a group's end moves to meet that of a run, at most. Only the tensor-core kernels move it.
    pub(super) fn group_slack(&self, mean_run: f32) -> f32 {
        if self.config.algorithm.is_tensor() { real(self.config.v - 1).min(mean_run) } else { 0.0 }
    }

    /// The fraction of the groups' ends that stay where they are.
    pub(super) fn unmoved_ends(&self, mean_run: f32) -> f32 {
        1.0 - self.group_slack(mean_run) / mean_run
    }

    /// The most registers that `minblocks` allows.
    pub fn register_cap(&self) -> u32 {
        self.device.register_cap(self.config.threads, self.config.minblocks)
    }

    /// Resident blocks on a multiprocessor if a thread takes this many registers.
    pub fn resident_blocks(&self, registers: u32) -> u32 {
        self.device.resident_blocks(self.config.threads, registers, self.config.shared_bytes(self.shape))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Device;

    #[test]
    fn features_have_the_values_worked_out_by_hand() {
        let config = "largeDB2 tile_m=3 tile_n=2 w=5 v=4 threads=64 grouping=22 minblocks=1".parse().unwrap();
        let device = &Device::named("H100").unwrap().limits;
        let features = Kernel { shape: Shape { m: 20, n: 10, k: 12 }, config, device }.features();
        // 7 x 5 tiles take two warps, whose 64 * 6 sums hold the 200 elements of C.
        assert_eq!([features.tile_rows, features.tile_columns, features.active_warps], [7.0, 5.0, 2.0]);
        assert_eq!([features.lane_utilisation, features.useful_work], [35.0 / 64.0, 200.0 / 384.0]);
        // k is 5 + 5 + 2, and 64 threads load the 100 + 50 elements of a slab in 2 + 1 turns.
        assert_eq!([features.input_slabs, features.partial_slab, features.loads], [3.0, 0.4, 3.0]);
        // 6 sums, 5 operands and 3 prefetched doubles, and 20 registers for addresses.
        assert_eq!(features.live_registers, 48.0);
        assert_eq!([features.paired_reads_a, features.paired_reads_b], [0.0, 1.0]);
        assert_eq!(features.entries_take_several_loads, 1.0);
    }
}
