//! What a learner is told about a kernel, in three steps: what follows from its parameters, what
//! follows once its registers are estimated, and what follows for one workload.
//!
//! Costs are relative to the roofline time, so that one rule holds for all sizes. Stored models
//! depend on these columns: a change here needs a new model format.

use std::ops::Range;

use crate::kernel::roofline::roofline_us;
use crate::kernel::shared_reads::passes;
use crate::kernel::{Algorithm, Config, Limits, Shape, Workload};

/// The number of [`Kernel::features`].
pub const KERNEL: usize = 80;
/// The number of [`Occupancy::features`].
pub const OCCUPANCY: usize = 16;
/// The number of [`Occupancy::workload_features`].
pub const WORKLOAD: usize = 12;

/// The columns of all three steps, joined in that order, by what they describe. Those that follow
/// from the shape or the workload alone are in no group.
pub const GROUPS: [(&str, &[Range<usize>]); 8] = [
    ("algorithm", &[46..49, 49..51]),
    ("tile and threads", &[7..9, 11..12, 13..18, 64..66, 72..73, 74..75]),
    ("idle lanes and padding", &[18..20, 41..42, 62..64, 73..74, 75..76]),
    ("slabs and loads", &[9..11, 21..30, 42..45, 58..60, 66..72]),
    ("reads of shared memory", &[34..41, 54..56, 60..62]),
    ("registers and spills", &[30..34, 76..78, 80..81, 87..88, 89..91]),
    ("occupancy", &[20..21, 81..86, 88..89]),
    ("grouping, waves and atomic adds", &[12..13, 45..46, 78..80, 86..87, 91..96, 99..102, 103..108]),
];

/// A and B each hold this many blocks while a kernel is timed.
pub const OPERAND_BLOCKS: u32 = 10_000;

/// A base-2 logarithm within 0.002, which vectorises and is the same on every platform.
fn log2(x: f32) -> f32 {
    let exponent = (x.to_bits() >> 23) as i32 - 127;
    let t = f32::from_bits(x.to_bits() & 0x007F_FFFF | 0x3F80_0000) - 1.0;
    exponent as f32 + t * (1.422_87 + t * (-0.582_08 + t * 0.159_21))
}

/// Joins positive quantities, as logarithms, with plain ones.
fn columns<const LOGS: usize, const PLAIN: usize, const ALL: usize>(
    logs: [f32; LOGS],
    plain: [f32; PLAIN],
) -> [f32; ALL] {
    const { assert!(LOGS + PLAIN == ALL) };
    let mut all = [0.0; ALL];
    all[..LOGS].copy_from_slice(&logs.map(log2));
    all[LOGS..].copy_from_slice(&plain);
    all
}

fn flag(condition: bool) -> f32 {
    f32::from(u8::from(condition))
}

/// Squeezes any number into -1..1.
fn squash(x: f32) -> f32 {
    x / (1.0 + x.abs())
}

/// A configuration of one shape on one device.
#[derive(Clone, Copy, Debug)]
pub struct Kernel<'a> {
    /// The problem.
    pub shape: Shape,
    /// The parameters.
    pub config: Config,
    /// The GPU.
    pub device: &'a Limits,
}

impl<'a> Kernel<'a> {
    /// What follows from the parameters alone.
    pub fn features(&self) -> [f32; KERNEL] {
        let Self { shape, config: c, device } = *self;
        let Shape { m, n, k } = shape;
        let ((tile_m, tile_n), (rows, cols), (w, v)) = (c.tile(), c.grid(shape), c.slabs(shape));
        let v = v.min(n);
        let real = |value: u32| value as f32;
        let warps = real((rows * cols).div_ceil(device.warp));
        let (threads, lanes) = (real(c.threads), warps * real(device.warp));
        let (tile, area, depth) = (real(tile_m * tile_n), real(m * n), real(k));
        let (slabs, out_slabs) = (real(k.div_ceil(w)), real(n.div_ceil(v)));
        let (loads_a, loads_b) = (real((m * w).div_ceil(c.threads)), real((n * w).div_ceil(c.threads)));
        let (loads, stores) = (loads_a + loads_b, real((m * v).div_ceil(c.threads)));
        let cap = real(device.register_cap(c.threads, c.minblocks));
        let live = self.live_registers();
        let roof = roofline_us(shape, Workload::TUNING, device);

        // The share of reads that the compiler can pair into 16 bytes: all if rows of the operand
        // start at even offsets, else those of every other row.
        let even = |value: u32| value.is_multiple_of(2);
        let paired_a = flag(even(tile_m)) * if even(m) { 1.0 } else { 0.5 };
        let paired_b = flag(even(tile_n) && even(m * w)) * if even(n) { 1.0 } else { 0.5 };
        let [a, b] = passes(rows, cols, tile_m, tile_n);
        let passes_a = (1.0 - paired_a) * a.narrow + paired_a * a.wide / 2.0;
        let passes_b = (1.0 - paired_b) * b.narrow + paired_b * b.wide / 2.0;
        let passes = real(tile_m) * passes_a + real(tile_n) * passes_b;
        let reads = real(tile_m) * (1.0 - paired_a / 2.0) + real(tile_n) * (1.0 - paired_b / 2.0);
        let operands = real(k * (m + n));

        #[rustfmt::skip]
        let logs = [
            // The problem.
            real(m), real(n), depth, area, operands, area / real(m + n), roof,
            // The parameters, and how well they cover the matrix.
            real(tile_m), real(tile_n), real(w), real(v), threads, real(c.grouping), tile, real(rows), real(cols),
            warps, real(tile_m + tile_n) / tile, real(rows * cols) / lanes, area / (lanes * tile),
            // Moving the operands and the result.
            real(c.shared_bytes(shape)), real((m + n) * w), loads_a, loads_b, loads, slabs, out_slabs,
            stores * out_slabs, real((m + n) * w) / (loads * threads), real(m * v) / (stores * threads),
            // Registers.
            cap, live, real(w) * tile, cap / (2.0 * tile + 20.0), real(w) * reads,
            // Work of each kind.
            passes_a / warps, passes_b / warps, passes / (warps * tile), depth * passes / roof,
            (depth * passes + operands / 8.0 + area / 16.0) / roof, warps * depth * reads / roof,
            warps * depth * tile / roof, slabs * threads / roof, slabs * loads * threads / roof,
            out_slabs * (tile + 8.0) * warps / roof, area * (1.0 / real(c.grouping) + 1.0 / 16.0) / roof,
        ];
        let is = |algorithm| flag(c.algorithm == algorithm);
        #[rustfmt::skip]
        let plain = [
            is(Algorithm::Tiny), is(Algorithm::Small), is(Algorithm::Medium), is(Algorithm::LargeDb1), is(Algorithm::LargeDb2),
            flag(even(m)), flag(even(n)), flag(even(k)), flag(even(rows)), flag(rows.is_power_of_two()),
            flag(m % 4 == 0), flag(m * k % 4 == 0) + flag(n * k % 4 == 0), flag(m * w % 4 == 0), flag(n * w % 4 == 0),
            paired_a, paired_b, flag(m % tile_m == 0), flag(n % tile_n == 0), flag(tile_m == 1), flag(tile_n == 1),
            real(k % w) / real(w), flag(k % w == 0), flag(k == w), flag(k / w == 1), flag(k / w == 2), flag(v == n),
            flag(c.threads == device.warp), flag(c.threads == rows * cols), flag(c.threads / device.warp % 4 == 0),
            lanes / threads, flag(cap == 255.0), squash((cap - live) / 30.0), flag(c.grouping == 1),
            flag(3 * c.grouping > c.threads),
        ];
        columns(logs, plain)
    }

    /// The registers that a thread needs at least: its sums, its operands, what it fetches early,
    /// and some twenty for addresses.
    pub fn live_registers(&self) -> f32 {
        let Self { shape, config: c, .. } = *self;
        let ((tile_m, tile_n), (w, _)) = (c.tile(), c.slabs(shape));
        let loads = (shape.m * w).div_ceil(c.threads) + (shape.n * w).div_ceil(c.threads);
        let early = if c.algorithm >= Algorithm::Medium { loads } else { 0 };
        (2 * (tile_m * tile_n + early + tile_m + tile_n) + 20) as f32
    }

    /// The most registers that `minblocks` allows.
    pub fn register_cap(&self) -> u32 {
        self.device.register_cap(self.config.threads, self.config.minblocks)
    }

    /// Resident blocks on a multiprocessor if a thread takes this many registers.
    pub fn resident_blocks(&self, registers: u32) -> u32 {
        self.device.resident_blocks(self.config.threads, registers, self.config.shared_bytes(self.shape))
    }

    /// The kernel with estimates of its registers, its spills and its resident blocks. The last
    /// need not be whole: near a threshold of registers it lies between the two outcomes.
    pub fn occupy(self, registers: f32, spill: f32, likely_blocks: f32) -> Occupancy<'a> {
        let registers = registers.clamp(16.0, self.register_cap().max(16) as f32);
        let used =
            Occupancy { kernel: self, registers, spill, blocks: 0.0, likely_blocks: likely_blocks.clamp(1.0, 256.0) };
        Occupancy { blocks: self.resident_blocks(used.registers()) as f32, ..used }
    }
}

/// A kernel whose use of the multiprocessor is estimated.
#[derive(Clone, Copy, Debug)]
pub struct Occupancy<'a> {
    kernel: Kernel<'a>,
    registers: f32,
    spill: f32,
    blocks: f32,
    likely_blocks: f32,
}

impl Occupancy<'_> {
    /// The estimated registers of a thread.
    pub fn registers(&self) -> u32 {
        // An estimate just above a multiple of 8 is most often that multiple, which compilers aim for.
        (self.registers - 0.5) as u32
    }

    /// Whether the register cap is so far above the need that a higher one would change nothing.
    pub fn cap_is_slack(&self) -> bool {
        1.1 * self.registers < self.kernel.register_cap() as f32
    }

    /// How often the grid fills the GPU, and that rounded up.
    fn waves(&self, workload: Workload) -> (f32, f32) {
        let grid = workload.stack_size.div_ceil(self.kernel.config.grouping);
        let places = self.kernel.device.multiprocessors * self.blocks as u32;
        (grid as f32 / places as f32, grid.div_ceil(places) as f32)
    }

    /// What follows from the registers.
    pub fn features(&self) -> [f32; OCCUPANCY] {
        let Self { kernel, registers, spill, blocks, likely_blocks } = *self;
        let Kernel { shape, config, device } = kernel;
        let in_flight = blocks * (8 * (shape.m + shape.n) * config.slabs(shape).0) as f32;
        let shared = blocks * (config.shared_bytes(shape) + 1024) as f32;
        // Loads in flight pass through what shared memory leaves of the first-level cache.
        let cache = (device.shared_bytes as f32 - shared).max(0.0) + 28_672.0;
        let [tuning, long, short] = Workload::STANDARD.map(|workload| self.waves(workload));
        let resident = blocks * config.threads as f32;
        columns(
            [registers, blocks, likely_blocks / blocks, resident, in_flight, in_flight / cache, tuning.0],
            [
                spill.max(0.0),
                shared / device.shared_bytes as f32,
                squash((kernel.register_cap() as f32 - registers) / 8.0),
                (512.0 / registers) - (512.0 / registers) as u32 as f32,
                tuning.0 / tuning.1,
                long.0 / long.1,
                short.0 / short.1,
                flag(tuning.1 == 1.0),
                flag(tuning.1 == 2.0),
            ],
        )
    }

    /// What follows for one workload.
    pub fn workload_features(&self, workload: Workload) -> [f32; WORKLOAD] {
        let Kernel { shape, config, device } = self.kernel;
        let (waves, whole_waves) = self.waves(workload);
        let (size, grouping) = (workload.stack_size as f32, config.grouping as f32);
        let roof = roofline_us(shape, workload, device);
        let flushes = 1.0 / workload.mean_run() + (1.0 - 1.0 / workload.mean_run()) / grouping;
        let area = (shape.m * shape.n) as f32;
        let footprint = size.min(OPERAND_BLOCKS as f32) * (shape.k * (shape.m + shape.n)) as f32
            + size / workload.mean_run() * area;
        // The busiest multiprocessor's share of the blocks, over the mean share.
        let grid = workload.stack_size.div_ceil(config.grouping);
        let imbalance = grid.next_multiple_of(device.multiprocessors) as f32 / grid as f32;
        let in_series = grouping * whole_waves / roof;
        columns(
            [
                size,
                workload.mean_run(),
                roof,
                waves,
                flushes,
                flushes * area * size / roof,
                footprint,
                in_series,
                imbalance,
            ],
            [waves / whole_waves, flag(whole_waves == 1.0), squash((waves - 1.0) * 4.0)],
        )
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::kernel::{Device, Space};

    #[test]
    fn the_quick_logarithm_is_close() {
        for x in (1..2000).map(|i| i as f32 * 0.037) {
            assert!((log2(x) - x.log2()).abs() < 0.002, "{x}");
        }
    }

    #[test]
    fn a_column_is_in_one_group_exactly_if_the_configuration_changes_it() {
        let (device, mut random) = (&Device::named("H100").unwrap().limits, crate::kernel::random(2, 0));
        let space = Space { shape: Shape { m: 26, n: 22, k: 23 }, device };
        let row = |_| {
            let kernel = Kernel { shape: space.shape, config: space.sample(&mut random), device };
            let used = kernel.occupy(kernel.live_registers(), random.random(), 3.0);
            [&kernel.features()[..], &used.features(), &used.workload_features(Workload::SHORT)].concat()
        };
        let rows = Vec::from_iter((0..500).map(row));
        for column in 0..KERNEL + OCCUPANCY + WORKLOAD {
            let groups = GROUPS.iter().flat_map(|(_, ranges)| *ranges).filter(|range| range.contains(&column));
            assert_eq!(groups.count(), usize::from(rows.iter().any(|row| row[column] != rows[0][column])), "{column}");
        }
    }

    #[test]
    fn features_are_finite_for_extreme_shapes_and_estimates() {
        let mut random = crate::kernel::random(3, 0);
        for (name, side) in [("H100", 1), ("H100", 80), ("Mi50", 80), ("K20X", 2)] {
            let device = &Device::named(name).unwrap().limits;
            let space = Space { shape: Shape { m: side, n: side, k: side }, device };
            for registers in (0..200).map(|i| i as f32 * 2.0) {
                let kernel = Kernel { shape: space.shape, config: space.sample(&mut random), device };
                let occupancy = kernel.occupy(registers, 0.0, 0.0);
                let single = occupancy.workload_features(Workload::new(1, 1, 1).unwrap());
                let mut all = kernel.features().into_iter().chain(occupancy.features()).chain(single);
                assert!(all.all(|x| x.abs() < 64.0), "{}", kernel.config);
            }
        }
    }
}
