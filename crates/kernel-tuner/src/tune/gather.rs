//! Joining the caches of a run's shards.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kernelseer_core::Journal;
use kernelseer_core::shard::{Files, Gathered};
use serde::Serialize;

use crate::figure::figure;
use crate::formats::{CacheJournal, Heading, StoredCache};
use crate::results::{Entry, ObjectiveChoice, best, hold_wrong_outputs};
use crate::space::{Config, NamedConfig, Size};
use crate::table::TableOptions;

/// The ending of the names of shards' files.
pub const SHARD_EXTENSION: &str = CacheJournal::EXTENSION;

/// What the cache holds after gathering.
#[derive(Debug, Serialize)]
pub struct GatherSummary {
    #[serde(skip)]
    output: PathBuf,
    kernel: String,
    device: String,
    size: Size,
    /// Whether the values were copied from a recording.
    replay: bool,
    #[serde(rename = "shares")]
    shards: usize,
    measurements: usize,
    /// Those that were added now.
    new_measurements: usize,
    objective: String,
    best_configuration: Option<NamedConfig>,
    best_value: Option<f64>,
}

impl GatherSummary {
    /// For the terminal.
    pub fn lines(&self) -> Vec<String> {
        let Self { new_measurements: new, measurements, shards, objective, .. } = self;
        let kind = if self.replay { "replayed entries" } else { "entries" };
        let output = self.output.display();
        let best = match (self.best_value, &self.best_configuration) {
            (Some(value), Some(configuration)) => format!("Best: {objective} {} with {configuration}", figure(value)),
            _ => "None of them ran.".into(),
        };
        vec![format!("Gathered {new} new {kind} from {shards} shards. {output} holds {measurements}."), best]
    }
}

/// Appends the entries whose configurations the output lacks, and the wrong outputs of those that it has a time for.
fn add_to(output: &Path, cache: CacheJournal, mut entries: Vec<Entry>) -> Result<Gathered<Entry>> {
    let (mut journal, earlier) = Journal::open(output, cache.clone())?;
    let mut records = cache.heading.screened(earlier, output.display());
    let is_wrong: HashMap<Config, bool> =
        records.iter().map(|entry| (entry.config.clone(), entry.is_wrong())).collect();
    entries.retain(|entry| is_wrong.get(&entry.config).is_none_or(|&was_wrong| entry.is_wrong() && !was_wrong));
    journal.append(&entries)?;
    journal.close()?;

    let new = entries.len();
    hold_wrong_outputs(&mut records, &entries);
    records.extend(entries.into_iter().filter(|entry| !is_wrong.contains_key(&entry.config)));
    Ok(Gathered { records, new })
}

/// Adds to the output those entries of the shards that it lacks, and writes the table.
pub fn gather(
    shards: &Files,
    output: &Path,
    objective: &ObjectiveChoice,
    table: Option<&TableOptions>,
) -> Result<GatherSummary> {
    let mut caches = Vec::new();
    for path in &shards.paths {
        if let Some(stored) = StoredCache::read(path)? {
            caches.push((path.display(), stored));
        }
    }
    // The first says what all have to be of.
    let (first_name, first) = caches.first().ok_or_else(|| shards.hold_nothing())?;
    let first_name = first_name.to_string();
    let origin =
        first.origin.clone().with_context(|| format!("{first_name}: it is no shard; `convert` joins any caches"))?;
    let is_replay = origin.is_replay;
    let objective = first.kernel.objective_of(&first.run.entries, objective).context(first_name.clone())?;
    let table = table.map(|table| table.open(&first.kernel, &objective)).transpose()?;
    let heading = Heading::new(&first.kernel, &first.run, &objective);
    let cache = CacheJournal::new(heading.clone(), origin);

    let mut entries = Vec::new();
    for (name, stored) in caches {
        entries.extend(cache.admit(stored).with_context(|| format!("{name} does not go with {first_name}"))?);
    }
    let gathered = add_to(output, cache, heading.screened(entries, "the shards"))?;

    let best = best(&gathered.records, &objective);
    let summary = GatherSummary {
        output: output.into(),
        kernel: heading.kernel.clone(),
        device: heading.device.clone(),
        size: heading.size.clone(),
        replay: is_replay,
        shards: shards.paths.len(),
        measurements: gathered.records.len(),
        new_measurements: gathered.new,
        objective: objective.name,
        best_configuration: best.map(|best| NamedConfig::new(&heading.names, &best.entry.config)),
        best_value: best.map(|best| best.value),
    };
    if let Some(table) = table
        && best.is_some()
    {
        table.write(vec![heading.run(gathered.records)])?;
    }
    if !is_replay {
        log::info!("Gathering holds no final; the same tune on {}, without shards, does.", output.display());
    }
    Ok(summary)
}
