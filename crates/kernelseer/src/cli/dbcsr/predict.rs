//! `kernelseer predict`

mod estimates;
mod explain;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use estimates::Estimate;
use explain::Explanation;
use kernelseer_core::files::{check_output, write_atomically};
use kernelseer_dbcsr::gpu::ModelOnGpu;
use kernelseer_dbcsr::kernel::{Blend, Shape};
use kernelseer_dbcsr::merge;
use kernelseer_dbcsr::model::{Confidence, Estimator};
use kernelseer_dbcsr::search::Predictor;
use serde_json::json;

use crate::cli::console::{self, note};
use crate::cli::dbcsr::devices::ModelFlags;
use crate::cli::dbcsr::request::{ShapeFlags, WorkloadFlags};
use crate::cli::flags::Common;

#[derive(Args)]
#[command(after_help = "Without --shapes, the shapes are 4..45. \
    Without a workload or a GPU log, each choice is for the standard three at 2:1:1.")]
pub struct Flags {
    /// The table to write [default: standard output]
    #[arg(short, long, value_name = "TABLE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    shapes: ShapeFlags,
    #[command(flatten)]
    model: ModelFlags,
    /// Keep this table's autotuned entries, and its predicted ones outside the shapes
    #[arg(long, value_name = "TABLE")]
    merge: Option<PathBuf>,
    /// Replace autotuned entries whose estimated gain exceeds this, such as 10% or 1.1
    #[arg(long, value_name = "GAIN", requires = "merge", value_parser = gain)]
    #[arg(num_args = 0..=1, default_missing_value = "5%")]
    replace_tuned: Option<f64>,
    /// List each shape's best K that differ in algorithm, tile or threads, with their estimated speed
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(1..=100))]
    top: Option<u16>,
    /// Say what limits this shape's kernel, and why its entry won
    #[arg(long, value_name = "SHAPE")]
    explain: Option<Shape>,
    /// List the N shapes whose measurement would help most
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "20")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    suggest: Option<u16>,
    /// Write each choice's estimated speed, its 90% interval and its marks to this CSV file
    #[arg(long, value_name = "FILE")]
    estimates: Option<PathBuf>,
    /// Search this many times as long as usual
    #[arg(long, value_name = "FACTOR", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
    effort: u16,
    #[command(flatten)]
    workload: WorkloadFlags,
}

impl Flags {
    /// Whether something other than the table is wanted, which then has standard output to itself.
    fn asks_more(&self) -> bool {
        self.top.is_some() || self.explain.is_some() || self.suggest.is_some() || self.estimates.is_some()
    }
}

fn gain(text: &str) -> Result<f64> {
    let ratio = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| 1.0 + percent / 100.0),
        None => text.trim().parse(),
    };
    ratio
        .ok()
        .filter(|ratio| *ratio >= 1.0)
        .context("write a percentage such as 5%, or a ratio of at least 1 such as 1.05")
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    flags.output.iter().try_for_each(|output| flags.shapes.check_output(output, &flags.merge, &flags.model.model))?;
    let others = [&flags.output, &flags.merge, &flags.model.model, &flags.shapes.shapes_from];
    flags.estimates.iter().try_for_each(|path| check_output(path, others.into_iter().flatten()))?;
    let mut request = flags.shapes.request()?;
    if flags.output.is_none() && flags.suggest.is_none() && flags.estimates.is_none() {
        request.named = request.named.or(flags.explain.map(|shape| vec![shape]));
    }
    let (shapes, blend) = (request.or_usual()?, request.blend(&flags.workload)?);
    ensure!(
        flags.output.is_some() || flags.asks_more() || !common.json,
        "--json prints the summary, so the table needs -o"
    );
    let tables: Vec<&Path> = flags.merge.iter().chain(&flags.output).map(PathBuf::as_path).collect();
    let ModelOnGpu { model, device } = flags.model.options().choose(None, &tables)?;
    let mut table = merge::read_for_merging(flags.merge.as_deref(), &shapes, &device)?;

    let estimator = Estimator { model: &model, device: &device.limits };
    let (confidence, top) = (Confidence::new(estimator), flags.top.map_or(1, usize::from));
    // An explanation names the runner-up.
    let kept = top.max(1 + usize::from(flags.explain.is_some()));
    let predictor = Predictor { estimator, blend: &blend, top: kept, effort: flags.effort.into(), seed: common.seed };
    let choices = merge::search(&predictor, &shapes);
    let explanation = flags.explain.map(|shape| {
        let choice = choices.iter().find(|choice| choice.shape == shape).cloned();
        let present = table.entries.iter().find(|entry| entry.shape == shape).map(|entry| entry.config);
        Explanation::new(
            &choice.unwrap_or_else(|| predictor.choose(&[shape], |_| {}).remove(0)),
            present,
            &predictor,
            &confidence,
        )
    });
    let estimates = estimates::of(&choices, top, &confidence, &blend);
    let before = request.kernels_in(&table);
    let merged = merge::merge(&mut table, &choices, &predictor, flags.replace_tuned);
    let by_flops = request.estimated_gain(&before, &table, estimator, &blend);
    let marks = estimates::count_marks(&estimates);
    let mut closing = merged.lines(flags.replace_tuned);
    closing.extend(marks.iter().map(|(mark, count)| {
        format!("{count} of the {} choices lie outside the model's data: {}.", choices.len(), mark.meaning())
    }));
    flags.estimates.iter().try_for_each(|path| estimates::write_csv(path, &estimates, &confidence, &blend))?;
    match &flags.output {
        Some(output) => write_atomically(output, |out| table.write(out))?,
        None if !flags.asks_more() => {
            closing.iter().for_each(note);
            let mut out = BufWriter::new(std::io::stdout().lock());
            return Ok(table.write(&mut out).and_then(|()| out.flush())?);
        }
        None => {}
    }

    let listed = if flags.top.is_some() { &estimates[..] } else { &[] };
    let firsts = Vec::from_iter(estimates.iter().filter(|estimate| estimate.rank == 1));
    let doubtful = flags.suggest.map(|count| confidence.most_in_doubt(&choices, blend.main(), count.into()));
    let suggested = Vec::from_iter(doubtful.into_iter().flatten().map(|place| firsts[place]));
    let summary = json!({
        "device": device.name, "transfer": !model.about.knows(&device.limits), "model": model.about,
        "table": merged, "by_flops": by_flops, "dbcsr_file": device.dbcsr_file(), "outside": marks,
        "top": Vec::from_iter(listed.iter().map(Estimate::to_json)),
        "suggested": Vec::from_iter(suggested.iter().map(|estimate| estimate.to_json())), "explanation": explanation,
    });
    console::summary(common.json, &summary, || {
        let mut lines = explanation.iter().flat_map(Explanation::lines).collect::<Vec<_>>();
        if !listed.is_empty() {
            lines.push(format!("Estimates: relative on {blend}; GFLOP/s on the workload \"{}\".", blend.main()));
            lines.extend(estimates::table(listed));
        }
        if !suggested.is_empty() {
            let shapes = Vec::from_iter(suggested.iter().map(|estimate| estimate.shape.to_string()));
            lines.push("Measuring these would help most, the first most of all:".into());
            lines.extend(estimates::table(suggested.iter().copied()));
            lines.push(format!("--shapes {}", shapes.join(",")));
        }
        lines.extend(closing);
        lines.extend(
            by_flops.map(|gain| format!("Estimated gain over the present entry, or else the generic kernel: {gain}.")),
        );
        lines.extend(
            flags.estimates.iter().map(|path| format!("Wrote {}: {} estimates.", path.display(), estimates.len())),
        );
        lines.extend(flags.output.iter().map(|output| {
            format!(
                "Wrote {}: {} entries for the {}, {} of them newly predicted for {}.",
                output.display(),
                merged.entries,
                device.name,
                merged.predicted,
                model.only_workload().map_or_else(|| blend.clone(), Blend::only)
            )
        }));
        lines
    })
}
