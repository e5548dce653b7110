//! What the GPU and DBCSR's table loader demand of a configuration.

use std::fmt;

use super::algorithm::Algorithm;
use super::config::Config;
use super::limits::Limits;
use super::shape::{MAX_DIMENSION, Shape};
use super::tensor::{Layout, STEP_DEPTH, TILE_SIDE};

/// The largest block that CUDA and HIP launch.
pub(super) const MAX_THREADS: u32 = 1024;
/// CUDA gives a block at most 48 KiB of static shared memory.
pub(super) const MAX_SHARED_BYTES: u32 = 49_152;
/// What DBCSR's loader allows of `threads * minblocks`, whatever the device.
pub(super) const MAX_RESIDENT_THREADS: u32 = 2048;

/// A warp looks for the start of a run among as many entries as it has lanes.
pub(super) const MAX_WINDOW: u32 = 32;
/// Four products of the deepest shape. A tensor-core kernel's loop is unrolled this far.
const MAX_DEPTH_AHEAD: u32 = 4 * MAX_DIMENSION;

/// A demand on a configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rule {
    WholeWarps,
    BlockSize,
    ThreadForEachTile,
    WWithinK,
    SharedMemory,
    ResidentThreads,
    TileMWithinV,
    TileNWithinW,
    TensorCores,
    WholeTeams,
    OneTeam,
    TilesWithinBlock,
    WholeSteps,
    DepthAhead,
    Window,
}

impl Rule {
    /// Those for an algorithm, in the order in which they are named.
    fn of(algorithm: Algorithm) -> &'static [Self] {
        use Rule::*;
        match algorithm {
            Algorithm::MmaDirect | Algorithm::MmaStrips => {
                &[TensorCores, TilesWithinBlock, WholeTeams, BlockSize, WholeSteps, DepthAhead, Window, SharedMemory]
            }
            Algorithm::MmaSlabs => {
                &[TensorCores, TilesWithinBlock, OneTeam, BlockSize, WholeSteps, Window, SharedMemory]
            }
            _ => &[
                WholeWarps,
                BlockSize,
                ThreadForEachTile,
                WWithinK,
                SharedMemory,
                ResidentThreads,
                TileMWithinV,
                TileNWithinW,
            ],
        }
    }

    /// Whether a kernel that breaks it cannot run, or cannot be right.
    fn prevents_launch(self) -> bool {
        !matches!(self, Self::ResidentThreads | Self::TileMWithinV | Self::TileNWithinW)
    }

    /// Whether DBCSR's loader checks it in entries of this algorithm.
    fn is_checked_by_loader(self, algorithm: Algorithm) -> bool {
        match self {
            Self::ThreadForEachTile => algorithm != Algorithm::Small,
            Self::ResidentThreads => algorithm == Algorithm::Medium || algorithm.is_large(),
            Self::TileMWithinV | Self::TileNWithinW => algorithm.is_large(),
            _ => false,
        }
    }

    fn check(self, shape: Shape, config: &Config, device: &Limits) -> Option<Violation> {
        let (value, limit) = match self {
            Self::WholeWarps => (config.threads, device.warp),
            Self::BlockSize => (config.threads, MAX_THREADS),
            Self::ThreadForEachTile => (config.tile_count(shape), config.threads),
            Self::WWithinK => (config.w, shape.k),
            Self::SharedMemory => (config.shared_bytes(shape), most_shared_bytes(device)),
            Self::ResidentThreads => (config.threads * config.minblocks, MAX_RESIDENT_THREADS),
            Self::TileMWithinV => (config.tile_m, config.v),
            Self::TileNWithinW => (config.tile_n, config.w),
            Self::TensorCores => (device.capability, 0),
            Self::WholeTeams | Self::OneTeam => (config.threads, Layout { shape, config: *config }.team_threads()),
            Self::TilesWithinBlock => (config.tile_m.max(config.tile_n), MAX_DIMENSION / TILE_SIDE),
            Self::WholeSteps => (config.w, STEP_DEPTH),
            Self::DepthAhead => (config.w, MAX_DEPTH_AHEAD),
            Self::Window => (config.v, MAX_WINDOW),
        };
        let is_broken = match self {
            Self::WholeWarps | Self::WholeTeams | Self::WholeSteps => !value.is_multiple_of(limit),
            Self::OneTeam => value != limit,
            Self::TensorCores => !device.has_fp64_mma(),
            _ => value > limit,
        };
        let refused_by_loader = self.is_checked_by_loader(config.algorithm);
        let applies = self.prevents_launch() || refused_by_loader;
        (is_broken && applies).then_some(Violation { refused_by_loader, rule: self, value, limit })
    }
}

/// HIP lets one block have all of a compute unit's shared memory.
fn most_shared_bytes(device: &Limits) -> u32 {
    if device.is_amd() { device.shared_bytes } else { MAX_SHARED_BYTES }
}

/// A rule that a configuration breaks: its value is above the limit, or not a multiple of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation {
    /// Whether DBCSR's loader checks this rule, and so drops the whole table over it.
    pub refused_by_loader: bool,
    rule: Rule,
    value: u32,
    limit: u32,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, value, limit, .. } = self;
        match rule {
            Rule::WholeWarps => write!(f, "threads ({value}) is no multiple of the warp size ({limit})"),
            Rule::BlockSize => write!(f, "threads ({value}) exceeds a block's limit ({limit})"),
            Rule::ThreadForEachTile => write!(f, "the number of tiles ({value}) exceeds threads ({limit})"),
            Rule::WWithinK => write!(f, "w ({value}) exceeds k ({limit})"),
            Rule::SharedMemory => write!(f, "shared memory in bytes ({value}) exceeds the limit ({limit})"),
            Rule::ResidentThreads => write!(f, "threads * minblocks ({value}) exceeds the limit ({limit})"),
            Rule::TileMWithinV => write!(f, "tile_m ({value}) exceeds v ({limit})"),
            Rule::TileNWithinW => write!(f, "tile_n ({value}) exceeds w ({limit})"),
            Rule::TensorCores => write!(f, "the GPU lacks the FP64 mma instructions of sm_80 and newer"),
            Rule::WholeTeams => write!(f, "threads ({value}) is no multiple of those that hold a block of C ({limit})"),
            Rule::OneTeam => write!(f, "threads ({value}) differs from those that hold a block of C ({limit})"),
            Rule::TilesWithinBlock => write!(f, "a warp's tiles along a side ({value}) exceed the limit ({limit})"),
            Rule::WholeSteps => write!(f, "w ({value}) is no multiple of an instruction's depth ({limit})"),
            Rule::DepthAhead => write!(f, "w ({value}) exceeds the limit ({limit})"),
            Rule::Window => write!(f, "v ({value}) exceeds a warp's lanes ({limit})"),
        }
    }
}

/// Every rule that `config` breaks for this shape on this device.
pub fn violations(shape: Shape, config: &Config, device: &Limits) -> impl Iterator<Item = Violation> {
    Rule::of(config.algorithm).iter().filter_map(move |rule| rule.check(shape, config, device))
}

/// Whether the configuration breaks no rule.
pub fn is_legal(shape: Shape, config: &Config, device: &Limits) -> bool {
    violations(shape, config, device).next().is_none()
}

/// The first rule that keeps the configuration from running, whatever DBCSR's loader says.
pub fn obstacle(shape: Shape, config: &Config, device: &Limits) -> Option<Violation> {
    violations(shape, config, device).find(|violation| violation.rule.prevents_launch())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Device;
    use crate::kernel::config::tests::config;

    #[test]
    fn each_rule_is_found_and_named() {
        let h100 = Device::named("H100").unwrap().limits;
        let shape = Shape { m: 16, n: 16, k: 8 };
        assert!(is_legal(shape, &config(Algorithm::LargeDb2, &[2, 4, 8, 16, 64, 5, 32]), &h100));
        for (values, message, loader) in [
            ([2, 4, 8, 16, 48, 5, 1], "threads (48) is no multiple of the warp size (32)", false),
            ([2, 4, 8, 16, 1056, 5, 1], "threads (1056) exceeds a block's limit (1024)", false),
            ([2, 2, 8, 16, 32, 5, 1], "the number of tiles (64) exceeds threads (32)", true),
            ([2, 4, 9, 16, 32, 5, 1], "w (9) exceeds k (8)", false),
            ([2, 4, 8, 384, 32, 1, 1], "shared memory in bytes (49164) exceeds the limit (49152)", false),
            ([2, 4, 8, 16, 96, 5, 22], "threads * minblocks (2112) exceeds the limit (2048)", true),
            ([2, 4, 8, 1, 32, 5, 1], "tile_m (2) exceeds v (1)", true),
            ([2, 4, 3, 16, 32, 5, 1], "tile_n (4) exceeds w (3)", true),
        ] {
            let broken = config(Algorithm::LargeDb2, &values);
            let found: Vec<Violation> = violations(shape, &broken, &h100).collect();
            let [violation] = found[..] else { panic!("{broken} breaks {found:?}") };
            assert_eq!(violation.to_string(), message);
            assert_eq!(violation.refused_by_loader, loader, "{message}");
        }
    }

    #[test]
    fn each_rule_of_the_tensor_core_kernels_is_found_and_named() {
        use Algorithm::{MmaDirect, MmaSlabs, MmaStrips};
        let broken = |name, algorithm, values: [u32; 7]| {
            let device = Device::named(name).unwrap().limits;
            let config = config(algorithm, &values);
            let found: Vec<Violation> = violations(Shape { m: 48, n: 32, k: 8 }, &config, &device).collect();
            assert!(found.iter().all(|violation| !violation.refused_by_loader));
            found.iter().map(Violation::to_string).collect::<Vec<_>>().join("; ")
        };
        assert_eq!(broken("A100", MmaStrips, [3, 4, 16, 32, 128, 7, 1]), "");
        assert!(broken("V100", MmaStrips, [3, 4, 16, 32, 128, 7, 1]).starts_with("the GPU lacks the FP64 mma"));
        for (algorithm, values, message) in [
            (MmaDirect, [3, 4, 8, 1, 96, 8, 1], "threads (96) is no multiple of those that hold a block of C (64)"),
            (MmaSlabs, [3, 4, 8, 1, 128, 8, 1], "threads (128) differs from those that hold a block of C (64)"),
            (MmaDirect, [11, 4, 8, 1, 64, 8, 1], "a warp's tiles along a side (11) exceed the limit (10)"),
            (MmaSlabs, [3, 4, 6, 1, 64, 8, 1], "w (6) is no multiple of an instruction's depth (4)"),
            (MmaDirect, [3, 4, 324, 1, 64, 8, 1], "w (324) exceeds the limit (320)"),
            (MmaDirect, [3, 4, 8, 33, 64, 8, 1], "v (33) exceeds a warp's lanes (32)"),
            (MmaStrips, [6, 4, 8, 1, 288, 8, 1], "shared memory in bytes (55296) exceeds the limit (49152)"),
        ] {
            assert_eq!(broken("H100", algorithm, values), message);
        }
    }

    #[test]
    fn what_a_gpu_launches_is_legal_there() {
        let is_legal_on = |name, values: [u32; 7]| {
            let device = Device::named(name).unwrap().limits;
            is_legal(Shape { m: 16, n: 16, k: 8 }, &config(Algorithm::LargeDb2, &values), &device)
        };
        assert!(is_legal_on("A40", [2, 4, 8, 16, 32, 5, 40]), "the compiler ignores this minblocks");
        // 16 * 384 doubles and a stack entry are 49,164 bytes, and 16 * 512 with one are 65,548.
        assert!(is_legal_on("Mi250", [2, 4, 8, 384, 64, 1, 1]) && !is_legal_on("Mi250", [2, 4, 8, 512, 64, 1, 1]));
    }
}
