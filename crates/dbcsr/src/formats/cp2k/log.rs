//! The statistics of all blocks, summed by shape.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kernelseer_core::files;

use super::block::{Block, GpuStacks};
use super::line::{Count, KEYWORDS, Line};
use super::scan::lines_with;
use crate::formats::dimensions::Dimensions;

/// A real run has hundreds. This keeps the memory below 100 MB.
const MAX_SHAPES: usize = 200_000;
/// Enough to show what is wrong with a log, and few enough to leave the result on the screen.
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
    pub fn gpu_fraction(&self) -> f64 {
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
    /// Whether any line shows that the latest file comes from CP2K.
    is_from_cp2k: bool,
    gpu_stacks: GpuStacks,
    warnings: Vec<String>,
    further_warnings: usize,
}

fn lacks_block(path: &Path) -> String {
    format!(
        "{}: there is no DBCSR STATISTICS block. CP2K prints it at the end of a run, \
         so a run that was killed or is still going has none",
        path.display()
    )
}

impl Log {
    /// Sums the blocks of these files, each of which must have one.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut log = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            ensure!(log.add_if_log(path)?, lacks_block(path));
        }
        Ok(log)
    }

    /// Adds the blocks of one more file. Returns `false` if nothing in it comes from CP2K.
    pub(crate) fn add_if_log(&mut self, path: &Path) -> Result<bool> {
        let blocks_before = self.blocks;
        self.is_from_cp2k = false;
        self.add_file(path)?;
        let has_block = self.blocks > blocks_before;
        ensure!(has_block || !self.is_from_cp2k, lacks_block(path));
        Ok(has_block)
    }

    /// Adds the blocks of a file, if it has any.
    fn add_file(&mut self, path: &Path) -> Result<()> {
        let mut open: Option<Block> = None;
        let visit = |number: usize, bytes: &[u8]| {
            let Some(line) = Line::read(bytes) else { return Ok(()) };
            // Settings stand far above the block.
            if !matches!(line, Line::Setting { .. }) {
                if let Some(ended) = open.take_if(|block| block.ends_before(&line)) {
                    self.add_block(&ended, path);
                }
                open.get_or_insert_with(|| Block::starting_at(number)).add(&line);
            }
            self.add_line(&line, path, number)
        };
        let scanned = lines_with(&KEYWORDS, files::open(path)?, visit);
        scanned.with_context(|| format!("{}: cannot read it", path.display()))?;
        if let Some(last) = open {
            self.add_block(&last, path);
        }
        Ok(())
    }

    /// Adds what a line says regardless of its block.
    fn add_line(&mut self, line: &Line, path: &Path, number: usize) -> Result<()> {
        match *line {
            Line::Setting { densification } => {
                self.is_from_cp2k = true;
                self.densified |= densification;
            }
            Line::Shape { dimensions, flops: Count { all, gpu }, generic } => {
                let usage = self.shapes.entry(dimensions).or_default();
                usage.flops = usage.flops.saturating_add(all);
                usage.gpu_flops += gpu;
                usage.generic |= generic;
                ensure!(self.shapes.len() <= MAX_SHAPES, "line {number}: more shapes than the limit of {MAX_SHAPES}");
            }
            Line::Skipped(cause) => {
                self.skipped_rows += 1;
                self.warn(path, number, format_args!("skipped a shape's row, as {cause}"));
            }
            Line::MixedFlops(flops) => self.mixed_flops += flops.all,
            _ => {}
        }
        Ok(())
    }

    fn add_block(&mut self, block: &Block, path: &Path) {
        if !block.has_statistics() {
            return;
        }
        self.blocks += 1;
        if !block.has_total {
            let warning = "this block ends before its totals; if it is cut short, it lacks its heaviest shapes";
            self.warn(path, block.first_line, warning);
        }
        if let Some(stacks) = block.gpu_stacks() {
            self.gpu_stacks.count += stacks.count;
            self.gpu_stacks.products += stacks.products;
        }
    }

    fn warn(&mut self, path: &Path, line: usize, warning: impl Display) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(format!("{}, line {line}: {warning}", path.display()));
        } else {
            self.further_warnings += 1;
        }
    }

    /// What the user should hear of, each with its file and line.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let mut warnings = self.warnings.clone();
        if self.further_warnings > 0 {
            warnings.push(format!("and {} more", self.further_warnings));
        }
        warnings.into_iter()
    }

    /// The flops of all shapes.
    pub fn flops(&self) -> u128 {
        self.shapes.values().fold(0, |sum, usage| sum.saturating_add(usage.flops))
    }

    /// The mean number of products in a stack that went to the GPU; `None` if none did.
    pub fn gpu_stack_size(&self) -> Option<f64> {
        let GpuStacks { count, products } = self.gpu_stacks;
        (count > 0.0).then(|| products / count)
    }

    /// The shapes by falling flops.
    pub fn heaviest_first(&self) -> Vec<(Dimensions, &Usage)> {
        let mut shapes: Vec<_> = self.shapes.iter().map(|(&dimensions, usage)| (dimensions, usage)).collect();
        shapes.sort_by_key(|(_, usage)| Reverse(usage.flops));
        shapes
    }
}
