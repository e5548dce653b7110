//! The flags that several of Kernel Tuner's commands have.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kernelseer_core::parse_duration;
use kernelseer_kernel_tuner::bench::Settings;
use kernelseer_kernel_tuner::formats::Format;
use kernelseer_kernel_tuner::{Inputs, ObjectiveChoice, Setting, Size, TableOptions};

/// For one of the library's enums, whose variants have these names.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err: Error + Send + Sync + 'static> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

pub fn device_name(text: &str) -> Result<String> {
    let has_a_word = text.contains(|letter: char| letter.is_ascii_alphanumeric());
    ensure!(has_a_word, "write a GPU's name, such as \"NVIDIA H100\"");
    Ok(text.trim().into())
}

fn tolerance(text: &str) -> Result<f64> {
    text.parse().ok().filter(|number: &f64| *number >= 0.0).context("write a number such as 1e-6")
}

#[derive(Args)]
pub struct ObjectiveFlags {
    /// The metric to optimise, such as time, energy or GFLOP/s [default: the file's own, or time]
    #[arg(long, value_name = "NAME")]
    objective: Option<String>,
    /// More of the objective is better
    #[arg(long, conflicts_with = "minimize")]
    maximize: bool,
    /// Less of the objective is better
    #[arg(long)]
    minimize: bool,
}

impl ObjectiveFlags {
    pub fn choice(&self) -> ObjectiveChoice {
        let has_direction = self.maximize || self.minimize;
        ObjectiveChoice { name: self.objective.clone(), higher_is_better: has_direction.then_some(self.maximize) }
    }
}

#[derive(Args)]
pub struct InputFlags {
    /// Caches, saved lists of results, T4 files, store_results files or wisdom files, plain or gzipped
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The GPU of files that name none: once for all of them, or once for each in turn
    #[arg(long, value_name = "NAME", value_parser = device_name)]
    device: Vec<String>,
    /// The problem size of files that have none, such as 4096x4096: once for all, or once for each
    #[arg(long, value_name = "SIZE")]
    size: Vec<Size>,
    /// The value that a parameter had in files that lack it, such as unroll=1: once for all, or once for each
    #[arg(long, value_name = "NAME=VALUE")]
    assume: Vec<Setting>,
    /// The kernel's name, in place of what the files call it
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    objective: ObjectiveFlags,
}

impl From<InputFlags> for Inputs {
    fn from(InputFlags { files, device, size, assume, kernel, objective }: InputFlags) -> Self {
        let objective = objective.choice();
        Self {
            files,
            devices: device,
            sizes: size,
            assumed: assume,
            kernel,
            objective,
            names_devices_after_files: false,
        }
    }
}

#[derive(Args)]
pub struct TableFlags {
    /// The table's format: results, header or wisdom [default: by its extension, or results]
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<Format>(Format::NAMES), hide_possible_values = true)]
    format: Option<Format>,
    /// Start from this table. What it has measured is kept in place of a prediction
    #[arg(long, value_name = "TABLE")]
    pub merge: Option<PathBuf>,
}

impl TableFlags {
    pub fn options(&self, path: &Path) -> TableOptions {
        TableOptions { path: path.into(), format: self.format, merge: self.merge.clone() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Measuring")]
pub struct LiveFlags {
    /// Timed launches of a configuration
    #[arg(long, value_name = "N", default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..=200))]
    iterations: u16,
    /// The absolute tolerance of outputs, as in Kernel Tuner [default: what rounding explains]
    #[arg(long, value_name = "NUMBER", value_parser = tolerance)]
    atol: Option<f64>,
    /// A folder of headers, besides the kernel's own
    #[arg(long, short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// The folder of libnvrtc.so, or a toolkit or Python environment that has it
    #[arg(long, value_name = "FOLDER", env = "KERNELSEER_NVRTC")]
    nvrtc: Option<PathBuf>,
    /// A configuration whose launches together take longer has hung
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = parse_duration)]
    timeout: Duration,
}

impl LiveFlags {
    pub fn settings(&self, seed: u64) -> Settings {
        Settings {
            include: self.include.clone(),
            nvrtc: self.nvrtc.clone(),
            timeout: self.timeout,
            iterations: self.iterations.into(),
            atol: self.atol,
            seed,
        }
    }
}
