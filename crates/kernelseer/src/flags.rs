//! Flags that several commands share, and the checks on their values.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use kernelseer_cuda::{CudaBench, Kernels, Reference, Settings};
use kernelseer_smm::{Blend, KernelSet, Shape, Workload, parse_shapes};

/// The shapes of DBCSR's usual full table.
pub const USUAL_SHAPES: &str = "4..45";

#[derive(Args, Clone, Copy)]
pub struct Common {
    /// Print the summary as JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// Fixes every random choice
    #[arg(long, global = true, default_value_t = 0, value_name = "N", display_order = 100)]
    pub seed: u64,
}

#[derive(Args)]
pub struct ShapeFlags {
    /// 4..45 (the whole cube), 5,13,23 (all triples of these) or 23x23x5,13x5x5 (just these)
    #[arg(long, value_name = "SPEC")]
    shapes: Option<String>,
    /// Take the shapes of a table, a CSV file or a list with one on each line
    #[arg(long, value_name = "FILE", conflicts_with = "shapes")]
    pub shapes_from: Option<PathBuf>,
}

impl ShapeFlags {
    /// The sorted shapes, if any are named.
    pub fn named(&self) -> Result<Option<Vec<Shape>>> {
        let typed = self.shapes.as_ref().map(|spec| parse_shapes(spec).with_context(|| format!("--shapes {spec}")));
        typed.or_else(|| self.shapes_from.as_deref().map(kernelseer_formats::read_shapes)).transpose()
    }

    /// The sorted shapes, or else the usual ones.
    pub fn or_usual(&self) -> Result<Vec<Shape>> {
        self.named()?.map_or_else(|| parse_shapes(USUAL_SHAPES), Ok)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Workload")]
pub struct WorkloadFlags {
    /// One standard workload: DBCSR's autotuner's, a full stack with short runs, or a small stack
    #[arg(long, value_name = "NAME", value_parser = Workload::NAMES, ignore_case = true)]
    workload: Option<String>,
    /// Products in a stack, in place of the workload's
    #[arg(long, value_name = "N")]
    stack_size: Option<u32>,
    /// Adjacent products of one C block, in place of the workload's: a mean such as 4, or a range such as 1..7
    #[arg(long, value_name = "N|A..B")]
    run_length: Option<String>,
}

impl WorkloadFlags {
    /// The named workload alone, or else the standard blend.
    pub fn blend(&self) -> Result<Blend> {
        if self.workload.is_none() && self.stack_size.is_none() && self.run_length.is_none() {
            return Ok(Blend::standard());
        }
        let named = self
            .workload
            .as_ref()
            .and_then(|name| Workload::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)));
        let base = Workload::STANDARD[named.unwrap_or(0)];
        let (run_min, run_max) = match &self.run_length {
            Some(text) => run_lengths(text)
                .with_context(|| format!("--run-length {text}: write a mean such as 4, or a range such as 1..7"))?,
            None => (base.run_min, base.run_max),
        };
        Ok(Blend::only(Workload::new(self.stack_size.unwrap_or(base.stack_size), run_min, run_max)?))
    }
}

fn run_lengths(text: &str) -> Option<(u32, u32)> {
    match text.split_once("..") {
        Some((low, high)) => Some((low.trim().parse().ok()?, high.trim().parse().ok()?)),
        None => text
            .trim()
            .parse::<f64>()
            .ok()
            .filter(|mean| *mean >= 1.0)
            .map(|mean| (1, (2.0 * mean - 1.0).round() as u32)),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Kernels")]
pub struct KernelFlags {
    /// CUDA source with the stack calling convention, in place of the built-in kernels
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub source: Vec<PathBuf>,
    /// A kernel's C++ name, with {m}, {n}, {k}, {algorithm}, {params} (the algorithm's parameters in
    /// a table's order) or single parameters such as {tile_m}
    #[arg(long, value_name = "TEMPLATE", requires = "source", default_value = Kernels::BUILTIN_ENTRY)]
    entry: String,
    /// A folder of headers, besides those of the sources
    #[arg(long, short = 'I', value_name = "FOLDER", requires = "source")]
    include: Vec<PathBuf>,
    /// A macro, whose value may hold the placeholders of --entry
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]", requires = "source")]
    define: Vec<String>,
    /// What results call these kernels; say dbcsr for DBCSR's
    #[arg(long, value_name = "NAME", requires = "source", default_value = "custom", value_parser = kernel_set_name)]
    kernel_set: String,
    /// Compile to PTX and let the driver finish, as DBCSR does
    #[arg(long)]
    pub ptx: bool,
    /// The folder of libnvrtc.so, or a toolkit or Python environment that has it
    #[arg(long, value_name = "FOLDER", env = "KERNELSEER_NVRTC")]
    pub nvrtc: Option<PathBuf>,
    /// A kernel that runs longer has hung
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration)]
    timeout: Duration,
}

impl KernelFlags {
    pub fn kernels(&self) -> Result<Kernels> {
        if self.source.is_empty() {
            return Ok(Kernels::builtin());
        }
        ensure!(
            self.kernel_set != KernelSet::BUILTIN,
            "--kernel-set builtin is the name of this program's own kernels"
        );
        Kernels::from_files(&self.kernel_set, &self.source, &self.entry, &self.include, &self.define)
    }

    pub fn bench(&self, reference: Reference, seed: u64) -> Result<CudaBench> {
        let (kernels, nvrtc) = (self.kernels()?, self.nvrtc.clone());
        CudaBench::open(Settings { kernels, nvrtc, ptx: self.ptx, reference, timeout: self.timeout, seed })
    }
}

/// A name that stays plain text in any file.
pub fn kernel_set_name(text: &str) -> Result<String> {
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    ensure!(
        plain && text.starts_with(char::is_alphabetic),
        "start with a letter, and use only letters, digits, '.', '_' and '-'"
    );
    Ok(text.to_lowercase())
}

pub fn duration(text: &str) -> Result<Duration> {
    let duration = humantime::parse_duration(text.trim()).ok().filter(|duration| !duration.is_zero());
    duration.context("write a time such as 90s, 10m or 1h30m")
}

/// Refuses an output that cannot be written, or that would destroy one of the `others`.
pub fn check_output<'a>(output: &Path, others: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let real = |path: &Path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    let clash = others.into_iter().any(|other| real(other) == real(output));
    ensure!(!clash, "{}: this command also uses the file for something else; name another output", output.display());
    kernelseer_formats::check_writable(output)
}
