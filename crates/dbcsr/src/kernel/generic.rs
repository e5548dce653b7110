//! What DBCSR runs for a shape without an entry.

use super::algorithm::Algorithm;
use super::config::Config;
use super::shape::Shape;

/// The generic kernel's name in stored files and JSON.
pub const KEY: &str = "fallback";

const CONFIG: Config =
    Config { algorithm: Algorithm::Medium, tile_m: 2, tile_n: 2, w: 0, v: 0, threads: 256, grouping: 30, minblocks: 1 };
/// From this dimension on, DBCSR prefers the CPU to its generic kernel.
const CPU_DIMENSION: u32 = 50;

/// The generic kernel that DBCSR runs for a shape without an entry; `None` where it uses the CPU.
pub fn generic_kernel(shape: Shape) -> Option<Config> {
    let is_small = shape.m.max(shape.n).max(shape.k) < CPU_DIMENSION;
    let has_threads = CONFIG.tile_count(shape) <= CONFIG.threads;
    (is_small && has_threads).then_some(CONFIG)
}

/// The stored name of a rival or a method, as the user reads it.
pub fn in_words(name: &str) -> &str {
    if name == KEY { "generic kernel" } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_ends_where_dbcsr_uses_the_cpu() {
        let exists = |m, n, k| generic_kernel(Shape { m, n, k }).is_some();
        assert_eq!([exists(32, 32, 49), exists(32, 32, 50), exists(33, 32, 4)], [true, false, false]);
    }
}
