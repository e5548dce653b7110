//! `kernelseer tune`

mod ending;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use kernelseer_cuda::Reference;
use kernelseer_engine::tune::{Budget, Learning, Polishing, Sampling};
use kernelseer_engine::{Replay, Training, shipped};
use kernelseer_formats::observations::{self, Defaults};
use kernelseer_formats::parse_shape_list;
use kernelseer_smm::{Bench, Blend, Shape};

use crate::console::{self, note};
use crate::dbcsr::kernels::KernelFlags;
use crate::dbcsr::request::{Request, ShapeFlags, WorkloadFlags};
use crate::dbcsr::{models, tables};
use crate::flags::{Common, check_output, duration};
use crate::recorder::Recorder;
use ending::Ending;

/// Up to this many shapes are polished, unless the budget gives each fewer than [`LEAST_POLISH`] measurements.
const SHORT_LIST: usize = 200;
const LEAST_POLISH: usize = 4;

#[derive(Args)]
#[command(after_help = "Without --shapes, the shapes are 4..45, or all of a replay. \
    Without a workload or a GPU log, choices are for the standard three at 2:1:1.")]
pub struct Flags {
    /// How long to measure (90s, 10m), or how many configurations (200). Earlier runs on the same file count
    #[arg(long, value_name = "TIME|COUNT", value_parser = budget)]
    budget: Budget,
    /// The observations to write, or to continue
    #[arg(short, long, value_name = "OBSERVATIONS")]
    output: PathBuf,
    #[command(flatten)]
    shapes: ShapeFlags,
    /// The DBCSR table to write at the end
    #[arg(long, value_name = "TABLE")]
    table: Option<PathBuf>,
    /// The present table. Its entries stay, except predicted ones after learning and those that a polish beats
    #[arg(long, value_name = "TABLE")]
    merge: Option<PathBuf>,
    /// The model to start from [default: the built-in one nearest to the GPU]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Start from no model at all
    #[arg(long, conflicts_with = "model")]
    from_nothing: bool,
    /// The model to write at the end
    #[arg(long, value_name = "MODEL")]
    save_model: Option<PathBuf>,
    /// What to measure [default: polish for up to 200 shapes, else learn]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    strategy: Option<Strategy>,
    /// Take the times from recorded observations, with no GPU
    #[arg(long, value_name = "FILE", conflicts_with = "source")]
    replay: Option<PathBuf>,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    kernels: KernelFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Strategy {
    /// Many shapes thinly, chosen by the model, which is refitted as it goes
    Learn,
    /// Each shape's best few and their neighbours, then a final
    Polish,
    /// Shapes and configurations at random, as a baseline
    Random,
}

fn budget(text: &str) -> Result<Budget> {
    let count = text.trim().parse().ok().filter(|count| *count > 0).map(Budget::Measurements);
    count
        .or_else(|| duration(text).ok().map(Budget::Time))
        .context("write a time such as 90s or 10m, or a number of measurements such as 200")
}

/// The bench, and the shapes to write entries for.
fn open_bench(flags: &Flags, request: &Request, blend: &Blend, seed: u64) -> Result<(Box<dyn Bench>, Vec<Shape>)> {
    let Some(path) = &flags.replay else {
        let shapes = request.or_usual()?;
        let bench = flags.kernels.bench(Reference::Gpu, seed)?;
        note(format!("Measuring on {} x {} with {}.", bench.gpus(), bench.setup().device.name, bench.setup().compiler));
        return Ok((Box::new(bench), shapes));
    };
    let rows = observations::read(path, &Defaults::default())?.rows;
    ensure!(
        rows.iter().any(|row| row.outcome.cost(blend).is_some()),
        "{}: it has no times for {blend}",
        path.display()
    );
    let replay = Replay::new(rows).with_context(|| path.display().to_string())?;
    let shapes = request.named.clone().unwrap_or_else(|| replay.shapes());
    Ok((Box::new(replay), shapes))
}

fn default_strategy(flags: &Flags, shapes: usize) -> Strategy {
    let too_thin = Training::LEAST_MEASUREMENTS..LEAST_POLISH * shapes;
    let thin = matches!(flags.budget, Budget::Measurements(count) if too_thin.contains(&count));
    if shapes <= SHORT_LIST && !thin && !flags.from_nothing { Strategy::Polish } else { Strategy::Learn }
}

/// The shapes to learn from: all but those that the built-in models are scored on, unless that leaves too few.
fn without_reserved(shapes: Vec<Shape>) -> Result<Vec<Shape>> {
    let reserved: HashSet<Shape> = parse_shape_list(shipped::RESERVED_SHAPES)?.into_iter().collect();
    let rest = Vec::from_iter(shapes.iter().copied().filter(|shape| !reserved.contains(shape)));
    Ok(if rest.len() > SHORT_LIST { rest } else { shapes })
}

/// No output may be another one, or an input. Only the table may take the place of the merged one.
fn check_outputs(flags: &Flags) -> Result<()> {
    let Flags { output, table, save_model, merge, model, replay, shapes, kernels, .. } = flags;
    let inputs = [model, replay, &shapes.shapes_from].into_iter().flatten().chain(&kernels.source);
    check_output(output, inputs.clone().chain(merge))?;
    save_model.iter().try_for_each(|path| check_output(path, inputs.clone().chain(merge).chain([output])))?;
    let others = inputs.filter(|input| Some(*input) != merge.as_ref()).chain(save_model).chain([output]);
    table.iter().try_for_each(|path| check_output(path, others.clone()))
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    check_outputs(&flags)?;
    let request = flags.shapes.request()?;
    let (blend, flops) = (request.blend(&flags.workload)?, request.flops.as_ref());
    let (mut bench, shapes) = open_bench(&flags, &request, &blend, common.seed)?;
    let setup = bench.setup();
    let measurable =
        Vec::from_iter(shapes.iter().copied().filter(|shape| bench.recorded(*shape).is_none_or(|all| !all.is_empty())));
    ensure!(
        !measurable.is_empty(),
        "{}: it has no record of any of these shapes",
        flags.replay.clone().unwrap_or_default().display()
    );
    let table = tables::read_for_merging(flags.merge.as_deref(), &shapes, &setup.device)?;
    let prior =
        (!flags.from_nothing).then(|| models::choose(flags.model.as_deref(), Some(&setup.device))).transpose()?;
    let strategy = flags.strategy.unwrap_or_else(|| default_strategy(&flags, measurable.len()));
    ensure!(
        strategy != Strategy::Polish || prior.is_some(),
        "a polish needs a model, so it cannot start --from-nothing"
    );
    if let Some(prior) = prior.as_ref().filter(|prior| !prior.about.kernel_set.matches(&setup.kernel_set)) {
        note(format!(
            "The model is of the kernel set {}, and serves as the prior for {}.",
            prior.about.kernel_set, setup.kernel_set
        ));
    }

    let (journal, mut history) = Recorder::open(&flags.output, &*bench)?;
    let present = table.entries.iter().map(|entry| (entry.shape, entry.config)).collect();
    let polishing = prior.as_ref().filter(|_| strategy == Strategy::Polish);
    let mut polishing = polishing.map(|model| {
        let mut polishing =
            Polishing::new(model, setup.device.limits, measurable.clone(), present, blend.clone(), common.seed);
        flops.iter().for_each(|flops| polishing.weigh(flops));
        polishing
    });
    let run = match &mut polishing {
        Some(polishing) => Recorder::run(journal, polishing, &mut *bench, &mut history, flags.budget)?,
        None => {
            let sampling = if strategy == Strategy::Random { Sampling::Random } else { Sampling::Active };
            let mut learning = Learning::new(
                &*bench,
                if flops.is_some() { measurable } else { without_reserved(measurable)? },
                blend.clone(),
                prior.clone(),
                sampling,
                &history,
                common.seed,
            )?;
            flops.iter().try_for_each(|flops| learning.weigh(flops))?;
            Recorder::run(journal, &mut learning, &mut *bench, &mut history, flags.budget)?
        }
    };
    drop(bench);
    let verdicts = polishing
        .map(|polishing| Vec::from_iter(shapes.iter().filter_map(|shape| polishing.verdict(&history, *shape))));
    let ending = Ending { flags: &flags, setup: &setup, history: &history, blend: &blend, flops, seed: common.seed };
    let (summary, lines) = ending.write(&run, verdicts, prior.as_ref(), table, &shapes)?;
    console::summary(common.json, &summary, || lines)
}
