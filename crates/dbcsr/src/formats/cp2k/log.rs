//! The statistics of all blocks, summed by shape.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::mem::take;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files;

use super::block::Block;
use super::input::refuse_input;
use super::line::{Count, KEYWORDS, Line, flops_of_product};
use super::runs::Runs;
use super::scan::{Next, lines_with};
use super::settings::{Setting, Settings};
use super::timing::Report;
use crate::formats::dimensions::Dimensions;
use crate::formats::kind::kind_of;
use crate::kernel::Shape;

/// A real run has hundreds. This keeps the memory below 100 MB.
const MAX_SHAPES: usize = 200_000;
/// Enough to show what is wrong with a log, and few enough to leave the result on the screen.
const MAX_WARNINGS: usize = 10;

/// What runs did with one shape.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// Floating-point operations. Sums over many runs pass 64 bits.
    pub flops: u128,
    /// Products of two blocks.
    pub products: u128,
    gpu_flops: f64,
    /// Whether a run marked it as having used the generic kernel.
    pub generic: bool,
}

impl Usage {
    /// The part of the flops that the GPU did, to a log's one decimal of a per cent.
    pub fn gpu_fraction(&self) -> f64 {
        self.gpu_flops / self.flops.max(1) as f64
    }

    /// Whether DBCSR's table had an entry for it, if it is small enough for one. A busy GPU leaves some stacks to the
    /// CPU, so any fraction shows that there was a kernel.
    pub fn had_entry(&self) -> bool {
        !self.generic && self.gpu_flops > 0.0
    }
}

/// The statistics of one or more runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    /// The blocks that were read, one for each run.
    pub blocks: usize,
    /// Each shape once.
    pub shapes: BTreeMap<Dimensions, Usage>,
    /// The flops in stacks of mixed shapes, which no GPU kernel takes. It is an upper bound, since DBCSR counts
    /// each of their products at the largest block sizes.
    pub mixed_flops: u128,
    /// Whether a run merged blocks into larger ones, as GPU runs do not by default.
    pub densified: bool,
    /// Shapes' rows that could not be used.
    pub skipped_rows: usize,
    /// Their settings and times.
    pub runs: Runs,
    /// Whether any line shows that the latest file comes from CP2K.
    is_from_cp2k: bool,
    warnings: Vec<String>,
    further_warnings: usize,
}

fn lacks_block(path: &Path) -> String {
    format!(
        "{}: there is no DBCSR STATISTICS block. CP2K prints it at the end of a run, \
         so a run that was killed, has aborted or is still going has none",
        path.display()
    )
}

impl Log {
    /// Sums the blocks of these files, each of which must have one.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut log = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            if !log.add_if_log(path)? {
                // This names an empty file, an archive or a web page as such.
                kind_of(path)?;
                bail!(lacks_block(path));
            }
        }
        Ok(log)
    }

    /// Adds the blocks of one more file. Returns `false` if it has nothing to do with CP2K.
    pub(crate) fn add_if_log(&mut self, path: &Path) -> Result<bool> {
        let blocks_before = self.blocks;
        self.is_from_cp2k = false;
        self.add_file(path)?;
        let has_block = self.blocks > blocks_before;
        ensure!(has_block || !self.is_from_cp2k, lacks_block(path));
        if !has_block {
            refuse_input(path)?;
        }
        Ok(has_block)
    }

    /// Adds the blocks of a file, if it has any.
    fn add_file(&mut self, path: &Path) -> Result<()> {
        let mut reader = FileReader { log: self, path, settings: Settings::default(), block: None, report: None };
        let scanned = lines_with(&KEYWORDS, files::open(path)?, |number, bytes| reader.visit(number, bytes));
        scanned.with_context(|| format!("{}: cannot read it", path.display()))?;
        reader.end_report();
        reader.end_block();
        Ok(())
    }

    /// Adds what a line says regardless of its block.
    fn add_line(&mut self, line: &Line, path: &Path, number: usize) -> Result<()> {
        match *line {
            Line::Setting(setting) => {
                self.is_from_cp2k = true;
                self.densified |= setting == Setting::Densification;
            }
            Line::Shape { dimensions, flops: Count { all, gpu }, generic } => {
                let usage = self.shapes.entry(dimensions).or_default();
                usage.flops = usage.flops.saturating_add(all);
                usage.products += all / flops_of_product(dimensions);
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
        self.runs.add(block);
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
        self.runs.gpu_stack_size()
    }

    /// How many streams launch on one GPU at once: the threads of a rank, times the ranks that share a GPU. Runs count
    /// by their flops. `None` if no run gives its threads, as an excerpt does not.
    ///
    /// A log does not give its nodes. Its ranks are taken to share the GPUs of one node (a single GPU, for a CPU run)
    /// as long as that gives a GPU no more than 16 threads, and beyond that to be on other nodes.
    pub fn streams(&self) -> Option<u32> {
        self.runs.streams()
    }

    /// The shapes that can have an entry.
    pub fn served_shapes(&self) -> impl Iterator<Item = (Shape, &Usage)> {
        self.shapes.iter().filter_map(|(dimensions, usage)| Some((dimensions.shape()?, usage)))
    }

    /// The shapes by falling flops.
    pub fn heaviest_first(&self) -> Vec<(Dimensions, &Usage)> {
        let mut shapes: Vec<_> = self.shapes.iter().map(|(&dimensions, usage)| (dimensions, usage)).collect();
        shapes.sort_by_key(|(_, usage)| Reverse(usage.flops));
        shapes
    }
}

/// Deals the lines of one file to its runs.
struct FileReader<'a> {
    log: &'a mut Log,
    path: &'a Path,
    /// Those of the run whose block is still to come.
    settings: Settings,
    block: Option<Block>,
    report: Option<Report>,
}

impl FileReader<'_> {
    fn visit(&mut self, number: usize, bytes: &[u8]) -> Result<Next> {
        match Line::read(bytes) {
            Some(line) => self.add_line(&line, number)?,
            None if self.report.as_mut().is_some_and(|report| report.add(bytes)) => {}
            None => self.end_report(),
        }
        Ok(if self.report.is_some() { Next::Line } else { Next::Keyword })
    }

    fn add_line(&mut self, line: &Line, number: usize) -> Result<()> {
        self.end_report();
        if self.block.as_ref().is_some_and(|block| block.ends_before(line)) {
            self.end_block();
        }
        match *line {
            Line::Setting(setting) => self.settings.add(setting),
            Line::TimingHeader => self.report = Some(Report::default()),
            _ => self.block.get_or_insert_with(|| Block::starting_at(number, take(&mut self.settings))).add(line),
        }
        self.log.add_line(line, self.path, number)
    }

    /// A report belongs to the block above it.
    fn end_report(&mut self) {
        if let (Some(report), Some(block)) = (self.report.take(), &mut self.block) {
            block.timing = block.timing.or(report.timing());
        }
    }

    fn end_block(&mut self) {
        if let Some(block) = self.block.take() {
            self.log.add_block(&block, self.path);
        }
    }
}
