//! The flags that say which stacks a command is about.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kernelseer_dbcsr::kernel::{StandardWorkload, Workload};
use kernelseer_dbcsr::request::WorkloadOptions;

#[derive(Args)]
#[command(next_help_heading = "Workload")]
pub struct WorkloadFlags {
    /// One standard workload: DBCSR's autotuner's, a full stack with short runs, or a small stack
    #[arg(long, value_name = "NAME", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Workload::NAMES).try_map(|name| name.parse::<StandardWorkload>()))]
    workload: Option<StandardWorkload>,
    /// Products in a stack, in place of the workload's or the log's
    #[arg(long, value_name = "N")]
    stack_size: Option<u32>,
    /// Adjacent products of one C block, in place of the workload's: a mean such as 4, or a range such as 1..7
    #[arg(long, value_name = "N|A..B")]
    run_length: Option<String>,
}

impl WorkloadFlags {
    pub fn options(&self) -> WorkloadOptions {
        let base = self.workload.map(StandardWorkload::workload);
        WorkloadOptions { base, stack_size: self.stack_size, run_length: self.run_length.clone() }
    }
}
