//! `kernelseer predict`

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use kernelseer_core::files::is_same_file;
use kernelseer_dbcsr::gpu::ModelOptions;
use kernelseer_dbcsr::install::tree;
use kernelseer_dbcsr::kernel::Shape;
use kernelseer_dbcsr::predict::{Options, Prediction, Summary, predict};

use super::devices::ModelFlags;
use super::next;
use super::patch::PatchFlags;
use super::request::ShapeFlags;
use super::workload::WorkloadFlags;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

#[derive(Args)]
#[command(after_help = "Without --shapes, the shapes are the set full, and those of the table that is written over. \
    --shapes common gives a small table. \
    Without a workload or a GPU log, each choice is for the standard blend of workloads.")]
pub struct Flags {
    /// The table to write [default: standard output]
    #[arg(short, long, value_name = "TABLE")]
    output: Option<PathBuf>,
    /// Choose among kernelseer's tensor-core kernels too, and write a kernel list in place of a DBCSR table
    #[arg(long, conflicts_with = "patch")]
    tensor_cores: bool,
    #[command(flatten)]
    patch: PatchFlags,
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

/// A percentage of gain or a ratio, as a ratio.
fn gain(text: &str) -> Result<f64> {
    let ratio = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| 1.0 + percent / 100.0),
        None => text.trim().parse(),
    };
    let gain = ratio.ok().filter(|ratio| *ratio >= 1.0);
    gain.context("write a percentage such as 5%, or a ratio of at least 1 such as 1.05")
}

impl Flags {
    fn options(self, seed: u64) -> Result<Options> {
        Ok(Options {
            patch: self.patch.options(self.merge.as_deref())?,
            output: self.output,
            shapes: self.shapes.source(),
            model: ModelOptions { tensor_cores: self.tensor_cores, ..self.model.options() },
            device_file: self.model.device_file(),
            workload: self.workload.options(),
            merge: self.merge,
            replace_tuned: self.replace_tuned,
            top: self.top.map(usize::from),
            explain: self.explain,
            suggest: self.suggest.map(usize::from),
            estimates: self.estimates,
            effort: self.effort.into(),
            seed,
        })
    }
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let options = flags.options(common.seed)?;
    let prints_the_table = options.asks_only_for_the_table();
    ensure!(!(prints_the_table && common.json), "--json prints the summary, so the table needs -o");
    let Prediction { table, summary, device } = predict(&options)?;
    if !prints_the_table {
        console::summary(common.json, &summary, || summary.lines())?;
        return Ok(Ending::done(next_step(&options, &summary).map(|step| next::if_measurable(&device, step))));
    }
    for remark in summary.remarks() {
        log::info!("{remark}");
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    table.write(&mut out)?;
    out.flush()?;
    Ok(Ending::done(None))
}

/// The summary of a patch alone ends with how to apply it.
fn next_step(options: &Options, summary: &Summary) -> Option<Next> {
    if let Some(table) = &options.output {
        // An entry that was kept would only be timed against itself.
        let old = options.merge.as_ref().filter(|old| options.replace_tuned.is_some() && !is_same_file(old, table));
        let step = next::validate(table).flag("against", old).repeating(&["model"]);
        return Some(match options.merge.as_deref().and_then(tree::kernels_beside) {
            Some(kernels) => step.flag("source", [kernels]).words("-D __CUDA=1"),
            None => step,
        });
    }
    let measure = Next::command("measure them", "kernelseer tune").flag("shapes", [summary.suggested_shapes()?]);
    let kind = if options.model.tensor_cores { "--tensor-cores" } else { "" };
    Some(measure.words(kind).words("--budget 1m").flag("output", [unused("suggested.csv")]).repeating(&["model"]))
}
