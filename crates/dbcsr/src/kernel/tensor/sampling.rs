//! Drawing random tensor-core configurations, and stepping from one to a neighbour.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::layout::{STEP_DEPTH, WARP};
use super::space::{Draft, MAX_PRODUCTS_AHEAD, MAX_TILES};
use crate::kernel::sampling::{log_uniform, nudge_by_one_or_two, pick, takes_another_step};
use crate::kernel::{Algorithm, Config, Random, Space};

/// How often each algorithm is drawn. Slabs win only for large blocks, and are not searched for small ones.
const ALGORITHMS: [(Algorithm, u32); 3] =
    [(Algorithm::MmaDirect, 2), (Algorithm::MmaStrips, 2), (Algorithm::MmaSlabs, 1)];
/// The warps of a block. Multiples of 4 load a multiprocessor's schedulers evenly.
const WARPS: [(u32, u32); 7] = [(1, 1), (2, 3), (4, 8), (6, 1), (8, 4), (12, 1), (16, 1)];
/// The entries of a team. Those that divide 16 end where DBCSR's bins do.
const GROUPS: [(u32, u32); 12] =
    [(1, 1), (2, 2), (3, 1), (4, 3), (6, 2), (8, 5), (12, 3), (16, 8), (20, 2), (24, 2), (32, 4), (48, 1)];
/// `v`. With 1 the groups stay where they are, which is best for short and for binned stacks.
const WINDOWS: [(u32, u32); 6] = [(1, 8), (2, 1), (4, 2), (8, 3), (16, 3), (32, 2)];
/// The warps that a multiprocessor is to hold: one number for each register cap from 255 down to 32.
const RESIDENT_WARPS: [u32; 10] = [8, 12, 16, 20, 24, 28, 32, 40, 48, 64];

/// One change of a draft. A nudge goes to a near value, and a draw to any.
#[derive(Clone, Copy)]
enum Mutation {
    NudgeGroup,
    DrawGroup,
    DrawWindow,
    NudgeSteps,
    DrawSteps,
    DrawResidentWarps,
    DrawWarps,
    DrawAlgorithm,
    DrawTileM,
    DrawTileN,
}

/// How often each is made.
const MUTATIONS: [(Mutation, u32); 10] = [
    (Mutation::NudgeGroup, 2),
    (Mutation::DrawGroup, 3),
    (Mutation::DrawWindow, 3),
    (Mutation::NudgeSteps, 2),
    (Mutation::DrawSteps, 2),
    (Mutation::DrawResidentWarps, 3),
    (Mutation::DrawWarps, 2),
    (Mutation::DrawAlgorithm, 2),
    (Mutation::DrawTileM, 1),
    (Mutation::DrawTileN, 1),
];

/// Mostly many, since each tile uses the fragments of the others again.
fn draw_tiles(random: &mut Random) -> u32 {
    random.random_range(1..=MAX_TILES).max(random.random_range(1..=MAX_TILES))
}

fn draw_resident_threads(random: &mut Random) -> u32 {
    WARP * RESIDENT_WARPS.choose(random).expect("there are some")
}

impl Space<'_> {
    /// A random tensor-core configuration. The device has to have the instructions.
    pub(in crate::kernel) fn sample_tensor(&self, random: &mut Random) -> Config {
        loop {
            let draft = Draft {
                algorithm: pick(&ALGORITHMS, random),
                tile_m: draw_tiles(random),
                tile_n: draw_tiles(random),
                steps: self.draw_steps(random),
                window: pick(&WINDOWS, random),
                threads: WARP * pick(&WARPS, random),
                group: pick(&GROUPS, random),
                resident_threads: draw_resident_threads(random),
            };
            if let Some(config) = self.nearest_to(draft) {
                return config;
            }
        }
    }

    /// A configuration a step or two from `from`, or the same; `None` if the steps lead out of the space.
    pub(in crate::kernel) fn step_tensor(&self, from: &Config, random: &mut Random) -> Option<Config> {
        let mut draft = self.draft_of(*from);
        loop {
            match pick(&MUTATIONS, random) {
                Mutation::NudgeGroup => draft.group = nudge_by_one_or_two(draft.group, random),
                Mutation::DrawGroup => draft.group = pick(&GROUPS, random),
                Mutation::DrawWindow => draft.window = pick(&WINDOWS, random),
                Mutation::NudgeSteps => draft.steps = nudge_by_one_or_two(draft.steps, random),
                Mutation::DrawSteps => draft.steps = self.draw_steps(random),
                Mutation::DrawResidentWarps => draft.resident_threads = draw_resident_threads(random),
                Mutation::DrawWarps => draft.threads = WARP * pick(&WARPS, random),
                Mutation::DrawAlgorithm => draft.algorithm = pick(&ALGORITHMS, random),
                Mutation::DrawTileM => draft.tile_m = draw_tiles(random),
                Mutation::DrawTileN => draft.tile_n = draw_tiles(random),
            }
            if !takes_another_step(random) {
                return self.nearest_to(draft);
            }
        }
    }

    /// Part of a product, or else whole ones, with equal odds.
    fn draw_steps(&self, random: &mut Random) -> u32 {
        let of_product = self.shape.k.div_ceil(STEP_DEPTH);
        if random.random() {
            log_uniform(random, of_product)
        } else {
            of_product * log_uniform(random, MAX_PRODUCTS_AHEAD)
        }
    }
}
