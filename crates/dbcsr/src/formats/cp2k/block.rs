//! One run's block of statistics: where it ends, and the stacks that it reports.

use super::line::{Count, Line};

/// What is known so far of the block that is being read.
#[derive(Default)]
pub(super) struct Block {
    pub first_line: usize,
    pub has_total: bool,
    has_header: bool,
    has_shapes: bool,
    products: Option<Count>,
    stacks: Option<Count>,
    gpu_stack_size: Option<f64>,
}

/// The stacks that went to the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct GpuStacks {
    pub count: f64,
    /// In all of them together.
    pub products: f64,
}

impl Block {
    pub fn starting_at(first_line: usize) -> Self {
        Self { first_line, ..Self::default() }
    }

    /// Whether this line belongs to the next run. Excerpts may lack the banner and the header.
    pub fn ends_before(&self, line: &Line) -> bool {
        match line {
            Line::Banner => true,
            Line::Header => self.has_statistics(),
            Line::Shape { .. } | Line::Skipped(_) => self.has_shapes && self.has_total,
            _ => false,
        }
    }

    /// Whether there is more to it than a banner or a stray line.
    pub fn has_statistics(&self) -> bool {
        self.has_header || self.has_shapes || self.has_total
    }

    /// Takes note of one of its lines.
    pub fn add(&mut self, line: &Line) {
        match *line {
            Line::Header => self.has_header = true,
            Line::Shape { .. } | Line::Skipped(_) => self.has_shapes = true,
            Line::Total => self.has_total = true,
            Line::Products(count) => self.products = Some(count),
            Line::Stacks(count) => self.stacks = Some(count),
            Line::GpuStackSize(size) => self.gpu_stack_size = Some(size),
            Line::Banner | Line::Setting { .. } | Line::MixedFlops(_) => {}
        }
    }

    /// `None` if no stack went to the GPU, or the block does not say.
    pub fn gpu_stacks(&self) -> Option<GpuStacks> {
        let counted = self.stacks.map_or(0.0, |stacks| stacks.gpu);
        let size = match (self.gpu_stack_size, self.products) {
            (Some(average), _) => average,
            // Logs before 2015 print no average, but exact counts.
            (None, Some(products)) if counted > 0.0 => products.gpu / counted,
            (None, _) => return None,
        };
        // An average counts even if its stacks were cut off, or rounded to 0.0%.
        let count = counted.max(1.0);
        (size > 0.0).then_some(GpuStacks { count, products: count * size })
    }
}
