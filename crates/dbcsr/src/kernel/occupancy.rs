//! How many blocks a multiprocessor holds at once, worked out as CUDA's occupancy calculator does.

use serde::Serialize;
use strum::{Display, IntoStaticStr};

use super::limits::Limits;

/// The most registers that an instruction can address.
pub(super) const MAX_REGISTERS: u32 = 255;
/// A multiprocessor's registers are split among four schedulers, and a warp lives on one of them.
pub(super) const SCHEDULERS: u32 = 4;
/// The hardware allots a thread's registers in multiples of this.
const REGISTER_UNIT: u32 = 8;
/// The hardware allots a block's shared memory in multiples of this, from sm_80 on.
const SHARED_UNIT_BYTES: u32 = 128;

/// What a multiprocessor can run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, Serialize)]
#[serde(into = "&'static str")]
pub enum OccupancyLimit {
    /// Resident blocks, however small.
    #[strum(serialize = "its limit of blocks")]
    Blocks,
    /// Resident threads.
    #[strum(serialize = "threads")]
    Threads,
    /// Shared memory.
    #[strum(serialize = "shared memory")]
    SharedMemory,
    /// Registers.
    #[strum(serialize = "registers")]
    Registers,
}

/// How full a kernel makes a multiprocessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// The resident blocks; at least one.
    pub blocks: u32,
    /// What runs out first.
    pub limit: OccupancyLimit,
}

impl Limits {
    /// The most registers that a thread may use if `blocks` blocks of `threads` are to be resident.
    pub fn register_cap(&self, threads: u32, blocks: u32) -> u32 {
        let warps_per_scheduler = (threads.div_ceil(self.warp) * blocks).div_ceil(SCHEDULERS);
        let per_thread = self.registers / (SCHEDULERS * self.warp * warps_per_scheduler);
        let allotted = per_thread / REGISTER_UNIT * REGISTER_UNIT;
        allotted.clamp(REGISTER_UNIT, MAX_REGISTERS)
    }

    /// The occupancy of blocks with these threads, registers of a thread, and shared memory.
    pub fn occupancy(&self, threads: u32, registers: u32, shared_bytes: u32) -> Occupancy {
        let mut tightest = Occupancy { blocks: self.blocks, limit: OccupancyLimit::Blocks };
        for (limit, blocks) in [
            (OccupancyLimit::Threads, self.threads / threads),
            (OccupancyLimit::SharedMemory, self.blocks_by_shared_memory(shared_bytes)),
            (OccupancyLimit::Registers, self.blocks_by_registers(threads, registers)),
        ] {
            if blocks < tightest.blocks {
                tightest = Occupancy { blocks, limit };
            }
        }
        Occupancy { blocks: tightest.blocks.max(1), ..tightest }
    }

    /// The blocks of [`Self::occupancy`].
    pub fn resident_blocks(&self, threads: u32, registers: u32, shared_bytes: u32) -> u32 {
        self.occupancy(threads, registers, shared_bytes).blocks
    }

    fn blocks_by_shared_memory(&self, shared_bytes: u32) -> u32 {
        // From sm_80 on, the driver keeps a kilobyte of shared memory for each block.
        let reserved = if self.capability >= 80 { 1024 } else { 0 };
        self.shared_bytes / (shared_bytes + reserved).next_multiple_of(SHARED_UNIT_BYTES)
    }

    fn blocks_by_registers(&self, threads: u32, registers: u32) -> u32 {
        let allotted = registers.max(1).next_multiple_of(REGISTER_UNIT);
        let warps_per_scheduler = self.registers / (SCHEDULERS * self.warp * allotted);
        warps_per_scheduler * SCHEDULERS / threads.div_ceil(self.warp)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Device;

    #[test]
    fn registers_are_divided_by_scheduler() {
        let h100 = Device::named("h100").unwrap().limits;
        // 13 to 16 warps put four on a scheduler: 16,384 / (4 * 32) = 128.
        assert_eq!([8, 9, 13, 16, 17].map(|blocks| h100.register_cap(32, blocks)), [255, 168, 128, 128, 96]);
        assert_eq!(h100.resident_blocks(32, 159, 7096), 12);
        assert_eq!(h100.resident_blocks(32, 32, 40_000), 5);
    }

    #[test]
    fn what_runs_out_first_is_named() {
        let h100 = Device::named("H100").unwrap().limits;
        let limit = |threads, registers, shared_bytes| h100.occupancy(threads, registers, shared_bytes).limit;
        // 2048 threads are also 32 blocks of 64, and of two equal limits the first counts.
        assert_eq!(limit(64, 32, 100), OccupancyLimit::Blocks);
        assert_eq!(limit(256, 32, 100), OccupancyLimit::Threads);
        assert_eq!(limit(32, 32, 40_000), OccupancyLimit::SharedMemory);
        assert_eq!(limit(32, 159, 7096), OccupancyLimit::Registers);
        assert_eq!(serde_json::to_value(OccupancyLimit::SharedMemory).unwrap(), "shared memory");
    }
}
