//! The flags of the commands that run a T1 file's kernel.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use kernelseer_core::parse_duration;
use kernelseer_kernel_tuner::{Candidates, Config, Live, LiveSettings, Problem, describe};

use crate::cli::console::note;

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

fn tolerance(text: &str) -> Result<f64> {
    text.parse().ok().filter(|number: &f64| *number >= 0.0).context("write a number such as 1e-6")
}

/// The problem's default configuration, or where that is not a candidate, the nearest that is.
pub fn default_of(problem: &Problem, candidates: &Candidates) -> Result<Config> {
    let nearest = candidates.nearest(&problem.default)?;
    if nearest != problem.default {
        let why = problem.space.objection(&problem.default)?.unwrap_or("it is not recorded".into());
        note(format!("{} stands in for the default, since {why}.", describe(&problem.space.names, &nearest)));
    }
    Ok(nearest)
}

impl LiveFlags {
    pub fn open(&self, problem: &Problem, default: &Config, seed: u64) -> Result<Live> {
        let (include, nvrtc, iterations) = (self.include.clone(), self.nvrtc.clone(), self.iterations.into());
        Live::open(
            problem,
            default,
            &LiveSettings { include, nvrtc, timeout: self.timeout, iterations, atol: self.atol, seed },
        )
    }
}
