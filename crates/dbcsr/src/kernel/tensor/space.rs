//! The searched tensor-core configurations of one shape, and bringing any other among them.

use super::layout::{Layout, STEP_DEPTH, TILE_SIDE};
use crate::kernel::legality::{MAX_SHARED_BYTES, MAX_WINDOW};
use crate::kernel::{Algorithm, Config, Space, is_legal};

/// The most tiles along a side of a warp's part of C.
pub(super) const MAX_TILES: u32 = 6;
/// The sums of more tiles than this take half of a thread's registers, and leave too few for loading ahead.
const MAX_TILE_AREA: u32 = 30;
/// A larger block never won. It leaves a multiprocessor idle while its last warps finish.
const MAX_THREADS: u32 = 512;
/// A warp's lanes hold this many entries at a time, and it adds its sums to C after each such turn.
const MAX_GROUP: u32 = 32;
/// A kernel with slabs reads the entries one by one.
const MAX_GROUP_WITH_SLABS: u32 = 64;
/// Each product that is loaded ahead is another copy of the loop's code.
pub(super) const MAX_PRODUCTS_AHEAD: u32 = 4;
/// Two deeper slabs of a large block do not fit shared memory.
const MAX_SLAB_STEPS: u32 = 8;
/// With fewer elements of C than this, one warp holds them, so there is nobody to share a slab with.
const LEAST_ELEMENTS_FOR_SLABS: u32 = 400;

/// A configuration by the choices that are independent of each other. Any values will do.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draft {
    pub algorithm: Algorithm,
    pub tile_m: u32,
    pub tile_n: u32,
    /// `w`, in steps.
    pub steps: u32,
    /// `v`.
    pub window: u32,
    /// What a block's teams should add up to.
    pub threads: u32,
    /// The entries of one team.
    pub group: u32,
    /// What `threads * minblocks` should come to, which sets the register cap.
    pub resident_threads: u32,
}

/// The fewest tiles a warp that take no more warps than `wanted` do.
fn balanced_tiles(length: u32, wanted: u32) -> u32 {
    let all = length.div_ceil(TILE_SIDE);
    all.div_ceil(all.div_ceil(wanted.clamp(1, MAX_TILES)))
}

impl Space<'_> {
    pub(super) fn draft_of(&self, config: Config) -> Draft {
        let Config { algorithm, tile_m, tile_n, w, v, threads, minblocks, .. } = config;
        let group = Layout { shape: self.shape, config }.group();
        let steps = w.div_ceil(STEP_DEPTH);
        Draft { algorithm, tile_m, tile_n, steps, window: v, threads, group, resident_threads: threads * minblocks }
    }

    /// As [`Self::repair`], for a tensor-core configuration.
    pub(in crate::kernel) fn repair_tensor(&self, config: Config) -> Option<Config> {
        self.nearest_to(self.draft_of(config))
    }

    /// The searched configuration that is nearest to a draft, if its algorithm and tile have any.
    pub(super) fn nearest_to(&self, draft: Draft) -> Option<Config> {
        let shape = self.shape;
        let config = Config {
            algorithm: draft.algorithm,
            tile_m: balanced_tiles(shape.m, draft.tile_m),
            tile_n: balanced_tiles(shape.n, draft.tile_n),
            w: STEP_DEPTH,
            v: draft.window.clamp(1, MAX_WINDOW).next_power_of_two(),
            threads: draft.threads,
            grouping: 1,
            minblocks: 1,
        };
        let mut layout = Layout { shape, config };
        let is_too_small = layout.has_slabs() && shape.m * shape.n < LEAST_ELEMENTS_FOR_SLABS;
        if is_too_small || config.tile_m * config.tile_n > MAX_TILE_AREA || layout.team_threads() > MAX_THREADS {
            return None;
        }
        fit_teams(&mut layout);
        let most_entries = if layout.has_slabs() { MAX_GROUP_WITH_SLABS } else { MAX_GROUP };
        layout.config.grouping = layout.teams() * draft.group.clamp(1, most_entries);
        self.fit_depth(&mut layout, draft.steps)?;
        self.fit_minblocks(&mut layout, draft.resident_threads);
        is_legal(shape, &layout.config, self.device).then(|| self.canonical(layout.config))
    }

    fn has_registers_for(&self, layout: &Layout) -> bool {
        layout.live_registers() <= self.device.register_cap(layout.config.threads, layout.config.minblocks)
    }

    /// Takes the most steps up to `wanted` that the registers and shared memory hold. Beyond one product, only whole
    /// ones make a difference.
    fn fit_depth(&self, layout: &mut Layout, wanted: u32) -> Option<()> {
        let of_product = layout.steps();
        let most = if layout.has_slabs() { of_product.min(MAX_SLAB_STEPS) } else { MAX_PRODUCTS_AHEAD * of_product };
        let distinct = (1..=wanted.clamp(1, most)).filter(|steps| *steps < of_product || steps % of_product == 0);
        for steps in distinct.rev() {
            layout.config.w = STEP_DEPTH * steps;
            if self.has_registers_for(layout) && layout.shared_bytes() <= MAX_SHARED_BYTES {
                return Some(());
            }
        }
        None
    }

    /// Takes the nearest that leaves the live registers, since spilling them never won.
    fn fit_minblocks(&self, layout: &mut Layout, resident_threads: u32) {
        let threads = layout.config.threads;
        layout.config.minblocks = ((resident_threads + threads / 2) / threads).clamp(1, self.most_minblocks(threads));
        while layout.config.minblocks > 1 && !self.has_registers_for(layout) {
            layout.config.minblocks -= 1;
        }
    }
}

/// Brings the threads to whole teams, whose strips shared memory holds.
fn fit_teams(layout: &mut Layout) {
    let team = layout.team_threads();
    let most_teams = if layout.has_slabs() { 1 } else { MAX_THREADS / team };
    layout.config.threads = team * ((layout.config.threads + team / 2) / team).clamp(1, most_teams);
    while layout.config.threads > team && layout.shared_bytes() > MAX_SHARED_BYTES {
        layout.config.threads -= team;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::config::tests::config;
    use crate::kernel::{Device, Shape};

    fn repaired(name: &str, side: u32, algorithm: Algorithm, values: [u32; 7]) -> Option<Config> {
        let device = &Device::named(name).unwrap().limits;
        Space { shape: Shape { m: side, n: side, k: side }, device }.repair(config(algorithm, &values))
    }

    #[test]
    fn a_larger_shapes_configuration_shrinks_to_fit() {
        // 13 rows are two tiles and 13 depths four steps, so 36 depths are two whole products.
        let found = repaired("H100", 13, Algorithm::MmaDirect, [4, 3, 36, 5, 128, 400, 16]);
        assert_eq!(found, Some(config(Algorithm::MmaDirect, &[2, 2, 32, 8, 128, 128, 4])));
    }

    #[test]
    fn slabs_get_one_team_and_the_depth_that_shared_memory_holds() {
        let found = repaired("H100", 80, Algorithm::MmaSlabs, [5, 5, 32, 1, 256, 32, 1]);
        assert_eq!(found, Some(config(Algorithm::MmaSlabs, &[5, 5, 16, 1, 128, 16, 1])));
        assert_eq!(repaired("H100", 13, Algorithm::MmaSlabs, [2, 2, 8, 1, 32, 8, 1]), None);
    }

    #[test]
    fn a_card_without_the_instructions_has_none() {
        assert_eq!(repaired("V100", 13, Algorithm::MmaDirect, [2, 2, 8, 1, 32, 8, 1]), None);
    }
}
