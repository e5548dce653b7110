//! The highest speed that a card allows a shape, from its measured rates and the shape's own stacks.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::kernel::Workload;
use crate::stacks::Batch;

/// What the card reached in kernels that use only one resource.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peaks {
    /// On its tensor cores, if they take doubles.
    pub fp64_gflops: f64,
    /// Reading its second-level cache.
    pub cache_gbs: f64,
    /// Reading its memory.
    pub memory_gbs: f64,
    /// The size of that cache.
    pub cache_bytes: usize,
}

/// What a card can run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Resource {
    /// Its FP64 units.
    Arithmetic,
    /// The bandwidth of its second-level cache.
    Cache,
    /// That of its memory.
    Memory,
}

/// The speed at which the first resource runs out. Launches take time too, which small stacks cannot hide.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    /// That resource.
    pub resource: Resource,
    /// That speed.
    pub gflops: f64,
}

impl Peaks {
    /// For a batch of this workload, on a card with so many multiprocessors.
    pub(super) fn limit(&self, batch: &Batch, workload: Workload, multiprocessors: u32) -> Limit {
        let flops = batch.stacks[0].shape.flops() * batch.products() as f64;
        let footprint = batch.footprint();
        // C is read and written. A lone random stack finds the cache warm, and any other may leave C in it.
        let in_cache =
            if workload.is_lone_random() { self.cache_bytes } else { self.cache_bytes.min(footprint.results) };
        let memory_bytes = (footprint.operands + 2 * footprint.results).saturating_sub(in_cache);
        let cache_bytes = batch.cache_bytes(multiprocessors as usize);
        let limits = [
            Limit { resource: Resource::Arithmetic, gflops: self.fp64_gflops },
            Limit { resource: Resource::Cache, gflops: self.cache_gbs * flops / cache_bytes as f64 },
            Limit { resource: Resource::Memory, gflops: self.memory_gbs * flops / memory_bytes as f64 },
        ];
        limits.into_iter().min_by(|a, b| a.gflops.total_cmp(&b.gflops)).expect("there are three")
    }
}

impl fmt::Display for Peaks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fp64_gflops, cache_gbs, memory_gbs, .. } = self;
        write!(
            f,
            "{fp64_gflops:.0} GFLOP/s, {cache_gbs:.0} GB/s from its cache and {memory_gbs:.0} GB/s from its memory"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Shape;

    #[test]
    fn thin_blocks_meet_the_cache_large_ones_the_arithmetic_and_random_ones_the_memory() {
        let peaks = Peaks { fp64_gflops: 64e3, cache_gbs: 8e3, memory_gbs: 3e3, cache_bytes: 50 << 20 };
        let limit = |side, workload| {
            let batch = Batch::new(Shape { m: side, n: side, k: side }, workload, None, 0).unwrap();
            peaks.limit(&batch, workload, 132)
        };
        assert_eq!(limit(80, Workload::FULL), Limit { resource: Resource::Arithmetic, gflops: 64e3 });
        assert_eq!(limit(40, Workload::TUNING).resource, Resource::Memory);
        // Without any reuse, 16x16x16 does two flops a byte, and with each block of A used for ever, four.
        let thin = limit(16, Workload::FULL);
        assert!(thin.resource == Resource::Cache && (16e3..32e3).contains(&thin.gflops), "{thin:?}");
    }
}
