//! What is known to make a GEMM kernel faster or slower, each as a number that follows from a row and a size.
//!
//! The logarithm of a row's speed is expected to be linear in them. A GPU's slopes are a ridge regression on timings of
//! an H200, which a test in `prior` repeats. A CPU's only have the signs that its caches and vector units suggest. A
//! search corrects both.

use super::tiling::{Kernel, Side, Tiling};
use crate::space::GemmSize;

/// The threads of a compute unit that hide its latencies.
const BUSY_THREADS: f32 = 512.0;
/// The threads that most GPUs run in step, or half of them.
const WARP: f32 = 32.0;
/// The bytes that a GPU fetches at once.
const CACHE_LINE: f32 = 128.0;
/// The bytes of a thread's widest load.
const WIDEST_LOAD: f32 = 16.0;

/// A row at one size, on one device.
pub(super) struct Launch {
    pub tiling: Tiling,
    pub size: GemmSize,
    pub compute_units: f32,
}

impl Launch {
    /// M, N and K, each with the part of it that a work-group takes at once.
    fn divisions(&self) -> [(f32, f32); 3] {
        let Self { tiling, size, .. } = self;
        [(size.m as f32, tiling.m.tile), (size.n as f32, tiling.n.tile), (size.k as f32, tiling.depth)]
    }

    fn work_groups(&self) -> f32 {
        self.divisions()[..2].iter().map(|(extent, tile)| (extent / tile).ceil()).product()
    }

    fn bytes(&self, elements: f32) -> f32 {
        elements * self.tiling.element_bytes
    }
}

/// The doublings by which a value is above a limit, or 0.
fn excess(value: f32, limit: f32) -> f32 {
    (value / limit).log2().max(0.0)
}

/// The doublings that rounding a count up adds to it.
fn rounding_loss(count: f32) -> f32 {
    (count.ceil() / count).log2()
}

/// The loads from global memory for each multiplication. An input's element serves all of the other side's tile if it
/// goes through local memory, and else one thread's part of that.
fn global_loads(tiling: &Tiling) -> f32 {
    let uses = |input: Side, other: Side| if input.is_local { other.tile } else { other.work() };
    1.0 / uses(tiling.m, tiling.n) + 1.0 / uses(tiling.n, tiling.m)
}

/// What a unit of an effect adds to the logarithm of speed.
#[derive(Clone, Copy)]
pub(super) struct Slopes {
    pub indirect_on_gpu: f32,
    pub direct_on_gpu: f32,
    pub on_cpu: f32,
}

pub(super) struct Effect {
    pub name: &'static str,
    pub slopes: Slopes,
    pub of: fn(&Launch) -> f32,
}

const fn effect(
    name: &'static str,
    [indirect_on_gpu, direct_on_gpu, on_cpu]: [f32; 3],
    of: fn(&Launch) -> f32,
) -> Effect {
    Effect { name, slopes: Slopes { indirect_on_gpu, direct_on_gpu, on_cpu }, of }
}

pub(super) const EFFECTS: [Effect; 23] = [
    effect("work on padding", [-0.09, -0.1, -0.7], |launch| {
        launch.divisions().iter().map(|(extent, tile)| rounding_loss(extent / tile)).sum()
    }),
    effect("a padded copy of C", [-0.18, 0.0, -0.05], |launch| {
        let is_ragged = launch.divisions()[..2].iter().any(|(extent, tile)| extent % tile != 0.0);
        f32::from(is_ragged && launch.tiling.kernel != Kernel::Direct)
    }),
    effect("compute units idle in the last wave", [-0.12, -0.16, -0.7], |launch| {
        rounding_loss(launch.work_groups() / launch.compute_units)
    }),
    effect("too few threads in all", [-0.14, -0.14, 0.0], |launch| {
        excess(BUSY_THREADS * launch.compute_units, launch.work_groups() * launch.tiling.threads())
    }),
    effect("lanes of a warp idle", [0.0, -0.07, 0.0], |launch| rounding_loss(launch.tiling.threads() / WARP)),
    effect("small work-groups", [-0.03, -0.08, 0.0], |launch| excess(4.0 * WARP, launch.tiling.threads())),
    effect("large work-groups", [-0.02, -0.1, -0.05], |launch| excess(launch.tiling.threads(), 8.0 * WARP)),
    effect("few threads along M", [0.01, 0.07, 0.0], |launch| excess(WARP / 2.0, launch.tiling.m.threads)),
    effect("work for each thread", [0.03, 0.12, 0.1], |launch| launch.tiling.work().log2()),
    effect("sums beyond 64 registers", [0.0, -0.04, -0.15], |launch| excess(launch.tiling.registers(), 64.0)),
    effect("loads into registers", [-0.18, -0.34, -0.4], |launch| {
        1.0 / launch.tiling.m.work() + 1.0 / launch.tiling.n.work()
    }),
    // A load takes about as long as eight multiplications.
    effect("loads from global memory", [-0.17, -0.06, -0.05], |launch| {
        (1.0 + 8.0 * global_loads(&launch.tiling)).log2()
    }),
    effect("inputs in local memory", [0.07, 0.0, 0.0], |launch| launch.tiling.sum_of_local(|_| 1.0)),
    effect("local memory", [0.01, 0.03, 0.0], |launch| {
        launch.bytes(launch.tiling.depth * launch.tiling.sum_of_local(|side| side.tile)) / f32::from(32u16 << 10)
    }),
    effect("tiles in registers", [-0.02, 0.0, 0.0], |launch| f32::from(launch.tiling.kernel == Kernel::InRegisters)),
    effect("unrolling", [0.0, 0.01, 0.0], |launch| launch.tiling.unroll.log2()),
    effect("vectors along M", [0.06, 0.01, 0.1], |launch| launch.tiling.m.vector_width.log2()),
    effect("vectors along N", [0.05, -0.01, 0.02], |launch| launch.tiling.n.vector_width.log2()),
    effect("vectors wider than a load", [-0.05, -0.02, 0.0], |launch| {
        [launch.tiling.m, launch.tiling.n].iter().map(|side| excess(launch.bytes(side.vector_width), WIDEST_LOAD)).sum()
    }),
    effect("gaps between neighbours' reads", [-0.06, -0.15, 0.0], |launch| {
        excess(launch.bytes(launch.tiling.m.gap(launch.tiling.m.threads)), WIDEST_LOAD / 2.0)
    }),
    effect("gaps between neighbours' fetches", [-0.03, -0.02, 0.0], |launch| {
        launch.tiling.sum_of_local(|side| excess(launch.bytes(side.gap(side.loaders)), WIDEST_LOAD / 2.0))
    }),
    effect("fetches of less than a cache line", [-0.01, -0.03, 0.0], |launch| {
        launch.tiling.sum_of_local(|side| excess(CACHE_LINE, launch.bytes(side.loaders * side.vector_width)))
    }),
    effect("a spare column for B", [0.0, 0.18, 0.0], |launch| f32::from(launch.tiling.n.is_padded)),
];
