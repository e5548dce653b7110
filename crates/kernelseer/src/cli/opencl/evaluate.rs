//! `kernelseer opencl evaluate`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use kernelseer_dbcsr::opencl::{DECIDING, HeldOut, Model, Scores, Trial, cross_validate, score};
use serde_json::json;

use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    /// Tuned tune_multiply CSVs. With several devices, each is also held out whole
    #[arg(required = true, value_name = "TABLE")]
    files: Vec<PathBuf>,
    /// Score this model on the rows that it was not trained on [default: cross-validate]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let tuned = Model::train(&flags.files)?;
    let trials = match &flags.model {
        None => cross_validate(&tuned, common.seed),
        Some(path) => score(&Model::read(path)?, &tuned),
    };
    ensure!(
        !trials.is_empty(),
        "the model was trained on all of these rows, or lacks their precision; without --model, they are cross-validated"
    );
    let summary = json!({ "columns": DECIDING, "seed": common.seed, "speed_measured": false, "trials": trials });
    console::summary(common.json, &summary, || {
        let mut lines = Vec::new();
        for (held_out, title) in [(HeldOut::Shape, "Held-out shapes"), (HeldOut::Device, "Held-out devices")] {
            lines.extend(section(title, &Vec::from_iter(trials.iter().filter(|trial| trial.held_out == held_out))));
        }
        lines.push(format!(
            "Each figure is the share of the predicted shapes that have the tuned value: the mean over {} \
             for the model, each column's commonest value and the nearest shape, and then the model's by column.",
            DECIDING.join(", ")
        ));
        lines.push("No speed was measured.".into());
        lines
    })
}

fn section(title: &str, trials: &[&Trial]) -> Vec<String> {
    if trials.is_empty() {
        return Vec::new();
    }
    let header =
        [title, "precision", "shapes", "predicted", "model", "commonest", "nearest"].into_iter().chain(DECIDING);
    let cells = |trial: &&Trial| {
        let mut cells = vec![
            trial.device.clone(),
            trial.precision.to_string(),
            trial.shapes.to_string(),
            trial.predicted.to_string(),
        ];
        if let Some(Scores { model, commonest, nearest }) = &trial.agreement {
            cells.extend([model, commonest, nearest].map(|agreement| format!("{:.3}", agreement.mean)));
            cells.extend(DECIDING.map(|name| format!("{:.2}", model.columns[name])));
        }
        cells
    };
    let rows = Vec::from_iter([header.map(String::from).collect()].into_iter().chain(trials.iter().map(cells)));
    let beaten = trials.iter().filter(|trial| trial.beats_baselines()).count();
    let verdict =
        format!("Above both baselines, with half of the shapes or more predicted: {beaten} of {}.", trials.len());
    [console::columns(&rows), vec![verdict, String::new()]].concat()
}
