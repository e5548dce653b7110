//! What the GPU and DBCSR's table loader demand of a configuration.

use std::fmt;

use crate::kernel::{Algorithm, Config, Limits, Shape};

pub(crate) const MAX_THREADS: u32 = 1024;
pub(crate) const MAX_SHARED_BYTES: u32 = 49_152;
pub(crate) const MAX_BOUND: u32 = 2048;

/// A rule that a configuration breaks: its value is above the limit, or not a multiple of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation {
    /// Whether DBCSR's loader checks this rule, and so drops the whole table over it.
    pub refused_by_loader: bool,
    /// Whether the kernel cannot run, or cannot be right.
    prevents_launch: bool,
    subject: &'static str,
    value: u32,
    relation: &'static str,
    limit: u32,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}) {} ({})", self.subject, self.value, self.relation, self.limit)
    }
}

/// Every rule that `config` breaks for this shape on this device.
pub fn violations(shape: Shape, config: &Config, device: &Limits) -> impl Iterator<Item = Violation> + use<> {
    let Config { algorithm, tile_m, tile_n, w, v, threads, minblocks, .. } = *config;
    let (rows, columns) = config.grid(shape);
    let large = algorithm.is_large();
    let (gpu, loader) = ((true, false), (false, true));
    let above = |(prevents_launch, refused_by_loader), subject, value, relation, limit| {
        (value > limit).then_some(Violation { refused_by_loader, prevents_launch, subject, value, relation, limit })
    };
    let ragged = Violation {
        refused_by_loader: false,
        prevents_launch: true,
        subject: "threads",
        value: threads,
        relation: "is no multiple of the warp size",
        limit: device.warp,
    };
    let bound = if algorithm >= Algorithm::Medium { threads * minblocks } else { 0 };
    [
        (threads % device.warp != 0).then_some(ragged),
        above(gpu, "threads", threads, "exceeds a block's limit", MAX_THREADS),
        above((true, algorithm != Algorithm::Small), "the number of tiles", rows * columns, "exceeds threads", threads),
        above(gpu, "w", w, "exceeds k", shape.k),
        above(gpu, "minblocks", minblocks, "exceeds the blocks of a multiprocessor", device.blocks),
        above(gpu, "shared memory in bytes", config.shared_bytes(shape), "exceeds the limit", MAX_SHARED_BYTES),
        above(loader, "threads * minblocks", bound, "exceeds the limit", MAX_BOUND),
        above(loader, "tile_m", if large { tile_m } else { 0 }, "exceeds v", v),
        above(loader, "tile_n", if large { tile_n } else { 0 }, "exceeds w", w),
    ]
    .into_iter()
    .flatten()
}

/// Whether the configuration breaks no rule.
pub fn is_legal(shape: Shape, config: &Config, device: &Limits) -> bool {
    violations(shape, config, device).next().is_none()
}

/// The first rule that keeps the configuration from running, whatever DBCSR's loader says.
pub fn obstacle(shape: Shape, config: &Config, device: &Limits) -> Option<Violation> {
    violations(shape, config, device).find(|rule| rule.prevents_launch)
}

/// The generic kernel that DBCSR runs for a shape without an entry; `None` where it uses the CPU.
pub fn fallback(shape: Shape) -> Option<Config> {
    let generic = Config {
        algorithm: Algorithm::Medium,
        tile_m: 2,
        tile_n: 2,
        w: 0,
        v: 0,
        threads: 256,
        grouping: 30,
        minblocks: 1,
    };
    let (rows, columns) = generic.grid(shape);
    (shape.m.max(shape.n).max(shape.k) < 50 && rows * columns <= generic.threads).then_some(generic)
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
            ([2, 4, 8, 16, 32, 5, 33], "minblocks (33) exceeds the blocks of a multiprocessor (32)", false),
            ([2, 4, 8, 384, 32, 1, 1], "shared memory in bytes (49164) exceeds the limit (49152)", false),
            ([2, 4, 8, 16, 96, 5, 22], "threads * minblocks (2112) exceeds the limit (2048)", true),
            ([2, 4, 8, 1, 32, 5, 1], "tile_m (2) exceeds v (1)", true),
            ([2, 4, 3, 16, 32, 5, 1], "tile_n (4) exceeds w (3)", true),
        ] {
            let found = violations(shape, &config(Algorithm::LargeDb2, &values), &h100);
            assert_eq!(
                found.map(|v| (v.to_string(), v.refused_by_loader)).collect::<Vec<_>>(),
                [(message.into(), loader)]
            );
        }
    }

    #[test]
    fn the_fallback_ends_where_dbcsr_uses_the_cpu() {
        let exists = |m, n, k| fallback(Shape { m, n, k }).is_some();
        assert_eq!([exists(32, 32, 49), exists(32, 32, 50), exists(33, 32, 4)], [true, false, false]);
    }
}
