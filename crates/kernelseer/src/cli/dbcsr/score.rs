//! `kernelseer score`

use std::io::{BufWriter, stdout};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::score::{Columns, Options, score};

use super::devices::ModelFlags;
use super::workload::WorkloadFlags;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
#[command(after_help = "The last column, predicted_gflops, is for DBCSR's tuning workload unless another is named.")]
pub struct Flags {
    /// Observations, any CSV file with shapes and parameters, a DBCSR table or a kernel list
    file: PathBuf,
    #[command(flatten)]
    model: ModelFlags,
    /// Add the 90% interval (low_gflops, high_gflops), and the ways in which a row lies outside the model's data
    #[arg(long)]
    intervals: bool,
    #[command(flatten)]
    workload: WorkloadFlags,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let scores =
        score(&Options { file: flags.file, model: flags.model.options(), workload: flags.workload.options() })?;
    let columns = if flags.intervals { Columns::WithInterval } else { Columns::Speed };
    scores.write(BufWriter::new(stdout().lock()), columns, common.json)?;
    Ok(Ending::done(None))
}
