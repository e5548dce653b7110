//! `kernelseer import`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_dbcsr::formats::observations;
use serde_json::json;

use crate::cli::console;
use crate::cli::dbcsr::data::{DataFlags, Read};
use crate::cli::flags::Common;

#[derive(Args)]
#[command(after_help = "A folder stands for the *.log and raw_training_data_*.csv files in and below it.")]
pub struct Flags {
    #[command(flatten)]
    data: DataFlags,
    /// The observations to write
    #[arg(short, long, value_name = "OBSERVATIONS")]
    output: PathBuf,
}

/// The autotuner's files in a folder, in order. It leaves its logs in `tune_MxNxK` folders.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry.with_context(|| format!("{}: cannot read it", folder.display()))?.into_path();
        if path.is_file() && observations::is_autotuners(&path)? {
            files.push(path);
        }
    }
    ensure!(!files.is_empty(), "{}: it holds no log with a trial, and no raw_training_data_*.csv", folder.display());
    Ok(files)
}

pub fn run(mut flags: Flags, common: Common) -> Result<()> {
    let expand = |path: &PathBuf| if path.is_dir() { files_in(path) } else { Ok(vec![path.clone()]) };
    flags.data.files = flags.data.files.iter().map(expand).collect::<Result<Vec<_>>>()?.concat();
    check_output(&flags.output, &flags.data.files)?;
    let mut data = flags.data.read()?;
    ensure!(data.winners.is_empty(), "a table holds winners, not measurements; give it to `kernelseer train` as it is");
    let setup = data.only_setup("A file of observations is of one device; import each into its own")?.clone();

    // The CSV files were made from the logs, so a folder holds each trial twice.
    let (found, mut seen) = (data.observations.len(), std::collections::HashSet::new());
    data.observations.retain(|row| {
        seen.insert((
            row.shape,
            row.config,
            Vec::from_iter(row.outcome.timings.iter().map(|timing| timing.us.to_bits())),
        ))
    });
    observations::write(&flags.output, &data.observations)?;

    let (rows, repeated) = (data.observations.len(), found - data.observations.len());
    let summary = json!({ "read": data.reads, "device": setup.device.name, "rows": rows, "repeated": repeated });
    console::summary(common.json, &summary, || {
        let wrote =
            format!("Wrote {}: {rows} rows ({setup}); {repeated} exact repeats are left out.", flags.output.display());
        data.reads.iter().map(Read::line).chain([wrote]).collect()
    })
}
