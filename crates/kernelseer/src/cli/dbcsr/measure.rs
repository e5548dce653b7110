//! `kernelseer measure`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_core::Budget;
use kernelseer_cuda::Reference;
use kernelseer_dbcsr::bench::Bench;
use kernelseer_dbcsr::formats::Listing;
use kernelseer_dbcsr::kernel::obstacle;
use kernelseer_dbcsr::tune::Listed;

use crate::cli::console::{
    note, {self},
};
use crate::cli::dbcsr::kernels::KernelFlags;
use crate::cli::dbcsr::request::WorkloadFlags;
use crate::cli::flags::{Common, check_output};
use crate::cli::recorder::Recorder;

#[derive(Args)]
#[command(after_help = "Each configuration is timed on the three standard workloads, and on a named one too.")]
pub struct Flags {
    /// Observations, any CSV file with shapes and parameters, or a DBCSR table
    file: PathBuf,
    /// The observations to write, or to continue
    #[arg(short, long, value_name = "OBSERVATIONS")]
    output: PathBuf,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    kernels: KernelFlags,
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    check_output(&flags.output, [&flags.file])?;
    let (mut kernels, workload) = (Listing::read(&flags.file)?.kernels, flags.workload.blend()?.main());
    let mut bench = flags.kernels.bench(Reference::Gpu, common.seed)?;
    let (device, listed) = (bench.setup().device.clone(), kernels.len());
    kernels.retain(|(shape, config)| obstacle(*shape, config, &device.limits).is_none());
    if kernels.len() < listed {
        note(format!(
            "warning: {} configurations cannot launch on the {}, and are left out.",
            listed - kernels.len(),
            device.name
        ));
    }
    let (journal, mut history) = Recorder::open(&flags.output, &bench)?;
    let mut strategy = Listed::new(&kernels, workload, &history);
    let budget = Budget::Measurements(history.rows().len() + strategy.left());
    let run = Recorder::run(journal, &mut strategy, &mut bench, &mut history, budget)?;
    console::summary(common.json, &run, || run.lines(&flags.output))
}
