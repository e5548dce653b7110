//! `kernelseer train` and `kernelseer describe`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_kernel_tuner::{About, Model};

use super::figure;
use super::inputs::{Inputs, objective_text};
use crate::cli::console::{self, note};
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    inputs: Inputs,
    /// The model to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

#[derive(Args)]
pub struct DescribeFlags {
    /// A model
    model: PathBuf,
}

fn lines(about: &About) -> Vec<String> {
    let kernel = if about.kernel.is_empty() { "a kernel" } else { &about.kernel };
    let mut rows = vec![["GPU", "size", "entries", "failed", "best"].map(String::from).to_vec()];
    for run in &about.runs {
        let (best, remark) = (run.best.map_or("-".into(), figure), if run.winners_only { "winners only" } else { "" });
        let counts = [run.measurements, run.failures].map(|count| count.to_string());
        rows.push([&[run.device.clone(), run.size.to_string()][..], &counts, &[best, remark.into()]].concat());
    }
    let title = format!("A model of {kernel}, for {}.", objective_text(&about.objective));
    [vec![title, format!("Parameters: {}", about.parameters.join(", "))], console::columns(&rows)].concat()
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    check_output(&flags.output, &flags.inputs.files)?;
    let (results, objective) = flags.inputs.read()?;
    let model = Model::train(&results, &objective, common.seed)?;
    let unused = results.entries().count() - model.about.runs.iter().map(|run| run.measurements).sum::<usize>();
    if unused > 0 {
        note(format!("{unused} entries are left out, since they are predictions or have no {}.", objective.name));
    }
    model.write(&flags.output)?;
    console::summary(common.json, &model.about, || lines(&model.about))
}

pub fn describe(flags: DescribeFlags, common: Common) -> Result<()> {
    let about = Model::read(&flags.model)?.about;
    console::summary(common.json, &about, || lines(&about))
}
