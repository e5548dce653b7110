//! `kernelseer predict`

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use kernelseer_engine::{Choice, Estimator, Predictor};
use kernelseer_files::write_atomically;
use kernelseer_formats::observations::Defaults;
use kernelseer_smm::{Config, Device};
use serde_json::{Map, Value, json};

use crate::console::{self, note};
use crate::dbcsr::request::{ShapeFlags, WorkloadFlags};
use crate::dbcsr::{models, tables};
use crate::flags::Common;

#[derive(Args)]
#[command(after_help = "Without --shapes, the shapes are 4..45. \
    Without a workload or a GPU log, each choice is for the standard three at 2:1:1.")]
pub struct Flags {
    /// The table to write [default: standard output]
    #[arg(short, long, value_name = "TABLE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    shapes: ShapeFlags,
    /// The model [default: the built-in one nearest to the device]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// The GPU [default: the model's, or the one in a table's name, or H100]
    #[arg(long, value_name = "NAME", value_parser = Device::named)]
    device: Option<Device>,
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
    /// Search this many times as long as usual
    #[arg(long, value_name = "FACTOR", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
    effort: u16,
    #[command(flatten)]
    workload: WorkloadFlags,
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
    flags.output.iter().try_for_each(|output| flags.shapes.check_output(output, &flags.merge, &flags.model))?;
    let request = flags.shapes.request()?;
    let (shapes, blend) = (request.or_usual()?, request.blend(&flags.workload)?);
    ensure!(
        flags.output.is_some() || flags.top.is_some() || !common.json,
        "--json prints the summary, so the table needs -o"
    );
    let named = flags.merge.iter().chain(&flags.output).find_map(|table| Defaults::default().device_for(table));
    let wanted = flags.device.clone().or(named.clone().filter(|_| flags.model.is_none()));
    let model = models::choose(flags.model.as_deref(), wanted.as_ref())?;
    let device = wanted.unwrap_or_else(|| model.about.device.clone());
    if let Some(named) = named.filter(|named| named.dbcsr_file() != device.dbcsr_file()) {
        note(format!(
            "warning: a table's name says {}, but the entries are for the {}; --device chooses.",
            named.name, device.name
        ));
    }
    let mut table = tables::read_for_merging(flags.merge.as_deref(), &shapes, &device)?;

    let estimator = Estimator { model: &model, device: &device.limits };
    let top = flags.top.map_or(1, usize::from);
    let predictor = Predictor { estimator, blend: &blend, top, effort: flags.effort.into(), seed: common.seed };
    let choices = tables::search(&predictor, &shapes);
    let before = request.kernels_in(&table);
    let merged = tables::merge(&mut table, &choices, &predictor, flags.replace_tuned);
    let by_flops = request.estimated_gain(&before, &table, estimator, &blend);
    match &flags.output {
        Some(output) => write_atomically(output, |out| table.write(out))?,
        None if flags.top.is_none() => {
            merged.lines(flags.replace_tuned).iter().for_each(note);
            let mut out = BufWriter::new(std::io::stdout().lock());
            return Ok(table.write(&mut out).and_then(|()| out.flush())?);
        }
        None => {}
    }

    let listed = Vec::from_iter(
        choices.iter().filter(|_| flags.top.is_some()).flat_map(|choice| alternatives(choice, &predictor)),
    );
    let summary = json!({
        "device": device.name, "model": model.about, "table": merged, "by_flops": by_flops, "dbcsr_file": device.dbcsr_file(),
        "top": Vec::from_iter(listed.iter().map(Alternative::to_json)),
    });
    console::summary(common.json, &summary, || {
        let mut lines = Vec::new();
        if !listed.is_empty() {
            let header = ["shape", "rank", "relative", "GFLOP/s", "configuration"].map(String::from).to_vec();
            lines.push(format!("Estimates: relative on {blend}; GFLOP/s on the workload \"{}\".", blend.main()));
            lines.extend(console::columns(&Vec::from_iter(
                [header].into_iter().chain(listed.iter().map(Alternative::to_row)),
            )));
        }
        lines.extend(merged.lines(flags.replace_tuned));
        lines.extend(
            by_flops.map(|gain| format!("Estimated gain over the present entry, or else the generic kernel: {gain}.")),
        );
        lines.extend(flags.output.iter().map(|output| {
            format!(
                "Wrote {}: {} entries for the {}, {} of them newly predicted for {blend}.",
                output.display(),
                merged.entries,
                device.name,
                merged.predicted
            )
        }));
        lines
    })
}

/// A line of `--top`.
struct Alternative<'a> {
    choice: &'a Choice,
    rank: usize,
    config: Config,
    relative: f64,
    gflops: f64,
}

fn alternatives<'a>(choice: &'a Choice, predictor: &Predictor) -> Vec<Alternative<'a>> {
    let (Choice { shape, configs }, Predictor { estimator, blend, .. }) = (choice, predictor);
    let speeds = configs.iter().zip(estimator.gflops(*shape, configs, blend.main()));
    let alternative = |(rank, (&config, gflops))| Alternative {
        choice,
        rank,
        config,
        relative: estimator.gain(*shape, config, configs[0], blend),
        gflops,
    };
    (1..).zip(speeds).map(alternative).collect()
}

impl Alternative<'_> {
    fn to_row(&self) -> Vec<String> {
        let Self { choice, rank, config, relative, gflops } = self;
        vec![
            choice.shape.to_string(),
            rank.to_string(),
            format!("{relative:.3}"),
            format!("{gflops:.1}"),
            config.to_string(),
        ]
    }

    fn to_json(&self) -> Value {
        let parameters: Map<String, Value> =
            self.config.parameters().map(|(name, value)| (name.into(), value.into())).collect();
        json!({
            "shape": self.choice.shape.to_string(), "rank": self.rank, "algorithm": self.config.algorithm.name(),
            "parameters": parameters, "relative": self.relative, "predicted_gflops": self.gflops,
        })
    }
}
