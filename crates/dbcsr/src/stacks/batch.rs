//! The launches of one timing: which stacks, on which streams, and into which buffer of C.

use anyhow::{Context, Result};

use super::recorded::RecordedStacks;
use super::stack::{Extent, Product, Stack};
use super::{multiplication, random};
use crate::kernel::{Shape, StackKind, Workload};

/// A batch has about this many multiplications, which take an H100 a millisecond: long beside starting the streams,
/// and short beside compiling the kernel.
const BATCH_MULTIPLICATIONS: u64 = 4_000_000_000;
/// But a stream launches at most this many generated stacks, since queueing takes the host's time.
const MOST_ROUNDS: u64 = 4;
/// Recorded stacks are launched at least this often in all, since they are what a table is judged by.
const LEAST_RECORDED_LAUNCHES: usize = 16;
/// Threads share their blocks of A, B or C where their own would take more elements than this: 256 MB, which is
/// several times any cache.
const MOST_ELEMENTS: usize = 32 << 20;

/// One kernel launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Its place among the batch's stacks.
    pub stack: usize,
    /// From 0.
    pub stream: usize,
    /// Where in C its thread's buffer starts.
    pub c_start: usize,
}

/// The stacks of one shape and workload. The streams take them in turn, and start again when all are taken.
#[derive(Debug)]
pub struct Batch {
    /// At least one.
    pub stacks: Vec<Stack>,
    /// In the order in which they are queued.
    pub launches: Vec<Launch>,
    /// What they reach of A, B and C.
    pub extent: Extent,
}

/// How many buffers of this length the threads have between them.
fn buffers(length: usize) -> usize {
    (MOST_ELEMENTS / length).max(1)
}

/// Stacks with the pattern of the `first`. Each has its own rows of A, and those of one round share their blocks of B.
fn of_each_thread(first: &Stack, streams: usize, rounds: usize) -> Vec<Stack> {
    let extent = first.extent();
    let shifted = |place: usize| {
        let a_start = (place % buffers(extent.a) * extent.a) as u32;
        let b_start = (place / streams % buffers(extent.b) * extent.b) as u32;
        let shift = |&Product { a, b, c }: &Product| Product { a: a + a_start, b: b + b_start, c };
        Stack { shape: first.shape, products: first.products.iter().map(shift).collect() }
    };
    (0..streams * rounds).map(shifted).collect()
}

impl Batch {
    /// The same arguments give the same batch. Only a recorded workload needs `recorded`.
    pub fn new(shape: Shape, workload: Workload, recorded: Option<&RecordedStacks>, seed: u64) -> Result<Self> {
        let streams = usize::from(workload.streams);
        let per_round = u64::from(shape.m * shape.n * shape.k) * u64::from(workload.stack_size) * streams as u64;
        let mut rounds = BATCH_MULTIPLICATIONS.div_ceil(per_round).min(MOST_ROUNDS) as usize;
        let mut random = crate::kernel::random(seed, shape.id() << 32 | u64::from(workload.stack_size));
        let stacks = match workload.kind {
            StackKind::Random => vec![random::stack(shape, workload, &mut random)],
            StackKind::Generated => {
                of_each_thread(&multiplication::stack(shape, workload, &mut random), streams, rounds)
            }
            StackKind::Recorded => {
                let stacks = recorded.context("no recorded stacks were named")?.for_shape(shape)?;
                rounds = rounds.max(stacks.len().max(LEAST_RECORDED_LAUNCHES).div_ceil(streams));
                stacks
            }
        };
        let launches = if workload.is_lone_random() { 1 } else { streams * rounds };
        Ok(Self::dealt(stacks, streams, launches))
    }

    fn dealt(stacks: Vec<Stack>, streams: usize, launches: usize) -> Self {
        let mut extent = stacks.iter().map(Stack::extent).fold(Extent::default(), Extent::union);
        let c_buffers = buffers(extent.c).min(streams);
        let launch = |place: usize| {
            let stream = place % streams;
            Launch { stack: place % stacks.len(), stream, c_start: stream % c_buffers * extent.c }
        };
        let launches = (0..launches).map(launch).collect();
        extent.c *= c_buffers;
        Self { stacks, launches, extent }
    }

    /// The products of all launches.
    pub fn products(&self) -> usize {
        self.launches.iter().map(|launch| self.stacks[launch.stack].products.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_have_their_own_a_and_c_and_share_b_within_a_round() {
        let batch = Batch::new(Shape { m: 23, n: 23, k: 23 }, Workload::FULL, None, 0).unwrap();
        assert_eq!((batch.launches.len(), batch.products()), (16, 16 * 30_000));
        let one = batch.stacks[0].extent();
        assert_eq!(batch.extent, Extent { a: 16 * one.a, b: 2 * one.b, c: 8 * one.c });
        assert_eq!(batch.launches[9], Launch { stack: 9, stream: 1, c_start: one.c });
        assert_eq!(batch.stacks[7].extent().b, one.b);
    }

    #[test]
    fn a_seed_fixes_the_stacks() {
        let stacks = |seed| Batch::new(Shape { m: 5, n: 5, k: 5 }, Workload::FULL, None, seed).unwrap().stacks;
        assert!(stacks(1) == stacks(1) && stacks(1) != stacks(2));
    }

    #[test]
    fn the_largest_workload_keeps_its_offsets_within_32_bits() {
        let workload = Workload { stack_size: 100_000, run_min: 1, run_max: 1, fill_percent: 1, ..Workload::FULL };
        let Extent { a, b, c } = Batch::new(Shape { m: 80, n: 80, k: 80 }, workload, None, 0).unwrap().extent;
        assert!(a.max(b).max(c) <= 100_000 * 6400);
    }
}
