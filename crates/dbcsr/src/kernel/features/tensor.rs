//! A tensor-core kernel's features. They take the columns of the nearest features of DBCSR's algorithms, so that one
//! network learns both and can choose between them. Columns without a counterpart stay neutral.
//!
//! A *tile* is 8 x 8 here, a *step* four depths, and the *passes* are those of the first-level cache or shared memory.

use super::column::{flag, softsign};
use super::definitions::{AccessFeatures, KernelFeatures};
use super::kernel::{DOUBLES_PER_SECTOR, Kernel, LIVE_HEADROOM_SCALE, fills_sectors, real};
use crate::kernel::Algorithm;
use crate::kernel::occupancy::{MAX_REGISTERS, SCHEDULERS};
use crate::kernel::tensor::{Layout, STEP_DEPTH, TILE_SIDE};

/// Of the first-level cache and of shared memory, each one double wide.
const BANKS: u32 = 16;
/// Below this register cap, the compiler refuses the instruction that multiplies two tiles.
const LEAST_REGISTERS_FOR_PAIRS: u32 = 64;
/// An instruction takes a tensor core 16 cycles, and a multiprocessor has four.
const CYCLES_PER_INSTRUCTION: f32 = 4.0;
/// The shortest odd side whose rows the kernels interleave.
const LEAST_INTERLEAVED: u32 = 13;

/// The rows of A, or the columns of B, as a team loads them.
#[derive(Clone, Copy)]
struct Side {
    length: u32,
    /// Of one warp.
    tiles: u32,
    warps: u32,
    may_interleave: bool,
    is_in_slabs: bool,
}

impl Side {
    fn is_swapped(self) -> bool {
        self.length.is_multiple_of(TILE_SIDE) && self.tiles > 1 && !self.is_in_slabs
    }

    fn is_interleaved(self) -> bool {
        self.may_interleave && self.length % 2 == 1 && self.length >= LEAST_INTERLEAVED && self.tiles > 1
    }

    /// The fraction of the tiles whose rows are reordered against bank conflicts.
    fn reordered(self) -> f32 {
        flag(self.is_swapped() || self.is_interleaved()) * real(self.tiles / 2 * 2) / real(self.tiles)
    }

    /// The passes of half a warp in the plain order: the most of its four depths that meet in one bank.
    fn plain_conflicts(self) -> u32 {
        if self.is_in_slabs || self.length <= STEP_DEPTH {
            return 1;
        }
        let mut in_bank = [0; BANKS as usize];
        for lane in 0..BANKS {
            in_bank[((lane % 4 * self.length + lane / 4) % BANKS) as usize] += 1;
        }
        in_bank.into_iter().max().unwrap_or(1)
    }

    /// The passes that bring all its rows to one warp each, for one step.
    fn passes(self) -> f32 {
        let half_warps = real(self.length.div_ceil(4));
        let reordered_conflicts = if self.length.is_multiple_of(BANKS) { 2.0 } else { 1.0 };
        let reordered = self.reordered();
        half_warps * (reordered * reordered_conflicts + (1.0 - reordered) * real(self.plain_conflicts()))
    }

    fn fill(self) -> f32 {
        real(self.length) / real(self.warps * self.tiles * TILE_SIDE)
    }
}

/// What a team does for one product.
struct Work {
    rows: Side,
    columns: Side,
    passes: f32,
    loads: f32,
    multiplications: f32,
    /// The sectors that adding its sums to C touches.
    flushed_sectors: f32,
}

impl Kernel<'_> {
    pub(super) fn layout(&self) -> Layout {
        Layout { shape: self.shape, config: self.config }
    }

    fn pairs_tiles(&self) -> bool {
        self.device.capability >= 90 && self.register_cap() >= LEAST_REGISTERS_FOR_PAIRS
    }

    fn has_strips(&self) -> bool {
        self.config.algorithm == Algorithm::MmaStrips
    }

    fn work(&self) -> Work {
        let Self { shape, config, .. } = *self;
        let layout = self.layout();
        let (down, across) = layout.team();
        let is_in_slabs = layout.has_slabs();
        let side = |length, tiles, warps, may_interleave| Side { length, tiles, warps, may_interleave, is_in_slabs };
        let rows = side(shape.m, config.tile_m, down, self.has_strips());
        let columns = side(shape.n, config.tile_n, across, !is_in_slabs);

        let steps = real(layout.steps());
        let tiles = config.tile_m * config.tile_n;
        let instructions = if self.pairs_tiles() { tiles.div_ceil(2) } else { tiles };
        // A stretch of adjacent elements that starts anywhere touches most of one more sector.
        let stretch = if self.has_strips() { (TILE_SIDE * config.tile_m).min(32) } else { TILE_SIDE.min(shape.m) };
        let spilt = if fills_sectors(shape.m) { 0.0 } else { real(DOUBLES_PER_SECTOR - 1) / real(stretch) };
        Work {
            rows,
            columns,
            passes: steps * (real(across) * rows.passes() + real(down) * columns.passes()),
            loads: steps * real(down * across * (config.tile_m + config.tile_n)),
            multiplications: steps * real(down * across * instructions),
            flushed_sectors: real(shape.m * shape.n) / real(DOUBLES_PER_SECTOR) * (1.0 + spilt),
        }
    }

    pub(super) fn tensor_features(&self) -> KernelFeatures {
        let Self { shape, config, device } = *self;
        let problem = self.problem_features();
        let roofline_us = problem.roofline_us;
        let layout = self.layout();
        let work = self.work();
        let Work { rows, columns, .. } = work;

        let steps = layout.steps();
        let steps_ahead = config.w / STEP_DEPTH;
        let in_flight = real(layout.steps_in_flight());
        let slabs = real(steps.div_ceil(steps_ahead));
        let fragments = real(config.tile_m + config.tile_n);
        let sums = real(2 * config.tile_m * config.tile_n);
        let team_warps = real(rows.warps * columns.warps);
        let depth_fill = real(shape.k) / real(STEP_DEPTH * steps);
        let register_cap = real(self.register_cap());
        let live_registers = self.live_registers();

        KernelFeatures {
            tile_m: real(config.tile_m),
            tile_n: real(config.tile_n),
            w: real(config.w),
            v: real(config.v),
            threads: real(config.threads),
            grouping: real(layout.group()),
            tile_area: sums,
            tile_rows: real(rows.warps),
            tile_columns: real(columns.warps),
            active_warps: team_warps,
            operands_per_multiplication: fragments / (real(STEP_DEPTH) * sums),
            lane_utilisation: rows.fill() * columns.fill(),
            useful_work: rows.fill() * columns.fill() * depth_fill,

            shared_bytes: real(layout.shared_bytes().max(1)),
            slab_size: real(shape.m + shape.n) * real(STEP_DEPTH) * in_flight,
            loads_a: real(config.tile_m) * in_flight,
            loads_b: real(config.tile_n) * in_flight,
            loads: fragments * in_flight,
            // How often a product waits for memory.
            input_slabs: real(steps) / in_flight,
            output_slabs: real(layout.teams()),
            stores: real(config.grouping),
            load_utilisation: rows.fill(),
            store_utilisation: columns.fill(),

            register_cap,
            live_registers,
            multiplications_per_slab: work.multiplications / team_warps,
            cap_over_accumulators: register_cap / live_registers,
            reads_per_slab: fragments * real(steps),

            passes_a_per_warp: rows.passes() / real(rows.warps * rows.tiles),
            passes_b_per_warp: columns.passes() / real(columns.warps * columns.tiles),
            passes_per_multiplication: work.passes / (CYCLES_PER_INSTRUCTION * work.multiplications),
            pass_cost: work.passes / roofline_us,
            shared_memory_cost: (work.passes + problem.operand_size / real(BANKS)) / roofline_us,
            read_cost: work.loads / roofline_us,
            arithmetic_cost: CYCLES_PER_INSTRUCTION * work.multiplications / roofline_us,
            barrier_cost: if layout.has_slabs() { slabs * real(config.threads) / roofline_us } else { 1.0 },
            load_cost: problem.operand_size / roofline_us,
            output_cost: work.flushed_sectors / roofline_us,
            atomic_cost: work.flushed_sectors / real(layout.group()) / roofline_us,

            tile_rows_are_even: flag(config.tile_m.is_multiple_of(2)),
            tile_rows_are_power_of_two: flag(self.pairs_tiles()),
            slab_a_is_aligned: flag(rows.is_swapped()),
            slab_b_is_aligned: flag(columns.is_swapped()),
            paired_reads_a: rows.reordered(),
            paired_reads_b: columns.reordered(),
            tile_divides_m: flag(rows.fill() == 1.0),
            tile_divides_n: flag(columns.fill() == 1.0),
            tile_is_one_row: flag(config.tile_m == 1),
            tile_is_one_column: flag(config.tile_n == 1),

            partial_slab: real(steps % steps_ahead.min(steps)) / real(steps_ahead),
            w_divides_k: flag(steps.is_multiple_of(steps_ahead.min(steps))),
            w_is_k: flag(steps_ahead >= steps),
            has_one_whole_slab: flag(layout.has_slabs()),
            has_two_whole_slabs: flag(layout.products_ahead() > 1),
            v_is_n: flag(self.has_strips()),

            is_one_warp: flag(team_warps == 1.0),
            every_thread_has_a_tile: flag(layout.teams() == 1),
            fills_schedulers_evenly: flag((config.threads / device.warp).is_multiple_of(SCHEDULERS)),
            registers_are_uncapped: flag(self.register_cap() == MAX_REGISTERS),
            live_register_headroom: softsign((register_cap - live_registers) / LIVE_HEADROOM_SCALE),
            is_ungrouped: flag(config.v == 1),
            // Whether a group can outgrow the entries that a warp holds.
            entries_take_several_loads: flag(layout.group() + config.v - 1 > device.warp && !layout.has_slabs()),
            ..problem
        }
    }

    pub(super) fn tensor_access_features(&self) -> AccessFeatures {
        let KernelFeatures { roofline_us, operand_size, .. } = self.problem_features();
        let work = self.work();
        let data_path = work.passes + operand_size / real(BANKS);
        AccessFeatures {
            aligned_pass_cost: work.passes / roofline_us,
            aligned_read_cost: work.loads / roofline_us,
            load_instruction_cost: work.loads / roofline_us,
            data_path_cost: data_path / roofline_us,
            data_path_over_arithmetic: data_path / (CYCLES_PER_INSTRUCTION * work.multiplications),
            instruction_cost: (work.multiplications + work.loads) / roofline_us,
            atomic_instructions: work.flushed_sectors / real(TILE_SIDE),

            has_one_tile_row: flag(work.rows.warps == 1),
            has_one_tile_column: flag(work.columns.warps == 1),
            ..AccessFeatures::NEUTRAL
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Device, Shape};

    #[test]
    fn reordering_the_rows_saves_the_passes_of_bank_conflicts() {
        let passes = |length, tiles, may_interleave| {
            Side { length, tiles, warps: 1, may_interleave, is_in_slabs: false }.passes()
        };
        // Depths 23 apart start in the banks 0, 7, 14 and 5, so two meet in bank 0, 1, 7 or 8.
        assert_eq!([passes(23, 3, false), passes(23, 3, true).round()], [12.0, 8.0]);
        assert_eq!([passes(20, 3, false), passes(16, 1, false), passes(16, 2, false)], [5.0, 16.0, 8.0]);
    }

    #[test]
    fn a_register_cap_below_64_takes_an_instruction_for_each_tile() {
        let device = &Device::named("H100").unwrap().limits;
        let multiplications = |minblocks| {
            let config = format!("mmaDirect tile_m=1 tile_n=3 w=4 v=1 threads=128 grouping=16 minblocks={minblocks}");
            Kernel { shape: Shape { m: 5, n: 24, k: 9 }, config: config.parse().unwrap(), device }
                .work()
                .multiplications
        };
        assert_eq!([8, 9].map(multiplications), [6.0, 9.0]);
    }
}
