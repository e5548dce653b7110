//! `kernelseer score`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::formats::Listing;
use kernelseer_dbcsr::gpu::{ModelOnGpu, Stated};
use kernelseer_dbcsr::kernel::{Config, Shape, obstacle};
use kernelseer_dbcsr::model::{Confidence, Estimator, Speed};
use rayon::prelude::*;

use crate::cli::console::note;
use crate::cli::dbcsr::devices::ModelFlags;
use crate::cli::dbcsr::request::WorkloadFlags;

const COLUMNS: [&str; 4] = ["low_gflops", "high_gflops", "outside", "predicted_gflops"];

#[derive(Args)]
#[command(after_help = "The last column, predicted_gflops, is for DBCSR's tuning workload unless another is named.")]
pub struct Flags {
    /// Observations, any CSV file with shapes and parameters, or a DBCSR table
    file: PathBuf,
    #[command(flatten)]
    model: ModelFlags,
    /// Add the 90% interval (low_gflops, high_gflops), and the ways in which a row lies outside the model's data
    #[arg(long)]
    intervals: bool,
    #[command(flatten)]
    workload: WorkloadFlags,
}

pub fn run(flags: Flags) -> Result<()> {
    let workload = flags.workload.blend()?.main();
    let listing = Listing::read(&flags.file)?;
    let stated = Stated::in_rows_of(&flags.file)?;
    let ModelOnGpu { model, device } = flags.model.options().choose(stated.as_ref(), &[&flags.file])?;
    let confidence = Confidence::new(Estimator { model: &model, device: &device.limits });

    let score = |kernels: &[(Shape, Config)]| {
        let runs = |(shape, config): &(Shape, Config)| obstacle(*shape, config, &device.limits).is_none();
        let configs = Vec::from_iter(kernels.iter().filter(|kernel| runs(kernel)).map(|(_, config)| *config));
        let mut speeds = confidence.speeds(kernels[0].0, &configs, workload).into_iter();
        Vec::from_iter(kernels.iter().map(|kernel| if runs(kernel) { speeds.next() } else { None }))
    };
    let speeds: Vec<Option<Speed>> = listing.kernels.par_chunk_by(|a, b| a.0 == b.0).flat_map_iter(score).collect();
    if let count @ 1.. = speeds.iter().filter(|speed| speed.is_none()).count() {
        note(format!("warning: {count} configurations cannot launch on the {}, and have no estimate.", device.name));
    }
    let skipped = if flags.intervals { 0 } else { COLUMNS.len() - 1 };
    let cells = |speed: &Option<Speed>| {
        let of_speed = |speed @ Speed { gflops, interval: [low, high], .. }: &Speed| {
            [format!("{low:.3}"), format!("{high:.3}"), speed.marks(), format!("{gflops:.3}")]
        };
        speed.as_ref().map(of_speed).unwrap_or_default()[skipped..].to_vec()
    };
    Ok(std::io::stdout().write_all(&listing.with_columns(&COLUMNS[skipped..], speeds.iter().map(cells))?)?)
}
