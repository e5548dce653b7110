//! The searched configurations of one shape, and bringing any other configuration among them.

use super::algorithm::Algorithm;
use super::config::{Config, DOUBLE_BYTES, STACK_ENTRY_BYTES};
use super::legality::{MAX_RESIDENT_THREADS, MAX_SHARED_BYTES, MAX_THREADS, is_legal};
use super::limits::Limits;
use super::shape::Shape;

/// The longest side of a tile that is searched, which leaves room above the 12 of DBCSR's autotuner.
pub(crate) const MAX_TILE: u32 = 16;
/// The sums of a larger tile cannot stay in a thread's 255 registers.
const MAX_TILE_AREA: u32 = 100;
/// Twice the longest group that DBCSR's autotuner tries.
const MAX_GROUPING: u32 = 64;

/// The searched configurations of one shape on one device.
///
/// Everything it returns is legal, and is the one representative of all configurations that
/// compile to the same code: see [`Space::canonical`].
#[derive(Clone, Copy, Debug)]
pub struct Space<'a> {
    /// The problem.
    pub shape: Shape,
    /// The GPU.
    pub device: &'a Limits,
}

impl Space<'_> {
    /// The representative of the configurations that differ only in a `minblocks` with the same
    /// register cap, which is all that `minblocks` acts through.
    pub fn canonical(&self, config: Config) -> Config {
        let cap = self.device.register_cap(config.threads, config.minblocks);
        let mut minblocks = if cap == self.device.register_cap(config.threads, 1) { 1 } else { config.minblocks };
        while minblocks > 1 && self.device.register_cap(config.threads, minblocks - 1) == cap {
            minblocks -= 1;
        }
        Config { minblocks, ..config }
    }

    /// The nearest searched configuration to any other, such as a neighbouring shape's.
    pub fn repair(&self, mut config: Config) -> Option<Config> {
        if config.algorithm.is_tensor() {
            return self.repair_tensor(config);
        }
        self.repair_tile(&mut config);
        let least_threads = self.least_threads(&config);
        if least_threads > MAX_THREADS || config.tile_m * config.tile_n > MAX_TILE_AREA {
            return None;
        }
        config.threads = config.threads.next_multiple_of(self.device.warp).clamp(least_threads, MAX_THREADS);
        config.grouping = config.grouping.clamp(self.least_grouping(&config), MAX_GROUPING);
        self.repair_minblocks(&mut config);
        self.repair_slabs(&mut config);
        // More is legal on AMD's cards, but leaves room for only one block.
        let is_searched = config.shared_bytes(self.shape) <= MAX_SHARED_BYTES;
        (is_searched && is_legal(self.shape, &config, self.device)).then(|| self.canonical(config))
    }

    /// The largest `minblocks` that both the compiler and DBCSR's loader take.
    pub(super) fn most_minblocks(&self, threads: u32) -> u32 {
        self.device.most_minblocks(threads).min(MAX_RESIDENT_THREADS / threads)
    }

    /// DBCSR's kernels leave out their barriers if one warp holds each matrix. With a group of one product, `medium`
    /// then gives wrong results for some shapes, such as 1x4x2 on an H100.
    fn least_grouping(&self, config: &Config) -> u32 {
        let Shape { m, n, k } = self.shape;
        let lacks_barriers = [m * n, m * k, n * k, config.threads].iter().all(|&count| count <= self.device.warp);
        if lacks_barriers && !config.algorithm.is_large() { 2 } else { 1 }
    }

    fn repair_minblocks(&self, config: &mut Config) {
        // A third of the entries of AMD's tables have such a value, and were tuned without a cap.
        let is_ignored_by_hip = self.device.is_amd() && config.minblocks > self.device.most_minblocks(config.threads);
        let most = if is_ignored_by_hip { 1 } else { self.most_minblocks(config.threads) };
        config.minblocks = config.minblocks.clamp(1, most);
    }

    fn repair_tile(&self, config: &mut Config) {
        if config.algorithm == Algorithm::Tiny {
            config.tile_m = 0;
            config.tile_n = 0;
            return;
        }
        let Shape { m, n, k } = self.shape;
        // A large kernel needs tile_n <= w <= k.
        let widest = if config.algorithm.is_large() { n.min(k) } else { n };
        config.tile_m = config.tile_m.clamp(1, m.min(MAX_TILE));
        config.tile_n = config.tile_n.clamp(1, widest.min(MAX_TILE));
    }

    fn repair_slabs(&self, config: &mut Config) {
        if !config.algorithm.is_large() {
            config.w = 0;
            config.v = 0;
            return;
        }
        let Shape { m, n, k } = self.shape;
        // 0 is what an algorithm without slabs leaves, and it holds everything at once.
        let w = if config.w == 0 { k } else { config.w.clamp(config.tile_n, k) };
        let v = if config.v == 0 { n } else { config.v.min(n) };
        // Each slab has to fit in shared memory, that of A and B with the overhang of a tile.
        let doubles = (MAX_SHARED_BYTES - STACK_ENTRY_BYTES * config.grouping) / DOUBLE_BYTES;
        config.w = w.min((doubles - MAX_TILE) / (m + n));
        config.v = v.max(config.tile_m).min(doubles / m);
    }

    /// A thread for each tile, in whole warps.
    pub(super) fn least_threads(&self, config: &Config) -> u32 {
        config.tile_count(self.shape).next_multiple_of(self.device.warp)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::kernel::Device;
    use crate::kernel::config::tests::config;

    #[test]
    fn a_larger_shapes_configuration_shrinks_to_fit() {
        let space = Space { shape: Shape { m: 6, n: 10, k: 3 }, device: &Device::named("H100").unwrap().limits };
        // The tile is bound by m and k, w by k, and v by n. 40 threads are two warps.
        let repaired = space.repair(config(Algorithm::LargeDb2, &[8, 5, 12, 20, 40, 99, 1]));
        assert_eq!(repaired, Some(config(Algorithm::LargeDb2, &[6, 3, 3, 10, 64, 64, 1])));
    }

    #[test]
    fn a_kernel_without_barriers_never_gets_a_group_of_one() {
        let grouping = |k, threads| {
            let space = Space { shape: Shape { m: 1, n: 4, k }, device: &Device::named("H100").unwrap().limits };
            space.repair(config(Algorithm::Medium, &[1, 1, threads, 1, 1])).unwrap().grouping
        };
        assert_eq!([grouping(2, 32), grouping(2, 64), grouping(9, 32)], [2, 1, 1]);
    }

    #[test]
    fn a_minblocks_that_the_compiler_would_ignore_is_never_chosen() {
        let repaired = |name, minblocks| {
            let space = Space { shape: Shape { m: 4, n: 4, k: 4 }, device: &Device::named(name).unwrap().limits };
            space.repair(config(Algorithm::Tiny, &[64, 4, minblocks])).unwrap().minblocks
        };
        // 16 blocks of two warps cap the registers as 15 do.
        assert_eq!(repaired("A40", 22), 15);
        assert_eq!([8, 9].map(|minblocks| repaired("Mi250", minblocks)), [8, 1]);
    }

    #[test]
    fn minblocks_with_one_register_cap_are_one_configuration() {
        let space = Space { shape: Shape { m: 4, n: 4, k: 4 }, device: &Device::named("H100").unwrap().limits };
        let canonical = |minblocks| space.canonical(config(Algorithm::Tiny, &[32, 4, minblocks])).minblocks;
        let distinct: BTreeSet<u32> = (1..=32).map(canonical).collect();
        assert_eq!(distinct, BTreeSet::from([1, 9, 13, 17, 21, 25, 29]));
    }
}
