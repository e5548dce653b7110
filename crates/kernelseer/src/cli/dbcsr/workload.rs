//! The flags that say which stacks a command is about.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kernelseer_dbcsr::bench::cuda::Settings;
use kernelseer_dbcsr::kernel::{StandardWorkload, Workload};
use kernelseer_dbcsr::request::WorkloadOptions;

#[derive(Args)]
#[command(next_help_heading = "Workload")]
pub struct WorkloadFlags {
    /// One standard workload. Stacks like DBCSR's: full and small on eight streams, lone on one. Lone random stacks:
    /// tuning (its autotuner's), long and short
    #[arg(long, value_name = "NAME", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Workload::NAMES).try_map(|name| name.parse::<StandardWorkload>()))]
    workload: Option<StandardWorkload>,
    /// Products in a stack, in place of the workload's or the log's
    #[arg(long, value_name = "N")]
    stack_size: Option<u32>,
    /// Adjacent products of one C block, in place of the workload's: a mean such as 4, or a range such as 1..7
    #[arg(long, value_name = "N|A..B")]
    run_length: Option<String>,
    /// The share of the matrices' blocks that are set, such as 15%
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fill: Option<u32>,
    /// Streams that launch at once: DBCSR has one for each thread of each rank on the GPU
    #[arg(long, value_name = "N")]
    streams: Option<u32>,
    /// Recorded stacks, for their own shapes or as a pattern for others. May be repeated
    #[arg(long, value_name = "FILE", conflicts_with_all = ["workload", "stack_size", "run_length", "fill"])]
    stacks: Vec<PathBuf>,
}

fn percent(text: &str) -> Result<u32> {
    text.trim().trim_end_matches('%').trim().parse().ok().context("write a whole percentage, such as 15%")
}

impl WorkloadFlags {
    pub fn options(&self) -> WorkloadOptions {
        WorkloadOptions {
            base: self.workload.map(StandardWorkload::workload),
            stack_size: self.stack_size,
            run_length: self.run_length.clone(),
            fill_percent: self.fill,
            streams: self.streams,
            stack_files: self.stacks.clone(),
        }
    }

    /// The settings of a bench that has the recorded stacks.
    pub fn replayed_by(&self, settings: Settings) -> Settings {
        Settings { stack_files: self.stacks.clone(), ..settings }
    }
}
