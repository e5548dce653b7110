//! `kernelseer tune`

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use kernelseer_cuda::Reference;
use kernelseer_engine::tune::{Budget, History, Learning, Polishing, Sampling, Verdict};
use kernelseer_engine::{Effort, Estimator, Model, Predictor, Replay, Training, shipped};
use kernelseer_formats::observations::{self, Defaults};
use kernelseer_formats::{Entry, Table, parse_shape_list, write_atomically};
use kernelseer_learn::stats::geometric_mean;
use kernelseer_smm::{Bench, Blend, KernelSet, Setup, Shape, Workload};
use serde_json::{Value, json};

use crate::console::{self, note};
use crate::flags::{Common, KernelFlags, ShapeFlags, WorkloadFlags, check_output, duration};
use crate::recorder::Recorder;
use crate::{models, tables};

/// Up to this many shapes are polished, unless the budget gives each fewer than [`LEAST_POLISH`] measurements.
const SHORT_LIST: usize = 200;
const LEAST_POLISH: usize = 4;

#[derive(Args)]
#[command(after_help = "Without --shapes, the shapes are 4..45, or all of a replay. \
    Without a workload, choices are for the standard three at 2:1:1.")]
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
fn open_bench(flags: &Flags, blend: &Blend, seed: u64) -> Result<(Box<dyn Bench>, Vec<Shape>)> {
    let Some(path) = &flags.replay else {
        let shapes = flags.shapes.or_usual()?;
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
    let shapes = flags.shapes.named()?.unwrap_or_else(|| replay.shapes());
    Ok((Box::new(replay), shapes))
}

fn default_strategy(flags: &Flags, shapes: usize) -> Strategy {
    let thin = matches!(flags.budget, Budget::Measurements(count) if count < LEAST_POLISH * shapes && count >= Training::LEAST_MEASUREMENTS);
    if shapes <= SHORT_LIST && !thin && !flags.from_nothing { Strategy::Polish } else { Strategy::Learn }
}

/// The shapes to learn from: all but those that the built-in models are scored on, unless that leaves too few.
fn without_reserved(shapes: Vec<Shape>) -> Result<Vec<Shape>> {
    let reserved: HashSet<Shape> = parse_shape_list(shipped::RESERVED_SHAPES)?.into_iter().collect();
    let rest = Vec::from_iter(shapes.iter().copied().filter(|shape| !reserved.contains(shape)));
    Ok(if rest.len() > SHORT_LIST { rest } else { shapes })
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let inputs = Vec::from_iter(
        [&flags.replay, &flags.model, &flags.shapes.shapes_from].into_iter().flatten().chain(&flags.kernels.source),
    );
    check_output(&flags.output, inputs.iter().copied().chain(&flags.merge))?;
    for (output, other) in [(&flags.table, &flags.save_model), (&flags.save_model, &flags.merge)] {
        let others = [&flags.replay, &flags.model, other].into_iter().flatten().chain(&flags.kernels.source);
        output.iter().try_for_each(|output| check_output(output, others.clone().chain([&flags.output])))?;
    }
    let blend = flags.workload.blend()?;
    let (mut bench, shapes) = open_bench(&flags, &blend, common.seed)?;
    let setup = bench.setup();
    let measurable =
        Vec::from_iter(shapes.iter().copied().filter(|shape| bench.recorded(*shape).is_none_or(|all| !all.is_empty())));
    ensure!(
        !measurable.is_empty(),
        "{}: it has no record of any of these shapes",
        flags.replay.clone().unwrap_or_default().display()
    );
    let mut table = tables::read_for_merging(flags.merge.as_deref(), &shapes, &setup.device)?;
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
        Polishing::new(model, setup.device.limits, measurable.clone(), present, blend.clone(), common.seed)
    });
    let run = match &mut polishing {
        Some(polishing) => Recorder::run(journal, polishing, &mut *bench, &mut history, flags.budget)?,
        None => {
            let sampling = if strategy == Strategy::Random { Sampling::Random } else { Sampling::Active };
            let mut learning = Learning::new(
                &*bench,
                without_reserved(measurable)?,
                blend.clone(),
                prior.clone(),
                sampling,
                &history,
                common.seed,
            )?;
            Recorder::run(journal, &mut learning, &mut *bench, &mut history, flags.budget)?
        }
    };
    drop(bench);
    let mut lines = run.lines(&flags.output);
    let mut summary = serde_json::to_value(&run)?;

    // Only a time taken now, of the library's own kernels, is what DBCSR means by "autotuned".
    let why_predicted = match setup.kernel_set.name.as_str() {
        _ if run.replay => Some("a replay measures nothing"),
        KernelSet::BUILTIN => Some("the built-in kernels were measured, not DBCSR's; --source names those"),
        _ => None,
    };
    let verdicts = Vec::from_iter(
        polishing.iter().flat_map(|polishing| shapes.iter().filter_map(|shape| polishing.verdict(&history, *shape))),
    );
    if polishing.is_some() {
        summary["polish"] = enter_verdicts(&mut table, &verdicts, why_predicted.is_none(), &mut lines);
    }

    let refitting = flags.save_model.is_some() || flags.table.is_some() && polishing.is_none();
    let refitted =
        refitting.then(|| refit(&flags, &setup, &history, prior.as_ref(), common.seed)).transpose()?.flatten();
    if let Some((path, model)) = flags.save_model.as_ref().zip(refitted.as_ref()) {
        models::save(model, path)?;
        lines.push(format!("Wrote {}: {}.", path.display(), model.about));
    }
    if let Some((path, model)) = flags.table.as_ref().zip(refitted.as_ref().or(prior.as_ref())) {
        let entered = table.by_shape();
        let open =
            Vec::from_iter(shapes.iter().copied().filter(|shape| polishing.is_none() || !entered.contains_key(shape)));
        let estimator = Estimator { model, device: &setup.device.limits };
        let predictor = Predictor { estimator, blend: &blend, top: 1, effort: 1.0, seed: common.seed };
        let merged = tables::merge(&mut table, &tables::search(&predictor, &open), &predictor, None);
        write_atomically(path, |out| table.write(out))?;
        lines.extend(merged.lines(None));
        lines.extend(why_predicted.map(|why| format!("All new entries are marked predicted, since {why}.")));
        let file = setup.device.dbcsr_file();
        lines.push(format!(
            "Wrote {} with {} entries; it should replace DBCSR's src/acc/libsmm_acc/parameters/{file}",
            path.display(),
            merged.entries
        ));
        (summary["table"], summary["dbcsr_file"]) = (json!(merged), json!(file));
    }
    console::summary(common.json, &summary, || lines)
}

/// The model after all measurements; `None` if they are too few and the prior can stand in.
fn refit(flags: &Flags, setup: &Setup, history: &History, prior: Option<&Model>, seed: u64) -> Result<Option<Model>> {
    note("Fitting the model.");
    let files = vec![models::file_name(&flags.output)];
    match (Training { setup, observations: history.rows(), winners: &[], prior, files, effort: Effort::Full, seed })
        .fit()
    {
        Err(error) if prior.is_some() && flags.save_model.is_none() => {
            note(format!("The table comes from the starting model, as there is {error}."));
            Ok(None)
        }
        fitted => {
            fitted.map(Some).with_context(|| format!("{} (a larger --budget continues it)", flags.output.display()))
        }
    }
}

/// Puts a polish's results into the table and into `lines`, and returns them as JSON.
fn enter_verdicts(table: &mut Table, verdicts: &[Verdict], autotuned: bool, lines: &mut Vec<String>) -> Value {
    let present = table.by_shape();
    let (mut entries, mut listed) = (Vec::new(), Vec::new());
    let mut rows = vec![["shape", "entry", "gain", "GFLOP/s", "configuration"].map(String::from).to_vec()];
    for &Verdict { chosen, kept, gain } in verdicts {
        let (shape, config) = (chosen.shape, chosen.config);
        let gflops = chosen.outcome.us(Workload::TUNING).map(|us| shape.gflops(Workload::TUNING.stack_size, us.into()));
        let old = present.get(&shape);
        // A predicted entry that held its own has now been measured.
        if !kept || autotuned && old.is_some_and(|old| old.perf.is_none()) {
            entries.push(Entry::new(shape, config, gflops.filter(|_| autotuned)));
        }
        let state = if kept { "kept" } else { old.map_or("new", |_| "replaced") };
        let figure =
            |value: Option<f64>, decimals: usize| value.map_or("-".into(), |value| format!("{value:.decimals$}"));
        rows.push(vec![shape.to_string(), state.into(), figure(gain, 3), figure(gflops, 1), config.to_string()]);
        listed.push(json!({ "shape": shape.to_string(), "entry": state, "gain": gain, "gflops": gflops, "configuration": config.to_string() }));
    }
    table.update(entries);
    let gain = geometric_mean(&Vec::from_iter(verdicts.iter().filter_map(|verdict| verdict.gain)));
    lines.splice(0..0, console::columns(&rows));
    lines.extend(
        gain.map(|gain| {
            format!("Gain over the present entry, or else the generic kernel: {gain:.3}x (geometric mean).")
        }),
    );
    json!({ "gain": gain, "shapes": listed })
}
