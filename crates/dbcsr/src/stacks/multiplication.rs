//! A stack like DBCSR's: the first products of one thread's multiplication of two block-sparse matrices.
//!
//! DBCSR halves the longest dimension until few blocks are left, and then goes through A's rows, their blocks, and the
//! blocks of B that these meet. A block of C gets its place when it is first touched. So a stack reuses few blocks.

use std::ops::Range;

use rand::Rng;

use super::order::arrange;
use super::stack::{Product, Stack};
use crate::kernel::{Random, Shape, Workload};

/// DBCSR stops halving at this many blocks of A and of B.
const LEAF_BLOCKS: f32 = 512.0;

/// Which blocks of a matrix are set. They are numbered row by row.
struct BlockMatrix {
    /// For each row, the number of its first block; and then the count of all.
    row_starts: Vec<usize>,
    /// Of each block.
    columns: Vec<u32>,
}

impl BlockMatrix {
    fn random(rows: u32, columns: u32, fill: f32, random: &mut Random) -> Self {
        let mut matrix = Self { row_starts: vec![0], columns: Vec::new() };
        for _ in 0..rows {
            // The gaps between set blocks are geometric, so a sparse matrix takes few draws.
            let mut gap = || ((1.0 - random.random::<f32>()).ln() / (1.0 - fill).ln()) as u32;
            let mut column = gap();
            while column < columns {
                matrix.columns.push(column);
                column += 1 + gap();
            }
            matrix.row_starts.push(matrix.columns.len());
        }
        matrix
    }

    /// The numbers of a row's blocks within these columns.
    fn blocks(&self, row: u32, columns: &Range<u32>) -> Range<usize> {
        let start = self.row_starts[row as usize];
        let of_row = &self.columns[start..self.row_starts[row as usize + 1]];
        let first_from = |limit: u32| start + of_row.partition_point(|&column| column < limit);
        first_from(columns.start)..first_from(columns.end)
    }
}

/// A part of a multiplication, in blocks.
#[derive(Clone)]
struct Part {
    rows: Range<u32>,
    columns: Range<u32>,
    inner: Range<u32>,
}

impl Part {
    /// Its halves along its longest dimension.
    fn halves(&self) -> [Self; 2] {
        let halve = |range: &Range<u32>| {
            let middle = range.start + range.len() as u32 / 2;
            [range.start..middle, middle..range.end]
        };
        if self.columns.len() >= self.rows.len().max(self.inner.len()) {
            halve(&self.columns).map(|columns| Self { columns, ..self.clone() })
        } else if self.inner.len() >= self.rows.len() {
            halve(&self.inner).map(|inner| Self { inner, ..self.clone() })
        } else {
            halve(&self.rows).map(|rows| Self { rows, ..self.clone() })
        }
    }
}

struct Multiplication {
    a: BlockMatrix,
    b: BlockMatrix,
    fill: f32,
    /// Of C.
    columns: u32,
    /// Row by row, the number of each block of C that has been touched.
    c_blocks: Vec<Option<u32>>,
    touched: u32,
    pattern: Vec<Product>,
}

impl Multiplication {
    /// All products of random matrices of this extent.
    fn pattern(whole: &Part, fill: f32, random: &mut Random) -> Vec<Product> {
        let mut multiplication = Self {
            a: BlockMatrix::random(whole.rows.end, whole.inner.end, fill, random),
            b: BlockMatrix::random(whole.inner.end, whole.columns.end, fill, random),
            fill,
            columns: whole.columns.end,
            c_blocks: vec![None; whole.rows.len() * whole.columns.len()],
            touched: 0,
            pattern: Vec::new(),
        };
        multiplication.multiply(whole);
        multiplication.pattern
    }

    fn multiply(&mut self, part: &Part) {
        let most_blocks = self.fill * (part.inner.len() * part.rows.len().max(part.columns.len())) as f32;
        if most_blocks > LEAF_BLOCKS {
            return part.halves().iter().for_each(|half| self.multiply(half));
        }
        for row in part.rows.clone() {
            for a in self.a.blocks(row, &part.inner) {
                for b in self.b.blocks(self.a.columns[a], &part.columns) {
                    let c = self.c_block(row, self.b.columns[b]);
                    self.pattern.push(Product { a: a as u32, b: b as u32, c });
                }
            }
        }
    }

    fn c_block(&mut self, row: u32, column: u32) -> u32 {
        *self.c_blocks[(row * self.columns + column) as usize].get_or_insert_with(|| {
            self.touched += 1;
            self.touched - 1
        })
    }
}

/// Gives the blocks that occur numbers without gaps, in the same order.
fn close_gaps(pattern: &mut [Product], block: impl Fn(&mut Product) -> &mut u32) {
    let blocks = pattern.iter_mut().map(|product| *block(product) + 1).max().unwrap_or(0);
    let mut numbers = vec![0; blocks as usize];
    for product in pattern.iter_mut() {
        numbers[*block(product) as usize] = 1;
    }
    let mut next = 0;
    for number in &mut numbers {
        next += std::mem::replace(number, next);
    }
    for product in pattern {
        let block = block(product);
        *block = numbers[*block as usize];
    }
}

/// C is about square, and the inner dimension is as long as gives a C block the workload's mean run of products.
pub(super) fn stack(shape: Shape, workload: Workload, random: &mut Random) -> Stack {
    let size = workload.stack_size as usize;
    let fill = f32::from(workload.fill_percent) / 100.0;
    let run = workload.mean_run().min(size as f32);
    let c_blocks = size as f32 / run;
    let columns = c_blocks.sqrt().ceil();
    let mut whole = Part {
        rows: 0..(c_blocks / columns).ceil() as u32,
        columns: 0..columns as u32,
        inner: 0..workload.inner_blocks(),
    };

    let mut pattern = Multiplication::pattern(&whole, fill, random);
    while pattern.len() < size {
        whole.rows.end += 1;
        pattern = Multiplication::pattern(&whole, fill, random);
    }
    pattern.truncate(size);
    // In a very sparse matrix most blocks meet none, and their offsets might not fit 32 bits.
    close_gaps(&mut pattern, |product| &mut product.a);
    close_gaps(&mut pattern, |product| &mut product.b);

    let mut stack = Stack::of_pattern(shape, pattern);
    arrange(&mut stack);
    stack
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::random;

    fn cube(side: u32) -> Shape {
        Shape { m: side, n: side, k: side }
    }

    fn mean_run(stack: &Stack) -> f32 {
        stack.products.len() as f32 / stack.products.chunk_by(|first, next| first.c == next.c).count() as f32
    }

    #[test]
    fn a_full_stack_reuses_its_blocks_as_dbcsrs_do() {
        let sorted = stack(cube(23), Workload::FULL, &mut random(0, 0));
        assert!(sorted.products.is_sorted_by_key(|product| product.c));
        // The recorded ones have runs of 19 to 23, and 900 to 3,100 blocks of each operand.
        assert!((19.0..23.0).contains(&mean_run(&sorted)), "{}", mean_run(&sorted));
        let blocks = [sorted.distinct(|product| product.a), sorted.distinct(|product| product.b)];
        assert!(blocks.iter().all(|&count| (count as f32 / Workload::FULL.distinct_blocks() - 1.0).abs() < 0.1));
        // Binned, they have runs of 4 to 12.
        let binned = stack(cube(6), Workload::FULL, &mut random(0, 0));
        assert!((4.0..12.0).contains(&mean_run(&binned)), "{}", mean_run(&binned));
    }

    #[test]
    fn any_workload_gives_a_stack_of_its_size_with_each_product_once() {
        let mut random = random(1, 0);
        let extreme = |stack_size, run, fill_percent| Workload {
            stack_size,
            run_min: run,
            run_max: run,
            fill_percent,
            ..Workload::FULL
        };
        let mut workloads = vec![extreme(1, 1, 1), extreme(1, 500, 100), extreme(100_000, 1, 1), extreme(300, 300, 1)];
        workloads.extend((0..30).map(|_| Workload::sample(&mut random)));
        for workload in workloads {
            let stack = stack(cube(80), workload, &mut random);
            let mut pairs: Vec<(u32, u32)> = stack.products.iter().map(|product| (product.a, product.b)).collect();
            pairs.sort_unstable();
            pairs.dedup();
            assert_eq!([pairs.len(), stack.products.len()], [workload.stack_size as usize; 2], "{workload}");
            assert_eq!(stack.extent().a, 6400 * stack.distinct(|product| product.a));
        }
    }
}
