//! `kernelseer coverage`

mod report;
mod saving;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::formats::{Log, Table};
use kernelseer_dbcsr::gpu::ModelOnGpu;
use kernelseer_dbcsr::kernel::Device;
use kernelseer_dbcsr::model::Estimator;
use report::{Report, Row};
use saving::Saving;

use crate::cli::console::{self, note};
use crate::cli::dbcsr::devices::ModelFlags;
use crate::cli::dbcsr::request::{WorkloadFlags, warn_about};
use crate::cli::flags::Common;

#[derive(Args)]
#[command(after_help = "Without a workload, the estimate is for the logs' average GPU stack size.")]
pub struct Flags {
    /// CP2K outputs, or excerpts with their DBCSR STATISTICS block
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Say what DBCSR would do with this table [default: what the log says it did]
    #[arg(long, value_name = "TABLE")]
    table: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    workload: WorkloadFlags,
}

/// Says so if an entry is illegal, which makes any account of the table doubtful. Returns how many rules are broken.
pub fn warn_if_illegal(path: &Path, table: &Table, device: &Device) -> usize {
    if let Some(problem) = table.illegal(&device.limits).next() {
        note(format!("warning: {}, {problem} (`kernelseer check` lists all such entries)", path.display()));
    }
    table.illegal(&device.limits).count()
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let table = flags.table.as_deref().map(Table::read).transpose()?;
    let log = Log::read(&flags.logs)?;
    warn_about(&log);
    let ModelOnGpu { model, device } = flags.model.options().choose(None, flags.table.as_deref().as_slice())?;
    if let Some((path, table)) = flags.table.as_ref().zip(table.as_ref()) {
        warn_if_illegal(path, table, &device);
    }
    let blend = flags.workload.blend_for(&log)?;

    let mut rows = Row::all(&log, table.as_ref());
    let estimator = Estimator { model: &model, device: &device.limits };
    let saving = Saving::estimate(&mut rows, estimator, &device.name, &blend, common.seed);
    let report = Report::new(&log, flags.table.as_deref(), rows, saving);
    console::summary(common.json, &report, || report.lines())
}
