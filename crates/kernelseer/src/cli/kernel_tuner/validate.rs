//! `kernelseer validate`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_kernel_tuner::Size;
use kernelseer_kernel_tuner::validate::{Options, validate};

use super::flags::LiveFlags;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

#[derive(Args)]
pub struct Flags {
    /// A store_results file, a wisdom file, a cache or a T4 file
    table: PathBuf,
    /// The T1 file of the kernel
    #[arg(long, value_name = "T1")]
    problem: PathBuf,
    /// Problem sizes, in place of the T1 file's
    #[arg(long, visible_alias = "sizes", value_name = "SIZES", value_delimiter = ',')]
    size: Vec<Size>,
    /// How many of the table's best configurations to run at each size
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    sample: u16,
    /// Also time the best of this file
    #[arg(long, value_name = "TABLE")]
    against: Option<PathBuf>,
    #[command(flatten)]
    live: LiveFlags,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let options = Options {
        table: flags.table,
        problem: flags.problem,
        sizes: flags.size,
        sample: flags.sample.into(),
        against: flags.against,
    };
    let summary = validate(&options, &flags.live.settings(common.seed))?;
    console::summary(common.json, &summary, || summary.lines())?;
    let next = if common.json {
        Next::report("kernelseer kernel-tuner").flag("output", [unused("report.html")])
    } else if summary.passed {
        Next::advice(
            "use the entry in your program; `kernelseer kernel-tuner convert` writes it as a header or as wisdom",
        )
    } else {
        Next::advice("exclude the failed configurations in the T1 file, or mend the kernel")
    };
    Ok(Ending::answer(summary.passed, next))
}
