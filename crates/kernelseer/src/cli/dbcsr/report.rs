//! `kernelseer report`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::gpu::{ModelOptions, NamedDevice};
use kernelseer_dbcsr::report::{Options, Report};

use super::devices::{device_help, named_device};
use super::workload::WorkloadFlags;
use crate::cli::flags::Common;
use crate::cli::next::Ending;
use crate::cli::report::ReportOutputs;

#[derive(Args)]
pub struct Flags {
    /// A DBCSR table or a kernel list, and what `validate --json` printed, with --compile-only or without. What
    /// `evaluate --json` printed adds an appendix on the model
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    outputs: ReportOutputs,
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

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let workload = flags.workload.options();
    let mut used: Vec<&PathBuf> = flags.files.iter().chain(&flags.against).chain(&flags.model).collect();
    used.extend(flags.device.iter().flat_map(|named| &named.file));
    used.extend(&workload.stack_files);
    flags.outputs.check(used, common)?;
    let report = Report::new(&Options {
        blend: workload.blend()?,
        files: flags.files,
        against: flags.against,
        model: ModelOptions { path: flags.model, device: flags.device.map(|named| named.device), tensor_cores: false },
        seed: common.seed,
    })?;
    flags.outputs.deliver(&report.page, report.has_measurements, common)
}
