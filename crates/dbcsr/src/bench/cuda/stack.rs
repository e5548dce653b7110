//! A random stack on the host, and its products worked out on the CPU.

use ndarray::Array2;
use ndarray::linalg::general_mat_mul;
use rand::Rng;
use rayon::prelude::*;

use crate::kernel::features::OPERAND_BLOCKS;
use crate::kernel::{Shape, Workload, random};

/// Element `index` of a seeded sequence, uniform in 0.25..1.25 (SplitMix64). `harness.cu` has its twin.
pub(super) fn element(seed: u64, index: usize) -> f64 {
    let mut z = seed.wrapping_add((index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    0.25 + ((z ^ (z >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}

/// The seeds of the elements of A, B and the initial C.
#[derive(Clone, Copy)]
pub(super) struct Seeds {
    pub a: u64,
    pub b: u64,
    pub c: u64,
}

impl Seeds {
    pub fn new(seed: u64) -> Self {
        let [a, b, c] = random(seed, 0).random();
        Self { a, b, c }
    }
}

/// Products of random A and B blocks, in runs that each have a C block of their own.
pub(super) struct Stack {
    shape: Shape,
    /// Three one-based element offsets for each product.
    pub entries: Vec<i32>,
    /// The index of each run's first product, and then the number of products.
    starts: Vec<usize>,
}

impl Stack {
    pub fn new(shape: Shape, workload: Workload, seed: u64) -> Self {
        let Shape { m, n, k } = shape;
        let mut random = random(seed, shape.id() << 32 | u64::from(workload.stack_size));
        let mut stack = Self { shape, entries: Vec::with_capacity(3 * workload.stack_size as usize), starts: vec![0] };
        for (c, length) in workload.runs(&mut random).into_iter().enumerate() {
            for _ in 0..length {
                let a = random.random_range(0..OPERAND_BLOCKS);
                let b = random.random_range(0..OPERAND_BLOCKS);
                stack.entries.extend([a * m * k, b * n * k, c as u32 * m * n].map(|offset| offset as i32 + 1));
            }
            stack.starts.push(stack.entries.len() / 3);
        }
        stack
    }

    pub fn runs(&self) -> usize {
        self.starts.len() - 1
    }

    /// The elements of one C block.
    pub fn block_length(&self) -> usize {
        (self.shape.m * self.shape.n) as usize
    }

    /// The sum of one run's products, in C's layout.
    pub fn run_sum(&self, run: usize, seeds: Seeds) -> Vec<f64> {
        let [m, n, k] = [self.shape.m, self.shape.n, self.shape.k].map(|side| side as usize);
        let mut c = Array2::zeros((n, m));
        for entry in self.entries[3 * self.starts[run]..3 * self.starts[run + 1]].chunks(3) {
            let a = Array2::from_shape_fn((k, m), |(l, i)| element(seeds.a, entry[0] as usize - 1 + l * m + i));
            let b = Array2::from_shape_fn((k, n), |(l, j)| element(seeds.b, entry[1] as usize - 1 + l * n + j));
            general_mat_mul(1.0, &b.t(), &a, 1.0, &mut c);
        }
        c.into_raw_vec_and_offset().0
    }

    /// The sums of all runs, on all cores.
    pub fn sums(&self, seeds: Seeds) -> Vec<f64> {
        let mut sums = vec![0.0; self.runs() * self.block_length()];
        let blocks = sums.par_chunks_mut(self.block_length()).enumerate();
        blocks.for_each(|(run, block)| block.copy_from_slice(&self.run_sum(run, seeds)));
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sums_follow_the_documented_layout() {
        let (m, n, k) = (3, 4, 5);
        let seeds = Seeds::new(1);
        let stack = Stack::new(Shape { m: 3, n: 4, k: 5 }, Workload::new(40, 1, 7).unwrap(), 2);
        let mut expected = vec![0.0; stack.runs() * m * n];
        for entry in stack.entries.chunks(3) {
            let [a, b, c] = [0, 1, 2].map(|index| entry[index] as usize - 1);
            for (i, j, l) in (0..m * n * k).map(|at| (at % m, at / m % n, at / (m * n))) {
                expected[c + j * m + i] += element(seeds.a, a + l * m + i) * element(seeds.b, b + l * n + j);
            }
        }
        assert!(stack.sums(seeds).iter().zip(expected).all(|(sum, expected)| (sum / expected - 1.0).abs() < 1e-14));
    }
}
