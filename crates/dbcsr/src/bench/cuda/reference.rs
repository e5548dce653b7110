//! The elements of A, B and C, and a stack's products worked out on the CPU.

use ndarray::Array2;
use ndarray::linalg::general_mat_mul;
use rand::Rng;
use rayon::prelude::*;

use crate::kernel::{Shape, random};
use crate::stacks::{Extent, Product, Stack};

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

/// The sum of these products, in the layout of a C block.
fn sum_of<'a>(shape: Shape, products: impl IntoIterator<Item = &'a Product>, seeds: Seeds) -> Vec<f64> {
    let [m, n, k] = [shape.m, shape.n, shape.k].map(|side| side as usize);
    let mut c = Array2::zeros((n, m));
    for product in products {
        let a = Array2::from_shape_fn((k, m), |(l, i)| element(seeds.a, product.a as usize + l * m + i));
        let b = Array2::from_shape_fn((k, n), |(l, j)| element(seeds.b, product.b as usize + l * n + j));
        general_mat_mul(1.0, &b.t(), &a, 1.0, &mut c);
    }
    c.into_raw_vec_and_offset().0
}

/// What a stack adds to the C block at this offset.
pub(super) fn block_sum(stack: &Stack, c: u32, seeds: Seeds) -> Vec<f64> {
    sum_of(stack.shape, stack.products.iter().filter(|product| product.c == c), seeds)
}

/// What it adds to all of C, worked out on all cores.
pub(super) fn sums(stack: &Stack, seeds: Seeds) -> Vec<f64> {
    let mut products = stack.products.clone();
    products.sort_by_key(|product| product.c);
    let runs = products.par_chunk_by(|first, next| first.c == next.c);
    let blocks: Vec<(u32, Vec<f64>)> = runs.map(|run| (run[0].c, sum_of(stack.shape, run, seeds))).collect();
    let mut sums = vec![0.0; stack.extent().c];
    for (c, block) in blocks {
        sums[c as usize..][..Extent::of_blocks(stack.shape).c].copy_from_slice(&block);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Workload;
    use crate::stacks::Batch;

    #[test]
    fn the_sums_follow_the_documented_layout_also_where_a_block_has_several_runs() {
        let (m, n, k) = (3, 4, 5);
        let seeds = Seeds::new(1);
        let binned = Workload { stack_size: 400, ..Workload::LONE };
        let stack = Batch::new(Shape { m: 3, n: 4, k: 5 }, binned, None, 2).unwrap().stacks.remove(0);
        assert!(!stack.products.is_sorted_by_key(|product| product.c));
        let mut expected = vec![0.0; stack.extent().c];
        for entry in stack.entries().collect::<Vec<_>>().chunks(3) {
            let [a, b, c] = [0, 1, 2].map(|index| entry[index] as usize - 1);
            for (i, j, l) in (0..m * n * k).map(|at| (at % m, at / m % n, at / (m * n))) {
                expected[c + j * m + i] += element(seeds.a, a + l * m + i) * element(seeds.b, b + l * n + j);
            }
        }
        assert!(sums(&stack, seeds).iter().zip(expected).all(|(sum, expected)| (sum / expected - 1.0).abs() < 1e-14));
    }
}
