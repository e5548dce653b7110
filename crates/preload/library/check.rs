//! Tries a kernel on a stack of its own, before it gets any of the program's.
//!
//! The elements are whole numbers, so the sums are exact in any order, and every element has to be equal.

use crate::driver::{Buffer, Result, Stream};
use crate::kernels::{GROUPING_CHUNK, Grouping, MIXED_WIDTH, Matrices, Multiplier, Stack, packed};
use crate::protocol::{Reason, Refusal, Sides};

/// More than two thread blocks of any kernel take, and an odd number.
const ENTRIES: usize = 1101;
/// More than one thread block groups.
const ENTRIES_TO_GROUP: usize = GROUPING_CHUNK + ENTRIES;
/// Elements lie within this of 0. With 80 depths in each of the entries, a sum stays below 2^53. A float is too short.
const LARGEST_ELEMENT: usize = 1 << 16;
/// Of A and of B, for each shape. The products of all pairs are worked out on the host.
const FACTOR_BLOCKS: usize = 3;
const C_BLOCKS: usize = 7;
/// The elements before and behind each block. It is odd, so that blocks have either alignment.
const GAP: usize = 33;
/// Holds any of the matrices and stacks.
const BUFFER_BYTES: usize = ENTRIES_TO_GROUP * MIXED_WIDTH * size_of::<i32>();

/// Each way through the general kernel: small and large tiles, several parts, and the least and the longest sides.
const MIXED_SIDES: [[u32; 3]; 6] = [[1, 1, 1], [13, 16, 17], [23, 5, 9], [80, 3, 80], [33, 47, 6], [7, 80, 4]];

/// Knuth's linear congruential generator of 64 bits.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % end
    }

    /// Appends a block and a gap to a matrix, and returns the block's offset.
    fn add_block(&mut self, matrix: &mut Vec<f64>, length: usize, in_gap: f64) -> usize {
        let offset = matrix.len();
        matrix.extend((0..length).map(|_| self.below(2 * LARGEST_ELEMENT) as f64 - LARGEST_ELEMENT as f64));
        matrix.extend([in_gap; GAP]);
        offset
    }
}

/// A pair of blocks of A and B, with their product.
struct Pair {
    a: usize,
    b: usize,
    product: Vec<f64>,
}

/// The blocks of one shape.
struct Blocks {
    sides: [u32; 3],
    pairs: Vec<Pair>,
    c: [usize; C_BLOCKS],
}

/// A stack with its matrices and its result. A read beside a block meets a NaN, and a write there is seen.
struct Problem {
    a: Vec<f64>,
    b: Vec<f64>,
    c: Vec<f64>,
    expected: Vec<f64>,
    entries: Vec<[i32; MIXED_WIDTH]>,
}

impl Problem {
    fn new(shapes: &[[u32; 3]]) -> Self {
        let mut random = Random(1);
        let mut problem = Self {
            a: vec![f64::NAN; GAP],
            b: vec![f64::NAN; GAP],
            c: vec![0.0; GAP],
            expected: Vec::new(),
            entries: Vec::new(),
        };
        let shapes: Vec<Blocks> = shapes.iter().map(|&sides| problem.add_blocks(sides, &mut random)).collect();
        problem.expected = problem.c.clone();
        while problem.entries.len() < ENTRIES {
            // The first half has runs, and the second no order.
            let run = if problem.entries.len() < ENTRIES / 2 { 1 + random.below(40) } else { 1 };
            problem.add_run(&shapes[random.below(shapes.len())], run, &mut random);
        }
        problem
    }

    fn add_blocks(&mut self, sides: [u32; 3], random: &mut Random) -> Blocks {
        let [m, n, k] = sides.map(|side| side as usize);
        let of_a = [(); FACTOR_BLOCKS].map(|()| random.add_block(&mut self.a, m * k, f64::NAN));
        let of_b = [(); FACTOR_BLOCKS].map(|()| random.add_block(&mut self.b, n * k, f64::NAN));
        let pair = |a: usize, b: usize| {
            let element = |i, j| (0..k).map(|l| self.a[a + l * m + i] * self.b[b + l * n + j]).sum();
            Pair { a, b, product: (0..m * n).map(|at| element(at % m, at / m)).collect() }
        };
        let pairs = of_a.into_iter().flat_map(|a| of_b.map(|b| pair(a, b))).collect();
        Blocks { sides, pairs, c: [(); C_BLOCKS].map(|()| random.add_block(&mut self.c, m * n, 0.0)) }
    }

    fn add_run(&mut self, blocks: &Blocks, length: usize, random: &mut Random) {
        let c = blocks.c[random.below(C_BLOCKS)];
        for _ in 0..length {
            let pair = &blocks.pairs[random.below(blocks.pairs.len())];
            for (sum, term) in self.expected[c..].iter_mut().zip(&pair.product) {
                *sum += term;
            }
            let [a, b, c] = [pair.a, pair.b, c].map(|offset| offset as i32 + 1);
            self.entries.push([a, b, c, packed(blocks.sides)]);
        }
    }
}

/// A stream and buffers of the library's own, in one context.
pub struct Testbed {
    stream: Stream,
    stack: Buffer,
    a: Buffer,
    b: Buffer,
    c: Buffer,
}

impl Testbed {
    pub fn new() -> Result<Self> {
        let buffer = || Buffer::new(BUFFER_BYTES);
        Ok(Self { stream: Stream::independent()?, stack: buffer()?, a: buffer()?, b: buffer()?, c: buffer()? })
    }

    fn upload<T>(&self, values: &[T], to: &Buffer) -> Result<()> {
        assert!(size_of_val(values) <= to.bytes);
        // SAFETY: there is room, and the values are not pinned.
        unsafe { self.stream.upload(values, to.address) }
    }

    /// `sides` are `None` for a mixed stack.
    fn upload_stack(&self, entries: &[[i32; MIXED_WIDTH]], sides: Option<Sides>) -> Result<(Stack, Vec<i32>)> {
        let stack = Stack { address: self.stack.address, size: entries.len(), sides, least_c_length: 1 };
        let integers: Vec<i32> = entries.iter().flat_map(|entry| &entry[..stack.width()]).copied().collect();
        self.upload(&integers, &self.stack)?;
        Ok((stack, integers))
    }

    /// On a stack of this shape, or on a mixed one.
    pub fn check_multiplier(&self, kernel: Multiplier, sides: Option<Sides>) -> Result<()> {
        let problem = match sides {
            Some(Sides { m, n, k }) => Problem::new(&[[m, n, k]]),
            None => Problem::new(&MIXED_SIDES),
        };
        let (stack, _) = self.upload_stack(&problem.entries, sides)?;
        self.upload(&problem.a, &self.a)?;
        self.upload(&problem.b, &self.b)?;
        self.upload(&problem.c, &self.c)?;
        let matrices = Matrices { a: self.a.address, b: self.b.address, c: self.c.address };
        // SAFETY: all was uploaded, and C is as long as it was.
        let found: Vec<f64> = unsafe {
            kernel.launch(self.stream, stack, matrices)?;
            self.stream.download(matrices.c, problem.c.len())?
        };
        match found.iter().zip(&problem.expected).filter(|(found, expected)| found != expected).count() {
            0 => Ok(()),
            wrong => Err(Refusal::new(Reason::FailedCheck, format!("{wrong} of {} elements are wrong", found.len()))),
        }
    }

    /// Each entry has to come out once. Their order matters for speed alone.
    pub fn check_grouping(&self, kernel: Grouping, sides: Option<Sides>) -> Result<()> {
        let mut random = Random(2);
        let entry = |index| [index, 2 * index, 1 + random.below(20_000) as i32, 3 * index];
        let entries: Vec<_> = (1..=ENTRIES_TO_GROUP as i32).map(entry).collect();
        let (stack, sent) = self.upload_stack(&entries, sides)?;
        self.upload(&vec![0; sent.len()], &self.a)?;
        // SAFETY: the stack was uploaded, and all buffers are equally long.
        let found: Vec<i32> = unsafe {
            kernel.launch(self.stream, stack, self.a.address)?;
            self.stream.download(self.a.address, sent.len())?
        };
        let mut found: Vec<&[i32]> = found.chunks(stack.width()).collect();
        found.sort_unstable();
        if found.concat() != sent {
            return Err(Refusal::new(Reason::FailedCheck, "entries are lost"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_problems_fit_the_buffers_and_their_sums_are_exact() {
        for problem in [Problem::new(&[[80, 80, 80]]), Problem::new(&MIXED_SIDES)] {
            assert_eq!(problem.entries.len(), ENTRIES);
            assert!([problem.a, problem.b, problem.c].iter().all(|matrix| size_of_val(&matrix[..]) <= BUFFER_BYTES));
        }
        const { assert!((80 * ENTRIES + 1) * LARGEST_ELEMENT.pow(2) < 1 << 53) };
    }
}
