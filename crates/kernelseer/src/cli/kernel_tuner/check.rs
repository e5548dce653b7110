//! `kernelseer check`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use kernelseer_kernel_tuner::{Candidates, Problem, describe, formats, thread_objection};
use serde::Serialize;
use serde_json::json;

use super::inputs;
use super::live::default_of;
use crate::cli::console;
use crate::cli::flags::Common;

/// More problems than this are only counted, except in JSON.
const MOST_SHOWN: usize = 20;

#[derive(Args)]
pub struct Flags {
    /// A T1 file, a cache, a T4 file, a store_results file or a wisdom file
    file: PathBuf,
    /// A T1 file, whose values and restrictions the configurations have to obey
    #[arg(long, value_name = "T1")]
    problem: Option<PathBuf>,
}

#[derive(Serialize)]
struct Summary {
    format: &'static str,
    kernel: String,
    parameters: Vec<String>,
    /// Pairs of GPU and size.
    runs: usize,
    entries: usize,
    failures: usize,
    unfinished: bool,
    problems: Vec<String>,
}

fn check_problem(problem: &Problem, common: Common) -> Result<()> {
    let candidates = Candidates::of(problem)?;
    let (default, space) =
        (default_of(problem, &candidates).with_context(|| problem.path.display().to_string())?, &problem.space);
    let (combinations, allowed) = (space.combinations(), candidates.all().map(<[_]>::len));
    let summary = json!({
        "format": "t1", "kernel": problem.kernel(), "parameters": space.names, "combinations": combinations,
        "configurations": allowed, "default_configuration": kernelseer_kernel_tuner::object(&space.names, &default),
    });
    let allowed =
        allowed.map_or("too many to list, so they are sampled".into(), |count| format!("{count} of them allowed"));
    let line = format!(
        "{}: {} parameters, {combinations} combinations, {allowed}.",
        problem.path.display(),
        space.names.len()
    );
    console::summary(common.json, &summary, || vec![line])
}

pub fn run(flags: Flags, common: Common) -> Result<bool> {
    if formats::is_problem(&kernelseer_core::files::start_of(&flags.file)?) {
        return check_problem(&Problem::read(&flags.file, None)?, common).map(|()| true);
    }
    let formats::Contents { format, mut results, unfinished, .. } = inputs::read(&flags.file)?;
    let (problem, mut problems) =
        (flags.problem.as_ref().map(|path| Problem::read(path, None)).transpose()?, Vec::new());
    if let Some(Problem { path, space, .. }) = &problem {
        results
            .reorder(&space.names)
            .with_context(|| format!("{} is not of {}", flags.file.display(), path.display()))?;
    }
    for run in &results.runs {
        let problem = problem.as_ref().map(|problem| problem.at(&run.size)).transpose()?;
        for entry in run.entries.iter().filter(|entry| entry.failure.is_none()) {
            let objection = match &problem {
                Some(problem) => {
                    problem.space.objection(&entry.config).with_context(|| problem.path.display().to_string())?
                }
                None => thread_objection(&results.names, &entry.config),
            };
            let place = || format!("{} at {}, {}", run.device, run.size, describe(&results.names, &entry.config));
            problems.extend(objection.map(|objection| format!("{}: {objection}", place())));
        }
    }
    let (entries, failures) =
        (results.entries().count(), results.entries().filter(|entry| entry.failure.is_some()).count());
    let (runs, format, kernel, parameters) = (results.runs.len(), format.name(), results.kernel, results.names);
    let summary = Summary { format, kernel, parameters, runs, entries, failures, unfinished, problems };
    console::summary(common.json, &summary, || {
        let (state, count) = (if unfinished { "unfinished " } else { "" }, summary.problems.len());
        let total = format!(
            "{state}{format}, {entries} entries for {runs} pairs of GPU and size, {failures} failed, {count} not allowed."
        );
        summary
            .problems
            .iter()
            .take(MOST_SHOWN)
            .cloned()
            .chain([format!("{}: {total}", flags.file.display())])
            .collect()
    })?;
    Ok(summary.problems.is_empty())
}
