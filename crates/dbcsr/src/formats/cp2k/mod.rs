//! The `DBCSR STATISTICS` blocks of CP2K outputs, read in a stream and summed.

mod line;
mod scan;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use line::{Count, KEYWORDS, Line};

use crate::formats::Dimensions;

/// A real run has hundreds. This keeps the memory below 100 MB.
const MAX_SHAPES: usize = 200_000;
const MAX_WARNINGS: usize = 10;

/// What runs did with one shape.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// Floating-point operations. Sums over many runs pass 64 bits.
    pub flops: u128,
    gpu_flops: f64,
    /// Whether a run marked it as having used the generic kernel.
    pub generic: bool,
}

impl Usage {
    /// The part of the flops that the GPU did, to a log's one decimal of a per cent.
    pub fn gpu_share(&self) -> f64 {
        self.gpu_flops / self.flops.max(1) as f64
    }
}

/// The statistics of one or more runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    /// The blocks that were read, one for each run.
    pub blocks: usize,
    /// Each shape once.
    pub shapes: BTreeMap<Dimensions, Usage>,
    /// The flops in stacks of mixed shapes, which no GPU kernel takes.
    pub mixed_flops: u128,
    /// Whether a run merged blocks into larger ones, as GPU runs do not by default.
    pub densified: bool,
    /// Shapes' rows that could not be used.
    pub skipped_rows: usize,
    /// Whether any line shows that a file comes from CP2K.
    pub(crate) from_cp2k: bool,
    gpu_products: f64,
    gpu_stacks: f64,
    warnings: Vec<String>,
    further_warnings: usize,
}

/// What is known so far of the block that is being read.
#[derive(Default)]
struct Block {
    first_line: usize,
    has_header: bool,
    has_shapes: bool,
    has_total: bool,
    products: Option<Count>,
    stacks: Option<Count>,
    gpu_stack_size: Option<f64>,
}

impl Block {
    /// Whether this line belongs to the next run. Excerpts may lack the banner and the header.
    fn ends_before(&self, line: &Line) -> bool {
        match line {
            Line::Banner => true,
            Line::Header => self.has_header || self.has_shapes || self.has_total,
            Line::Shape { .. } | Line::Skipped(_) => self.has_shapes && self.has_total,
            _ => false,
        }
    }
}

impl Log {
    /// Sums the blocks of these files, each of which must have one.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut log = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            let before = log.blocks;
            log.add(path)?;
            ensure!(log.blocks > before, Self::lacks_block(path));
        }
        Ok(log)
    }

    pub(crate) fn lacks_block(path: &Path) -> String {
        format!(
            "{}: there is no DBCSR STATISTICS block. CP2K prints it at the end of a run, \
             so a run that was killed or is still going has none",
            path.display()
        )
    }

    /// Adds the blocks of a file, if it has any.
    pub(crate) fn add(&mut self, path: &Path) -> Result<()> {
        let mut open = None::<Block>;
        let visit = |number: usize, bytes: &[u8]| {
            let place = || format!("{}, line {number}", path.display());
            let Some(line) = Line::read(bytes) else { return Ok(()) };
            if let Line::Setting { densification } = line {
                (self.from_cp2k, self.densified) = (true, self.densified || densification);
                return Ok(());
            }
            self.close(open.take_if(|block| block.ends_before(&line)), path);
            let block = open.get_or_insert_with(|| Block { first_line: number, ..Block::default() });
            match line {
                Line::Banner | Line::Setting { .. } => {}
                Line::Header => block.has_header = true,
                Line::Shape { dimensions, flops, generic } => {
                    let usage = self.shapes.entry(dimensions).or_default();
                    usage.flops = usage.flops.saturating_add(flops.all);
                    usage.gpu_flops += flops.gpu;
                    usage.generic |= generic;
                    block.has_shapes = true;
                    ensure!(
                        self.shapes.len() <= MAX_SHAPES,
                        "line {number}: more shapes than the limit of {MAX_SHAPES}"
                    );
                }
                Line::Skipped(cause) => {
                    (block.has_shapes, self.skipped_rows) = (true, self.skipped_rows + 1);
                    self.warn(|| format!("{}: skipped a shape's row, as {cause}", place()));
                }
                Line::MixedFlops(flops) => self.mixed_flops += flops.all,
                Line::Total => block.has_total = true,
                Line::Products(count) => block.products = Some(count),
                Line::Stacks(count) => block.stacks = Some(count),
                Line::GpuStackSize(size) => block.gpu_stack_size = Some(size),
            }
            Ok(())
        };
        scan::lines_with(&KEYWORDS, kernelseer_core::files::open(path)?, visit)
            .with_context(|| format!("{}: cannot read it", path.display()))?;
        self.close(open, path);
        Ok(())
    }

    fn close(&mut self, block: Option<Block>, path: &Path) {
        let Some(block) = block.filter(|block| block.has_header || block.has_shapes || block.has_total) else { return };
        self.blocks += 1;
        if !block.has_total {
            let place = || format!("{}, line {}", path.display(), block.first_line);
            self.warn(|| {
                format!(
                    "{}: this block ends before its totals; if it is cut short, it lacks its heaviest shapes",
                    place()
                )
            });
        }
        // Logs before 2015 print no average, but exact counts.
        let stacks = block.stacks.map_or(0.0, |stacks| stacks.gpu);
        let quotient = block.products.filter(|_| stacks > 0.0).map(|products| products.gpu / stacks);
        if let Some(size) = block.gpu_stack_size.or(quotient).filter(|size| *size > 0.0) {
            self.gpu_stacks += stacks.max(1.0);
            self.gpu_products += stacks.max(1.0) * size;
        }
    }

    fn warn(&mut self, warning: impl FnOnce() -> String) {
        if self.warnings.len() < MAX_WARNINGS { self.warnings.push(warning()) } else { self.further_warnings += 1 }
    }

    /// What the user should hear of, each with its file and line.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let further = (self.further_warnings > 0).then(|| format!("and {} more", self.further_warnings));
        self.warnings.iter().cloned().chain(further)
    }

    /// The flops of all shapes.
    pub fn flops(&self) -> u128 {
        self.shapes.values().fold(0, |sum, usage| sum.saturating_add(usage.flops))
    }

    /// The mean number of products in a stack that went to the GPU; `None` if none did.
    pub fn gpu_stack_size(&self) -> Option<f64> {
        (self.gpu_stacks > 0.0).then(|| self.gpu_products / self.gpu_stacks)
    }

    /// The shapes by falling flops.
    pub fn heaviest_first(&self) -> Vec<(Dimensions, &Usage)> {
        let mut shapes = Vec::from_iter(self.shapes.iter().map(|(dimensions, usage)| (*dimensions, usage)));
        shapes.sort_by_key(|(_, usage)| std::cmp::Reverse(usage.flops));
        shapes
    }
}
