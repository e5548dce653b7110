//! Stacks that were recorded in a run, for their own shape or as a pattern for any other.

use anyhow::{Result, ensure};
use kernelseer_core::stats::geometric_mean;
use serde::{Deserialize, Serialize};

use super::stack::{Extent, Stack};
use crate::kernel::binning::is_binned;
use crate::kernel::{Shape, StackKind, Workload};

/// The stacks of one or more files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedStacks {
    /// At least one.
    stacks: Vec<Recorded>,
}

/// A stack with its extent, which is asked for once for each of many shapes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Recorded {
    stack: Stack,
    extent: Extent,
}

impl Recorded {
    fn extent_for(&self, shape: Shape) -> Extent {
        if self.stack.shape == shape {
            return self.extent;
        }
        let own = Extent::of_blocks(self.stack.shape);
        let new = Extent::of_blocks(shape);
        let Extent { a, b, c } = self.extent;
        Extent { a: a / own.a * new.a, b: b / own.b * new.b, c: c / own.c * new.c }
    }

    fn stack_for(&self, shape: Shape) -> Stack {
        if self.stack.shape == shape { self.stack.clone() } else { Stack::of_pattern(shape, self.stack.pattern()) }
    }
}

impl RecordedStacks {
    /// Refuses none at all.
    pub fn new(stacks: Vec<Stack>) -> Result<Self> {
        ensure!(!stacks.is_empty(), "there is no stack");
        Ok(Self { stacks: stacks.into_iter().map(|stack| Recorded { extent: stack.extent(), stack }).collect() })
    }

    /// Their mean size, run and fill, on so many streams.
    pub fn workload(&self, streams: u32) -> Result<Workload> {
        let mut products = 0;
        let mut c_blocks = 0;
        let mut fills = Vec::new();
        for Recorded { stack, .. } in &self.stacks {
            let a = stack.distinct(|product| product.a);
            let b = stack.distinct(|product| product.b);
            let c = stack.distinct(|product| product.c);
            products += stack.products.len();
            c_blocks += c;
            // With M x K and K x N blocks and a fill p, these are pMK, pKN and MN, and the products p²MNK.
            fills.push(stack.products.len() as f64 / (a as f64 * b as f64 * c as f64).sqrt());
        }
        let mean_run = (products as f64 / c_blocks as f64).round() as u32;
        let fill_percent = (100.0 * geometric_mean(&fills).unwrap_or(1.0)).round().clamp(1.0, 100.0) as u32;
        let sized = Workload::new((products / self.stacks.len()) as u32, mean_run, mean_run)?;
        Workload { kind: StackKind::Recorded, ..sized }.with_fill(fill_percent)?.with_streams(streams)
    }

    /// Those of this very shape; else those that DBCSR orders as it would order this one; else all.
    fn nearest(&self, shape: Shape) -> impl Iterator<Item = &Recorded> {
        let distance = move |recorded: &Recorded| {
            let own = recorded.stack.shape;
            u8::from(own != shape) + u8::from(is_binned(own) != is_binned(shape))
        };
        let least = self.stacks.iter().map(distance).min();
        self.stacks.iter().filter(move |recorded| Some(distance(recorded)) == least)
    }

    /// What a shape's stacks reach of A, B and C. Refuses a shape whose offsets would not fit a stack's integers.
    pub fn extent(&self, shape: Shape) -> Result<Extent> {
        let extents = self.nearest(shape).map(|recorded| recorded.extent_for(shape));
        let extent = extents.fold(Extent::default(), Extent::union);
        let elements = extent.a.max(extent.b).max(extent.c);
        ensure!(
            elements <= i32::MAX as usize,
            "with {shape}, the blocks reach {elements} elements, and a kernel's offsets end at {}",
            i32::MAX
        );
        Ok(extent)
    }

    /// The stacks to time a shape on.
    pub(super) fn for_shape(&self, shape: Shape) -> Result<Vec<Stack>> {
        self.extent(shape)?;
        Ok(self.nearest(shape).map(|recorded| recorded.stack_for(shape)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stacks::{Batch, Product};

    fn cube(side: u32) -> Shape {
        Shape { m: side, n: side, k: side }
    }

    fn one_product(side: u32, a: u32) -> Stack {
        Stack { shape: cube(side), products: vec![Product { a, b: 0, c: 0 }] }
    }

    #[test]
    fn a_shape_gets_its_own_stacks_or_else_the_pattern_of_those_ordered_alike() {
        let recorded = RecordedStacks::new(vec![one_product(20, 1207), one_product(5, 50)]).unwrap();
        assert_eq!(recorded.for_shape(cube(20)).unwrap(), [one_product(20, 1207)]);
        // Blocks 3 and 2.
        assert_eq!(recorded.for_shape(cube(30)).unwrap(), [one_product(30, 2700)]);
        assert_eq!(recorded.for_shape(cube(4)).unwrap(), [one_product(4, 32)]);
        assert_eq!(recorded.extent(cube(30)).unwrap(), one_product(30, 2700).extent());
    }

    #[test]
    fn a_pattern_whose_offsets_would_overflow_is_refused() {
        let recorded = RecordedStacks::new(vec![one_product(1, 1_000_000)]).unwrap();
        assert!(recorded.for_shape(cube(40)).is_ok());
        assert!(recorded.for_shape(cube(80)).unwrap_err().to_string().contains("6400006400 elements"));
    }

    #[test]
    fn the_summary_of_generated_stacks_is_their_workload() {
        let stacks = Batch::new(cube(23), Workload::FULL, None, 0).unwrap().stacks;
        let summary = RecordedStacks::new(stacks).unwrap().workload(8).unwrap();
        assert_eq!((summary.stack_size, summary.run_min, summary.streams), (30_000, 20, 8));
        assert!(summary.fill_percent.abs_diff(60) <= 2, "{summary:?}");
    }
}
