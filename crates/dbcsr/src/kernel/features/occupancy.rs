//! The features that follow from a kernel's estimated registers: its occupancy, and its waves on a workload.

use super::column::{concatenate, flag, softsign};
use super::definitions::{OccupancyFeatures, WorkloadFeatures, WorkloadRow};
use super::kernel::Kernel;
use super::stacks::Stacks;
use crate::kernel::{Shape, Workload};

/// A lower estimate of a thread's registers is not believed.
const LEAST_REGISTERS: u32 = 16;
/// The most resident blocks that a device's limits may allow.
const MAX_RESIDENT_BLOCKS: f32 = 256.0;
/// A cap this many times the estimated registers does not bind, even if the estimate is a little low.
const SLACK_CAP: f32 = 1.1;
/// Registers are handed out in multiples of this, so it is the headroom that makes a difference.
const REGISTER_GRANULARITY: f32 = 8.0;
/// The registers of one scheduler for each lane: 65,536 over 4 schedulers and 32 lanes.
const REGISTERS_PER_LANE: f32 = 512.0;
/// The shared memory that the driver keeps for each block, from sm_80 on.
const RESERVED_SHARED_BYTES: u32 = 1024;
/// What an H100 has of first-level cache when shared memory takes all it can: 256 KiB less 228 KiB.
const LEAST_CACHE_BYTES: f32 = 28_672.0;
/// A grid just over one wave takes much longer than one just under, so a quarter of a wave counts as a clear overflow.
const OVERFLOW_STEEPNESS: f32 = 4.0;

/// What a kernel is expected to take of a multiprocessor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ResourceEstimate {
    /// Of a thread.
    pub registers: f32,
    /// Grows with the logarithm of the spilled bytes, from 0 for none.
    pub spill: f32,
    /// It need not be whole: near a threshold of registers it lies between the two outcomes.
    pub resident_blocks: f32,
}

/// How often a grid fills the GPU.
#[derive(Clone, Copy)]
struct Waves {
    exact: f32,
    /// Rounded up.
    whole: f32,
}

impl Waves {
    fn fill(self) -> f32 {
        self.exact / self.whole
    }
}

/// A kernel with an estimate of its resources.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EstimatedKernel<'a> {
    pub kernel: Kernel<'a>,
    estimate: ResourceEstimate,
    /// As they follow from the estimated registers.
    resident_blocks: u32,
}

/// An estimate just above a multiple of 8 is most often that multiple, which compilers aim for.
fn whole_registers(estimate: f32) -> u32 {
    (estimate - 0.5) as u32
}

impl<'a> EstimatedKernel<'a> {
    /// The estimate is first brought within what is possible.
    pub fn new(kernel: Kernel<'a>, estimate: ResourceEstimate) -> Self {
        let most_registers = kernel.register_cap().max(LEAST_REGISTERS);
        let estimate = ResourceEstimate {
            registers: estimate.registers.clamp(LEAST_REGISTERS as f32, most_registers as f32),
            spill: estimate.spill.max(0.0),
            resident_blocks: estimate.resident_blocks.clamp(1.0, MAX_RESIDENT_BLOCKS),
        };
        Self { kernel, estimate, resident_blocks: kernel.resident_blocks(whole_registers(estimate.registers)) }
    }

    /// The estimated registers of a thread.
    pub fn registers(&self) -> u32 {
        whole_registers(self.estimate.registers)
    }

    /// Whether the register cap is so far above the need that a higher one would change nothing.
    pub fn cap_is_slack(&self) -> bool {
        SLACK_CAP * self.estimate.registers < self.kernel.register_cap() as f32
    }

    /// The thread blocks of a launch.
    fn grid(&self, workload: Workload) -> u32 {
        workload.stack_size.div_ceil(self.kernel.config.grouping)
    }

    fn waves(&self, workload: Workload) -> Waves {
        let grid = self.grid(workload);
        let blocks_per_wave = self.kernel.device.multiprocessors * self.resident_blocks;
        Waves { exact: grid as f32 / blocks_per_wave as f32, whole: grid.div_ceil(blocks_per_wave) as f32 }
    }

    #[inline]
    pub fn occupancy_features(&self) -> OccupancyFeatures {
        let Kernel { shape, config, device } = self.kernel;
        let registers = self.estimate.registers;
        let blocks = self.resident_blocks as f32;
        let bytes_in_flight = blocks * self.kernel.bytes_in_flight() as f32;
        let shared_bytes = blocks * (config.shared_bytes(shape) + RESERVED_SHARED_BYTES) as f32;
        // Loads in flight pass through what shared memory leaves of the first-level cache.
        let cache_bytes = (device.shared_bytes as f32 - shared_bytes).max(0.0) + LEAST_CACHE_BYTES;
        let warps_per_scheduler = REGISTERS_PER_LANE / registers;
        // Unlike `trunc`, the cast needs no call into the maths library.
        let whole_warps = warps_per_scheduler as u32 as f32;
        let tuning = self.waves(Workload::TUNING);
        OccupancyFeatures {
            registers,
            resident_blocks: blocks,
            expected_over_resident_blocks: self.estimate.resident_blocks / blocks,
            resident_threads: blocks * config.threads as f32,
            bytes_in_flight,
            cache_pressure: bytes_in_flight / cache_bytes,
            tuning_waves: tuning.exact,

            spill: self.estimate.spill,
            shared_memory_used: shared_bytes / device.shared_bytes as f32,
            register_headroom: softsign((self.kernel.register_cap() as f32 - registers) / REGISTER_GRANULARITY),
            partial_warp: warps_per_scheduler - whole_warps,
            tuning_wave_fill: tuning.fill(),
            long_wave_fill: self.waves(Workload::LONG).fill(),
            short_wave_fill: self.waves(Workload::SHORT).fill(),
            tuning_takes_one_wave: flag(tuning.whole == 1.0),
            tuning_takes_two_waves: flag(tuning.whole == 2.0),
        }
    }

    /// `stacks` are of this kernel's shape and device.
    #[inline]
    pub fn workload_row(&self, stacks: &Stacks) -> WorkloadRow {
        let of_streams = stacks.stream_features(&self.kernel, self.waves(stacks.workload).exact);
        concatenate(&self.workload_features(stacks).to_row(), &of_streams.to_row())
    }

    #[inline]
    fn workload_features(&self, stacks: &Stacks) -> WorkloadFeatures {
        let Kernel { shape, config, device } = self.kernel;
        let Stacks { workload, roofline_us, mean_run, operand_blocks, .. } = *stacks;
        let Shape { m, n, k } = shape;
        let stack_size = workload.stack_size as f32;
        let group = config.group(shape) as f32;
        let grid = self.grid(workload);
        let waves = self.waves(workload);
        // An entry ends a run, or else it may end a group.
        let flushes_per_entry = 1.0 / mean_run + (1.0 - 1.0 / mean_run) * self.kernel.unmoved_ends(mean_run) / group;
        let result_size = (m * n) as f32;
        let operand_footprint = operand_blocks * (k * (m + n)) as f32;
        let result_footprint = stack_size / mean_run * result_size;
        WorkloadFeatures {
            stack_size,
            mean_run,
            roofline_us,
            waves: waves.exact,
            flushes_per_entry,
            atomic_cost: flushes_per_entry * result_size * stack_size / roofline_us,
            footprint: operand_footprint + result_footprint,
            serial_cost: (group * waves.whole + self.kernel.group_slack(mean_run)) / roofline_us,
            imbalance: grid.next_multiple_of(device.multiprocessors) as f32 / grid as f32,

            wave_fill: waves.fill(),
            takes_one_wave: flag(waves.whole == 1.0),
            first_wave_overflow: softsign((waves.exact - 1.0) * OVERFLOW_STEEPNESS),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::kernel::features::{AccessFeatures, Column, Group, KernelFeatures, StreamFeatures};
    use crate::kernel::{Device, Scope, Space, random};

    fn all_columns() -> Vec<Column> {
        [
            KernelFeatures::COLUMNS,
            OccupancyFeatures::COLUMNS,
            AccessFeatures::COLUMNS,
            WorkloadFeatures::COLUMNS,
            StreamFeatures::COLUMNS,
        ]
        .concat()
    }

    fn whole_row(kernel: Kernel, estimate: ResourceEstimate, workload: Workload) -> Vec<f32> {
        let estimated = EstimatedKernel::new(kernel, estimate);
        [
            &kernel.row()[..],
            &estimated.occupancy_features().to_row(),
            &kernel.access_features().to_row(),
            &estimated.workload_row(&Stacks::new(kernel.shape, workload, kernel.device)),
        ]
        .concat()
    }

    #[test]
    fn a_feature_describes_the_problem_exactly_if_no_configuration_changes_it() {
        let device = &Device::named("H100").unwrap().limits;
        let mut random = random(2, 0);
        // Only the second is small enough for one tile to span it.
        let rows_by_shape = [Shape { m: 26, n: 22, k: 23 }, Shape { m: 6, n: 6, k: 23 }].map(|shape| {
            let mut rows = Vec::new();
            for _ in 0..500 {
                let kernel = Kernel { shape, config: Space { shape, device }.sample(&mut random), device };
                let estimate = ResourceEstimate {
                    registers: kernel.live_registers(),
                    spill: random.random(),
                    resident_blocks: 3.0,
                };
                rows.push(whole_row(kernel, estimate, Workload::SMALL));
            }
            rows
        });
        for (index, column) in all_columns().into_iter().enumerate() {
            let is_constant = rows_by_shape.iter().all(|rows| rows.iter().all(|row| row[index] == rows[0][index]));
            assert_eq!(column.group == Group::Problem, is_constant, "{}", column.name);
        }
    }

    #[test]
    fn features_are_finite_for_extreme_shapes_and_estimates() {
        let mut random = random(3, 0);
        let single_entry = Workload::new(1, 1, 1).unwrap();
        for (name, side) in [("H100", 1), ("H100", 80), ("Mi50", 80), ("K20X", 2)] {
            let device = &Device::named(name).unwrap().limits;
            let space = Space { shape: Shape { m: side, n: side, k: side }, device };
            for registers in (0..200).map(|i| i as f32 * 2.0) {
                let kernel =
                    Kernel { shape: space.shape, config: Scope::TensorCores.sample(&space, &mut random), device };
                let estimate = ResourceEstimate { registers, spill: 0.0, resident_blocks: 0.0 };
                for (column, value) in all_columns().iter().zip(whole_row(kernel, estimate, single_entry)) {
                    assert!(value.abs() < 64.0, "{} of {}", column.name, kernel.config);
                }
            }
        }
    }
}
