//! `kernelseer measure`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_core::Interrupt;
use kernelseer_core::files::check_output;
use kernelseer_dbcsr::bench::cuda::{Kernels, Reference};
use kernelseer_dbcsr::formats::Listing;
use kernelseer_dbcsr::tune;

use super::next;
use crate::cli::console;
use crate::cli::dbcsr::kernels::KernelFlags;
use crate::cli::dbcsr::workload::WorkloadFlags;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
#[command(after_help = "Each configuration is timed on the standard workloads, and on a described one too. \
    With a workload of lone random stacks, it is timed on those alone.")]
pub struct Flags {
    /// Observations, any CSV file with shapes and parameters, a DBCSR table or a kernel list
    file: PathBuf,
    /// The observations to write, or to continue
    #[arg(short, long, value_name = "OBSERVATIONS")]
    output: PathBuf,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    kernels: KernelFlags,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let mut settings = flags.workload.replayed_by(flags.kernels.settings(Reference::Gpu, common.seed)?);
    check_output(&flags.output, settings.files().chain([&flags.file]))?;
    let listing = Listing::read(&flags.file)?;
    if flags.kernels.are_builtin() && (listing.has_tensor_kernels() || listing.list_for().is_some()) {
        settings.kernels = Kernels::tensor();
    }
    let blend = flags.workload.options().blend()?;
    let summary = tune::measure_list(listing.kernels, &blend, &flags.output, settings, &Interrupt::on_signals()?)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(next::train(&flags.output)))
}
