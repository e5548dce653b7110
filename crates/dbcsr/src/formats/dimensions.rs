//! Shapes as files name them, which may be larger than any kernel serves.

use std::fmt;

use anyhow::{Result, ensure};
use serde::{Serialize, Serializer};

use crate::kernel::{MAX_DIMENSION, Shape};

/// The m, n and k of a product, which may be too large for a [`Shape`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Dimensions {
    /// Rows of A and C.
    pub m: u32,
    /// Columns of B and C.
    pub n: u32,
    /// Columns of A, rows of B.
    pub k: u32,
}

impl Dimensions {
    /// Refuses a dimension of 0.
    pub fn new(m: u32, n: u32, k: u32) -> Result<Self> {
        let dimensions = Self { m, n, k };
        ensure!(!dimensions.sides().contains(&0), "{dimensions} has a dimension 0");
        Ok(dimensions)
    }

    /// All three, for what treats them alike.
    pub(crate) fn sides(self) -> [u32; 3] {
        [self.m, self.n, self.k]
    }

    /// `None` if DBCSR's kernels do not serve it.
    pub fn shape(self) -> Option<Shape> {
        let Self { m, n, k } = self;
        let is_served = self.sides().iter().all(|side| (1..=MAX_DIMENSION).contains(side));
        is_served.then_some(Shape { m, n, k })
    }
}

impl From<Shape> for Dimensions {
    fn from(Shape { m, n, k }: Shape) -> Self {
        Self { m, n, k }
    }
}

impl fmt::Display for Dimensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.m, self.n, self.k)
    }
}

impl Serialize for Dimensions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
