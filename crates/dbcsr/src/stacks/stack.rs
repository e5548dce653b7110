//! One stack, and the memory that it reaches.

use serde::{Deserialize, Serialize};

use crate::kernel::Shape;

/// Where the three blocks of a product lie. In a stack these are element offsets from 0, and in a pattern the numbers
/// of blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Product {
    /// In A.
    pub a: u32,
    /// In B.
    pub b: u32,
    /// In C.
    pub c: u32,
}

/// A count of elements for each of the three matrices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    /// Of A.
    pub a: usize,
    /// Of B.
    pub b: usize,
    /// Of C.
    pub c: usize,
}

impl Extent {
    /// Of one block each.
    pub fn of_blocks(Shape { m, n, k }: Shape) -> Self {
        Self { a: (m * k) as usize, b: (n * k) as usize, c: (m * n) as usize }
    }

    /// What holds both.
    pub fn union(self, other: Self) -> Self {
        Self { a: self.a.max(other.a), b: self.b.max(other.b), c: self.c.max(other.c) }
    }
}

/// Products of one shape, in the order in which the GPU gets them. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    /// Of each product.
    pub shape: Shape,
    /// Their element offsets.
    pub products: Vec<Product>,
}

impl Stack {
    /// The stack whose blocks lie side by side, in the order of their numbers in the pattern.
    pub(super) fn of_pattern(shape: Shape, pattern: impl IntoIterator<Item = Product>) -> Self {
        let Shape { m, n, k } = shape;
        let offsets = |Product { a, b, c }| Product { a: a * m * k, b: b * n * k, c: c * m * n };
        Self { shape, products: pattern.into_iter().map(offsets).collect() }
    }

    /// Its products by the numbers of their blocks, which fit any shape.
    pub(super) fn pattern(&self) -> impl Iterator<Item = Product> {
        let Shape { m, n, k } = self.shape;
        self.products.iter().map(move |product| Product {
            a: product.a / (m * k),
            b: product.b / (n * k),
            c: product.c / (m * n),
        })
    }

    /// The elements up to the end of its last blocks.
    pub fn extent(&self) -> Extent {
        let block = Extent::of_blocks(self.shape);
        let end = |product: &Product| Extent {
            a: product.a as usize + block.a,
            b: product.b as usize + block.b,
            c: product.c as usize + block.c,
        };
        self.products.iter().map(end).fold(Extent::default(), Extent::union)
    }

    /// As kernels read it: three one-based offsets for each product.
    pub fn entries(&self) -> impl Iterator<Item = i32> {
        self.products.iter().flat_map(|product| [product.a, product.b, product.c]).map(|offset| offset as i32 + 1)
    }

    /// How many different blocks it has of one matrix.
    pub(super) fn distinct(&self, offset: impl Fn(&Product) -> u32) -> usize {
        let mut offsets: Vec<u32> = self.products.iter().map(offset).collect();
        offsets.sort_unstable();
        offsets.dedup();
        offsets.len()
    }
}
