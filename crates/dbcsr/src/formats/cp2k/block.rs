//! One run's block of statistics, with the settings above it and the timing report below.

use super::line::{Count, Line, flops_of_product};
use super::settings::Settings;
use super::timing::Timing;

/// What is known so far of the block that is being read.
#[derive(Default)]
pub(super) struct Block {
    pub first_line: usize,
    pub has_total: bool,
    pub timing: Option<Timing>,
    settings: Settings,
    has_header: bool,
    has_shapes: bool,
    shape_flops: f64,
    shape_products: u128,
    has_gpu_flops: bool,
    has_mixed_flops: bool,
    mixed_products: Option<Count>,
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
    pub fn starting_at(first_line: usize, settings: Settings) -> Self {
        Self { first_line, settings, ..Self::default() }
    }

    /// Whether this line belongs to the next run. Excerpts may lack the banner and the header.
    pub fn ends_before(&self, line: &Line) -> bool {
        match line {
            Line::Banner => true,
            Line::Header => self.has_statistics(),
            Line::Setting(_) => self.has_total,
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
            Line::Shape { dimensions, flops, .. } => {
                self.has_shapes = true;
                self.shape_flops += flops.all as f64;
                self.shape_products += flops.all / flops_of_product(dimensions);
                self.has_gpu_flops |= flops.gpu > 0.0;
            }
            Line::Skipped(_) => self.has_shapes = true,
            Line::MixedFlops(flops) => self.has_mixed_flops = flops.all > 0,
            Line::MixedProducts(count) => self.mixed_products = Some(count),
            Line::Total => self.has_total = true,
            Line::Products(count) => self.products = Some(count),
            Line::Stacks(count) => self.stacks = Some(count),
            Line::GpuStackSize(size) => self.gpu_stack_size = Some(size),
            Line::Banner | Line::Setting(_) | Line::TimingHeader => {}
        }
    }

    /// Those of its shapes.
    pub fn flops(&self) -> f64 {
        self.shape_flops
    }

    /// Flops on a GPU show that there was one, even in an excerpt.
    pub fn settings(&self) -> Settings {
        let has_gpu = if self.has_gpu_flops { Some(true) } else { self.settings.has_gpu };
        Settings { has_gpu, ..self.settings }
    }

    /// From their own row, or else what the shapes leave of all products.
    pub fn mixed_products(&self) -> Option<Count> {
        let all = self.products.filter(|_| self.has_mixed_flops);
        self.mixed_products.or(all.map(|count| Count { all: count.all.saturating_sub(self.shape_products), gpu: 0.0 }))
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
