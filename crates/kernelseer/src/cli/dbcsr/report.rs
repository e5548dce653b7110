//! `kernelseer report`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_dbcsr::gpu::{ModelOptions, NamedDevice};
use kernelseer_dbcsr::report::{Options, Report};

use super::devices::{device_help, named_device};
use super::workload::WorkloadFlags;
use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    /// A DBCSR table or a kernel list, and what `validate --json` and `evaluate --json` printed, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The page to write, or the Markdown summary if it ends in .md [default: that summary, on standard output]
    #[arg(short, long, value_name = "REPORT")]
    output: Option<PathBuf>,
    /// Also write the Markdown summary to this file
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// The table that it replaces [default: compare with the generic kernel]
    #[arg(long, value_name = "TABLE")]
    against: Option<PathBuf>,
    /// The model that predicted it [default: the built-in one nearest to the device]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    #[arg(long, value_name = "GPU", value_parser = named_device, help = device_help("The GPU"))]
    device: Option<NamedDevice>,
    #[command(flatten)]
    workload: WorkloadFlags,
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let workload = flags.workload.options();
    let mut used: Vec<&PathBuf> = flags.files.iter().chain(&flags.against).chain(&flags.model).collect();
    used.extend(flags.device.iter().flat_map(|named| &named.file));
    used.extend(&workload.stack_files);
    for output in flags.output.iter().chain(&flags.markdown) {
        check_output(output, &used)?;
        used.push(output);
    }
    ensure!(flags.output.is_some() || !common.json, "--json prints what was written, so the report needs -o");
    let report = Report::new(&Options {
        blend: workload.blend()?,
        files: flags.files,
        against: flags.against,
        model: ModelOptions { path: flags.model, device: flags.device.map(|named| named.device), tensor_cores: false },
        seed: common.seed,
    })?;
    let written = report.write(flags.output.as_deref(), flags.markdown.as_deref())?;
    if flags.output.is_none() {
        return console::print(report.page.markdown().trim_end());
    }
    console::summary(common.json, &written, || written.lines())
}
