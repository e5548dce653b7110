//! The bytes that a batch of stacks moves, with a kernel that fetches no block twice.

use rustc_hash::FxHashSet;

use super::batch::Batch;
use super::stack::{Extent, Product};

/// The bytes of the blocks that some products touch, each block counted once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    /// Of A and B.
    pub operands: usize,
    /// Of C.
    pub results: usize,
}

/// Collects a [`Footprint`].
#[derive(Default)]
struct Blocks {
    a: FxHashSet<u32>,
    b: FxHashSet<u32>,
    c: FxHashSet<usize>,
}

impl Blocks {
    fn add(&mut self, products: &[Product], c_start: usize) {
        self.a.extend(products.iter().map(|product| product.a));
        self.b.extend(products.iter().map(|product| product.b));
        self.c.extend(products.iter().map(|product| c_start + product.c as usize));
    }

    fn footprint(&self, block: Extent) -> Footprint {
        Footprint {
            operands: size_of::<f64>() * (self.a.len() * block.a + self.b.len() * block.b),
            results: size_of::<f64>() * self.c.len() * block.c,
        }
    }
}

impl Batch {
    fn block(&self) -> Extent {
        Extent::of_blocks(self.stacks[0].shape)
    }

    /// That of all launches together.
    pub(crate) fn footprint(&self) -> Footprint {
        let mut blocks = Blocks::default();
        for launch in &self.launches {
            blocks.add(&self.stacks[launch.stack].products, launch.c_start);
        }
        blocks.footprint(self.block())
    }

    /// What passes between the multiprocessors and the second-level cache, if each takes an equal part of each stack
    /// and moves a block only once for it.
    pub(crate) fn cache_bytes(&self, multiprocessors: usize) -> usize {
        let bytes_of = |part: &[Product]| {
            let mut blocks = Blocks::default();
            blocks.add(part, 0);
            let Footprint { operands, results } = blocks.footprint(self.block());
            operands + results
        };
        let of_stack =
            |products: &[Product]| products.chunks(products.len().div_ceil(multiprocessors)).map(bytes_of).sum();
        let by_stack: Vec<usize> = self.stacks.iter().map(|stack| of_stack(&stack.products)).collect();
        self.launches.iter().map(|launch| by_stack[launch.stack]).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Shape;
    use crate::stacks::{Launch, Stack};

    #[test]
    fn a_block_counts_once_for_memory_and_once_a_part_for_the_cache() {
        // Blocks of 2, 3 and 6 elements. Both threads launch the stack, each into its own C.
        let pattern = [(0, 0, 0), (1, 1, 0), (0, 2, 1), (0, 0, 1)].map(|(a, b, c)| Product { a, b, c });
        let stacks = vec![Stack::of_pattern(Shape { m: 2, n: 3, k: 1 }, pattern)];
        let launches = [0, 1].map(|stream| Launch { stack: 0, stream, c_start: 12 * stream }).to_vec();
        let batch = Batch { stacks, launches, extent: Extent::default() };
        assert_eq!(batch.footprint(), Footprint { operands: 8 * (2 * 2 + 3 * 3), results: 8 * 4 * 6 });
        assert_eq!(batch.cache_bytes(2), 2 * 8 * ((2 * 2 + 2 * 3 + 6) + (2 + 2 * 3 + 6)));
    }
}
