//! `kernelseer score`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_kernel_tuner::{Prior, Value};

use super::inputs::{self, device_name, model_for};
use crate::cli::console;

#[derive(Args)]
pub struct Flags {
    /// A cache, a T4 file, a store_results file or a wisdom file
    file: PathBuf,
    /// What `train` wrote
    #[arg(long, value_name = "MODEL")]
    model: PathBuf,
    /// Estimate for this GPU, in place of the file's
    #[arg(long, value_name = "NAME", value_parser = device_name)]
    device: Option<String>,
}

/// Keeps a spreadsheet from taking text for a formula.
fn inert(text: &str) -> String {
    format!("{}{text}", if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" })
}

pub fn run(flags: Flags) -> Result<()> {
    let results = inputs::read(&flags.file)?.results;
    let model = model_for(&flags.model, &results.kernel, &results.names, &flags.file)?;
    let (objective, mut csv) = (&model.about.objective, csv::Writer::from_writer(Vec::new()));
    let own = ["recorded", "failure", "estimated", "estimated_share_of_best", "failure_risk"];
    csv.write_record(
        ["device", "size"].into_iter().chain(results.names.iter().map(String::as_str)).chain(own).map(inert),
    )?;
    for run in &results.runs {
        let device = flags.device.as_ref().unwrap_or(&run.device);
        anyhow::ensure!(
            !device.trim().is_empty(),
            "{}: it names no GPU; give the name with --device",
            flags.file.display()
        );
        let prior = Prior::new(&model, device, std::slice::from_ref(&run.size));
        let configs = Vec::from_iter(run.entries.iter().map(|entry| entry.config.clone()));
        for (entry, estimate) in run.entries.iter().zip(prior.estimates(&configs)?) {
            let cell =
                |value: &Value| if value.number().is_some() { value.to_string() } else { inert(&value.to_string()) };
            let own = [
                entry
                    .value(objective)
                    .filter(|_| !entry.is_predicted())
                    .map_or(String::new(), |value| value.to_string()),
                entry.failure.map_or("", |failure| failure.name()).into(),
                prior.value(estimate.merit).map_or(String::new(), super::figure),
                format!("{:.4}", estimate.merit),
                format!("{:.2}", estimate.risk),
            ];
            csv.write_record(
                [inert(device), run.size.to_string()].into_iter().chain(entry.config.iter().map(cell)).chain(own),
            )?;
        }
    }
    console::print(String::from_utf8(csv.into_inner()?)?.trim_end())
}
