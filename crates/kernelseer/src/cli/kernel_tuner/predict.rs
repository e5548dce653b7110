//! `kernelseer predict`

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_kernel_tuner::predict::{Options, predict};
use kernelseer_kernel_tuner::{Problem, Size};

use super::flags::{TableFlags, device_name};
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

#[derive(Args)]
pub struct Flags {
    /// What `train` wrote
    #[arg(long, value_name = "MODEL")]
    model: PathBuf,
    /// The GPU, as its driver names it; may be repeated [default: each that the model knows]
    #[arg(long, value_name = "NAME", value_parser = device_name)]
    device: Vec<String>,
    /// Problem sizes, such as 144x140x10,512x140x10 [default: the T1 file's, or each that the model knows]
    #[arg(long, visible_alias = "sizes", value_name = "SIZES", value_delimiter = ',')]
    size: Vec<Size>,
    /// A T1 file, whose whole space is searched; without one, only what was seen to run
    #[arg(long, value_name = "T1")]
    problem: Option<PathBuf>,
    /// List the best N configurations for each GPU and size. The table gets the first
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    top: Option<u16>,
    /// The table to write
    #[arg(short, long, value_name = "TABLE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let problem = flags.problem.as_ref().map(|path| Problem::read(path, flags.size.first())).transpose()?;
    if let Some(output) = &flags.output {
        let of_problem = problem.as_ref().map(Problem::files).unwrap_or_default();
        // The table may take the place of the merged one.
        check_output(output, of_problem.iter().chain([&flags.model]))?;
    } else if flags.table.merge.is_some() {
        bail!("--merge needs a table to write; name it with -o");
    }
    let options = Options {
        model: flags.model,
        devices: flags.device,
        sizes: flags.size.clone(),
        top: flags.top.map_or(0, usize::from),
        table: flags.output.map(|path| flags.table.options(&path)),
        seed: common.seed,
    };
    let summary = predict(&options, problem.as_ref())?;
    console::summary(common.json, &summary, || summary.lines())?;
    let next = match flags.problem {
        Some(_) => Next::command("improve on it with a few measurements on the GPU", "kernelseer tune --budget 20")
            .flag("output", [unused("cache.json")])
            .flag("size", flags.size.first().map(Size::to_string))
            .repeating(&["problem", "model"]),
        None => {
            Next::advice("improve on it with a few measurements, by `kernelseer tune` or Python's kernelseer.Strategy")
        }
    };
    Ok(Ending::done(next))
}
