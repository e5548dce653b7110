//! A search in shares: its Slurm jobs, and gathering all into one cache.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use kernelseer_core::shard::{Divisible, Files};
use kernelseer_kernel_tuner::formats::{Journal, Recorded};
use kernelseer_kernel_tuner::{Budget, Objective, Results, describe, object};
use serde_json::json;

use super::Flags;
use crate::cli::console;
use crate::cli::flags::{Common, Typed};
use crate::cli::kernel_tuner::figure;

pub const EXTENSION: &str = "json";

/// `empty` names the kernel and its parameters.
pub fn submit(
    flags: &Flags,
    empty: &Results,
    objective: &Objective,
    budget: Budget,
    common: Common,
    typed: &Typed,
) -> Result<()> {
    let (output, options) = (flags.output.as_deref().context("--slurm needs --output")?, &flags.shares.slurm);
    // What would otherwise fail after hours in the queue.
    flags.table.as_ref().map(|path| flags.table_flags.open(path, empty, objective)).transpose()?;
    output.exists().then(|| Recorded::read(output)).transpose()?;
    let jobs = Divisible {
        output: output.into(),
        extension: EXTENSION,
        is_empty: |path| Recorded::read(path).is_ok_and(|found| found.is_none()),
        tasks: options.slurm.unwrap_or(1),
        budget,
        needs_gpu: flags.replay.is_none(),
        refits: false,
    };
    flags.shares.submit(&jobs, &typed.command_line()?, &["table", "format", "merge", "json"], common)
}

/// Adds to the output those entries of the shares that it lacks, and writes the table.
pub fn gather(flags: &Flags, found_files: &Files, output: &Path, common: Common) -> Result<()> {
    let files = &found_files.paths;
    let mut shares = Vec::new();
    for path in files {
        shares.extend(Recorded::read(path)?.map(|share| (path, share)));
    }
    let (first, Recorded { results, origin }) = shares.first().ok_or_else(|| found_files.hold_nothing())?;
    let (first, mut results) = (first.display(), results.clone());
    let origin = origin.clone().with_context(|| format!("{first}: it is no share; `convert` joins any caches"))?;
    let objective = flags.objective.of(&results).with_context(|| first.to_string())?;
    results.runs[0].entries.clear();
    let table = flags.table.as_ref().map(|path| flags.table_flags.open(path, &results, &objective)).transpose()?;
    let mut found = Vec::new();
    for (path, share) in shares {
        let entries = share.entries_for(&results, &origin);
        found.extend(entries.with_context(|| format!("{} does not go with {first}", path.display()))?);
    }

    let (mut journal, earlier) = Journal::open(output, &results, &objective, &origin)?;
    let mut seen = HashSet::<_>::from_iter(earlier.iter().map(|entry| entry.config.clone()));
    found.retain(|entry| seen.insert(entry.config.clone()));
    found.iter().try_for_each(|entry| journal.append(entry))?;
    journal.close()?;

    let (new, mut run) = (found.len(), results.runs.remove(0));
    run.entries = [earlier, found].concat();
    let (all, best) =
        (run.entries.len(), run.ranked(&objective).first().map(|(entry, value)| (entry.config.clone(), *value)));
    let summary = json!({
        "kernel": results.kernel, "device": run.device, "size": run.size, "replay": origin.is_replay(),
        "shares": files.len(), "measurements": all, "new_measurements": new, "objective": objective.name,
        "best_configuration": best.as_ref().map(|(config, _)| object(&results.names, config)),
        "best_value": best.as_ref().map(|(_, value)| value),
    });
    table.filter(|_| best.is_some()).map(|table| table.write(vec![run])).transpose()?;
    console::summary(common.json, &summary, || {
        let kind = if origin.is_replay() { "replayed entries" } else { "entries" };
        let best = best.map(|(config, value)| {
            format!("Best: {} {} with {}", objective.name, figure(value), describe(&results.names, &config))
        });
        vec![
            format!("Gathered {new} new {kind} from {} shares. {} holds {all}.", files.len(), output.display()),
            best.unwrap_or("None of them ran.".into()),
        ]
    })
}
