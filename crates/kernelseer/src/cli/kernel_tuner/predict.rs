//! `kernelseer predict`

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_kernel_tuner::formats::Format;
use kernelseer_kernel_tuner::{Candidates, Model, Prior, Problem, Results, Run, Size, describe, object};
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::figure;
use super::inputs::{device_name, model_for};
use super::tables::TableFlags;
use crate::cli::console::{self, note};
use crate::cli::flags::Common;

/// A choice that is this likely to fail gets a warning.
const RISKY: f32 = 0.25;

#[derive(Args)]
pub struct Flags {
    /// What `train` wrote
    #[arg(long, value_name = "MODEL")]
    model: PathBuf,
    /// The GPU, as its driver names it; may be repeated [default: each that the model knows]
    #[arg(long, value_name = "NAME", value_parser = device_name)]
    device: Vec<String>,
    /// Problem sizes, such as 144x140x10,512x140x10 [default: the T1 file's, or each that the model knows]
    #[arg(long, visible_alias = "sizes", value_name = "SIZES", value_delimiter = ',')]
    size: Vec<Size>,
    /// A T1 file, whose whole space is searched; without one, only what was seen to run
    #[arg(long, value_name = "T1")]
    problem: Option<PathBuf>,
    /// The table to write
    #[arg(short, long, value_name = "TABLE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
}

#[derive(Serialize)]
struct Prediction {
    device: String,
    size: Size,
    configuration: Map<String, Json>,
    /// Whether the value is an estimate; else the model holds a run of this GPU and size.
    predicted: bool,
    value: Option<f64>,
    failure_risk: f32,
    #[serde(skip)]
    text: String,
}

#[derive(Serialize)]
struct Summary<'a> {
    kernel: &'a str,
    objective: &'a str,
    predictions: Vec<Prediction>,
}

/// Without repeats, in their order.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut kept, item| {
        kept.extend(Some(item).filter(|item| !kept.contains(item)));
        kept
    })
}

/// What every one of these sizes allows.
fn candidates(model: &Model, problem: Option<&Problem>, sizes: &[Size]) -> Result<Candidates> {
    let names = &model.about.parameters;
    let Some(problem) = problem else { return Candidates::among(names, model.seen_to_run(), None) };
    Candidates::of(&problem.at_all(sizes)?)
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let problem = flags.problem.as_ref().map(|path| Problem::read(path, flags.size.first())).transpose()?;
    let own = problem.as_ref().map(Problem::files).unwrap_or_default();
    match &flags.output {
        Some(output) => check_output(output, own.iter().chain([&flags.model]).chain(&flags.table.merge))?,
        None if flags.table.merge.is_some() => bail!("--merge needs a table to write; name it with -o"),
        None => {}
    }
    let model = match &problem {
        Some(problem) => model_for(&flags.model, problem.kernel(), &problem.space.names, &problem.path)?,
        None => Model::read(&flags.model)?,
    };
    let (about, names) = (&model.about, &model.about.parameters);
    let kernel = problem.as_ref().map(Problem::kernel).filter(|_| about.kernel.is_empty()).unwrap_or(&about.kernel);
    let empty = Results::new(kernel, names, &about.objective);
    let table = flags.output.as_ref().map(|path| flags.table.open(path, &empty, &about.objective)).transpose()?;

    let devices = match flags.device.is_empty() {
        true => distinct(about.runs.iter().map(|run| run.device.clone())),
        false => distinct(flags.device.clone()),
    };
    let sizes = match problem.as_ref().filter(|problem| problem.size.is_known()) {
        _ if !flags.size.is_empty() => distinct(flags.size.clone()),
        Some(problem) => vec![problem.size.clone()],
        None => distinct(about.runs.iter().map(|run| run.size.clone())),
    };
    // A header has one configuration for a GPU, which has to serve every size.
    let together = table.as_ref().is_some_and(|table| table.format == Format::Header);
    let (mut runs, mut predictions) = (Vec::new(), Vec::new());
    for sizes in sizes.chunks(if together { sizes.len() } else { 1 }) {
        let candidates = candidates(&model, problem.as_ref(), sizes)?;
        for device in &devices {
            let entry = Prior::new(&model, device, sizes).choose(&candidates, common.seed)?;
            for size in sizes {
                let prior = Prior::new(&model, device, std::slice::from_ref(size));
                let estimate = prior.estimates(std::slice::from_ref(&entry.config))?[0];
                let (predicted, text) = (entry.is_predicted(), describe(names, &entry.config));
                let value = if predicted { prior.value(estimate.merit) } else { entry.value(&about.objective) };
                let failure_risk = if predicted { estimate.risk } else { 0.0 };
                if failure_risk > RISKY {
                    note(format!("warning: {device}, {size}: configurations like this one have failed; validate it."));
                }
                let (device, size, configuration) = (device.clone(), size.clone(), object(names, &entry.config));
                predictions.push(Prediction { device, size, configuration, predicted, value, failure_risk, text });
            }
            let (device, size) = (device.clone(), sizes[0].clone());
            runs.push(Run { device, size, spelt_size: None, winners_only: true, entries: vec![entry] });
        }
    }
    if let Some(kept @ 1..) = table.map(|table| table.write(runs)).transpose()? {
        note(format!("The table keeps its measured entries in place of {kept} of these predictions."));
    }

    let summary = Summary { kernel, objective: &about.objective.name, predictions };
    console::summary(common.json, &summary, || {
        let mut rows = vec![["GPU", "size", summary.objective, "", "configuration"].map(String::from).to_vec()];
        rows.extend(summary.predictions.iter().map(|it| {
            let (value, kind) =
                (it.value.map_or("-".into(), figure), if it.predicted { "estimated" } else { "measured" });
            vec![it.device.clone(), it.size.to_string(), value, kind.into(), it.text.clone()]
        }));
        console::columns(&rows)
    })
}
