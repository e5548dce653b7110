//! `kernelseer tune`

mod recorder;
mod report;
mod search;
mod shares;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use kernelseer_core::files::{check_output, file_name};
use kernelseer_kernel_tuner::formats::Origin;
use kernelseer_kernel_tuner::{Budget, Candidates, Objective, Problem, Replay, Results, Run, Size};
use search::Search;

use super::inputs::{self, ObjectiveFlags, device_name};
use super::live::{LiveFlags, default_of};
use super::tables::TableFlags;
use crate::cli::console::note;
use crate::cli::flags::{Common, Typed};
use crate::cli::shards::ShardFlags;

#[derive(Args)]
pub struct Flags {
    /// The T1 file of the kernel
    #[arg(long, value_name = "T1", required_unless_present_any = ["replay", "gather"])]
    problem: Option<PathBuf>,
    /// What other GPUs and sizes taught [default: start from nothing]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// A time such as 10m, a number of measurements, or all [default: the T1 file's Budget]
    #[arg(long, value_name = "TIME|N", value_parser = budget)]
    budget: Option<Budget>,
    /// Take the values from this cache or T4 file, and use no GPU
    #[arg(long, value_name = "CACHE")]
    replay: Option<PathBuf>,
    /// The GPU of a replayed file that names none
    #[arg(long, value_name = "NAME", value_parser = device_name, requires = "replay")]
    device: Option<String>,
    /// A problem size such as 4096x4096, in place of the T1 file's
    #[arg(long, value_name = "SIZE")]
    size: Option<Size>,
    /// The cache to write or continue, which Kernel Tuner can resume too
    #[arg(short, long, value_name = "CACHE", required_unless_present = "replay")]
    output: Option<PathBuf>,
    /// Also write the best configurations as a table
    #[arg(long, value_name = "TABLE")]
    table: Option<PathBuf>,
    #[command(flatten)]
    table_flags: TableFlags,
    #[command(flatten)]
    objective: ObjectiveFlags,
    #[command(flatten)]
    live: LiveFlags,
    #[command(flatten)]
    shares: Box<ShardFlags>,
}

fn budget(text: &str) -> Result<Budget> {
    if text.trim() == "all" {
        return Ok(Budget::Measurements(usize::MAX));
    }
    text.parse().ok().context("write a time such as 90s or 10m, a number of measurements such as 200, or all")
}

impl Flags {
    /// The budget, which is never more than there are candidates.
    fn budget(&self, problem: Option<&Problem>, candidates: &Candidates) -> Result<Budget> {
        let all = candidates.all().map(<[_]>::len);
        let own = || problem.and_then(|it| it.budget(all.map_or(it.space.combinations(), |all| all as f64)));
        Ok(match self.budget.or_else(own).context("say how much to measure, such as --budget 50 or --budget 10m")? {
            Budget::Measurements(limit) => {
                ensure!(all.is_some() || limit < usize::MAX, "this space is too large to measure all of it");
                Budget::Measurements(limit.min(all.unwrap_or(limit)))
            }
            time => time,
        })
    }
}

fn live(flags: &Flags, problem: &Problem, common: Common, typed: &Typed) -> Result<()> {
    let (objective, candidates) = (Objective::time(), Candidates::of(problem)?);
    let mut results = Results::new(problem.kernel(), &problem.space.names, &objective);
    ensure!(flags.objective.of(&results)? == objective, "a live run measures time; other objectives can be replayed");
    let (budget, default) = (flags.budget(Some(problem), &candidates)?, default_of(problem, &candidates)?);
    let model =
        flags.model.as_ref().map(|path| inputs::model_for(path, problem.kernel(), &results.names, &problem.path));
    let model = model.transpose()?;
    if flags.shares.slurm.slurm.is_some() {
        return shares::submit(flags, &results, &objective, budget, common, typed);
    }

    let mut bench = flags.live.open(problem, &default, common.seed)?;
    note(format!("Measuring {} on {}.", problem.kernel(), bench.device()));
    let (device, size, spelt_size) = (bench.device().into(), problem.size.clone(), problem.spelt_size());
    (results.values, results.runs) =
        (problem.space.values.clone(), vec![Run { device, size, spelt_size, ..Run::default() }]);
    let (origin, default) = (Origin::new(Some(bench.source_hash().into())), Some(default));
    Search { flags, results, objective, candidates, model, budget, default, record: None }
        .run(&mut bench, &origin, common)
}

fn replay(flags: &Flags, problem: Option<&Problem>, path: &Path, common: Common, typed: &Typed) -> Result<()> {
    let (mut results, name) = (inputs::read(path)?.results, path.display());
    let replayable = results.runs.len() == 1 && !results.runs[0].winners_only;
    ensure!(replayable, "{name}: it holds only winners; a replay needs a cache or a T4 file");
    if let Some(problem) = problem {
        results
            .reorder(&problem.space.names)
            .with_context(|| format!("{name} is not of {}", problem.path.display()))?;
        if results.kernel.is_empty() {
            results.kernel = problem.kernel().into();
        } else if results.kernel != problem.kernel() && !problem.kernel().is_empty() {
            note(format!("warning: {name} has the kernel {}, and the T1 file {}.", results.kernel, problem.kernel()));
        }
    }
    let model = flags
        .model
        .as_ref()
        .map(|model| inputs::model_for(model, &results.kernel, &results.names, path))
        .transpose()?;
    let objective = match &model {
        Some(model) if !flags.objective.is_given() => {
            results.objective(Some(&model.about.objective.name), Some(model.about.objective.higher_is_better))
        }
        _ => flags.objective.of(&results),
    };
    let objective = objective.with_context(|| name.to_string())?;

    let mut record = results.runs.remove(0);
    if record.device.trim().is_empty() {
        let ask = format!("{name}: it names no GPU; give the name with --device");
        ensure!(flags.device.is_some() || flags.output.is_none() && flags.table.is_none(), ask);
        // Where nothing is stored under the name, it only weighs the model's runs.
        record.device = flags.device.clone().unwrap_or_else(|| {
            let stem = file_name(path).split('.').next().unwrap_or_default().to_owned();
            note(format!("{ask}. For this replay it is {stem}."));
            stem
        });
    }
    if !record.size.is_known() {
        record.size = flags.size.clone().or(problem.map(|problem| problem.size.clone())).unwrap_or_default();
    }
    let problem = problem.map(|problem| problem.at(&record.size)).transpose()?;
    let recorded = record.entries.iter().map(|entry| entry.config.clone());
    let candidates = Candidates::among(&results.names, recorded, problem.as_ref()).with_context(|| name.to_string())?;
    let budget = flags.budget(problem.as_ref(), &candidates)?;
    ensure!(
        matches!(budget, Budget::Measurements(_)),
        "a replay takes no time; give --budget a number of measurements"
    );
    if flags.shares.slurm.slurm.is_some() {
        return shares::submit(flags, &results, &objective, budget, common, typed);
    }
    let default = problem.as_ref().map(|problem| default_of(problem, &candidates)).transpose()?;
    results.values = problem.map_or(results.values, |problem| problem.space.values);
    results.runs.push(Run {
        entries: Vec::new(),
        device: record.device.clone(),
        size: record.size.clone(),
        spelt_size: record.spelt_size.clone(),
        winners_only: false,
    });
    let search = Search { flags, results, objective, candidates, model, budget, default, record: Some(&record) };
    search.run(&mut Replay::new(&record), &Origin::new(None), common)
}

pub fn run(flags: Flags, common: Common, typed: &Typed) -> Result<()> {
    ensure!(
        flags.table.is_some() || flags.table_flags.merge.is_none(),
        "--merge needs a table to write; name it with --table"
    );
    let problem = flags.problem.as_ref().map(|path| Problem::read(path, flags.size.as_ref())).transpose()?;
    let own = problem.as_ref().map(Problem::files).unwrap_or_default();
    let gathering =
        flags.output.as_deref().map(|output| flags.shares.to_gather(shares::EXTENSION, output)).transpose()?.flatten();
    let files = gathering.iter().flat_map(|files| files.paths.clone()).collect::<Vec<_>>();
    let used = || [&flags.model, &flags.replay, &flags.shares.after].into_iter().flatten().chain(&own).chain(&files);
    flags.output.iter().try_for_each(|output| check_output(output, used().chain(&flags.table_flags.merge)))?;
    // The table may take the place of the merged one.
    flags.table.iter().try_for_each(|table| check_output(table, used().chain(&flags.output)))?;
    if let (Some(files), Some(output)) = (gathering, &flags.output) {
        return shares::gather(&flags, &files, output, common);
    }
    match &flags.replay {
        Some(path) => replay(&flags, problem.as_ref(), path, common, typed),
        None => live(&flags, &problem.context("--problem names the kernel")?, common, typed),
    }
}
