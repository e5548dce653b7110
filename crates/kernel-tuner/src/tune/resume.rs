//! What a run goes on from: its own cache, and in a shard also what all shards measured in earlier rounds.

use std::path::Path;

use anyhow::{Context, Result};
use kernelseer_core::journal::note_resuming;
use kernelseer_core::shard::{self, Part};
use kernelseer_core::{Budget, Journal};

use super::plan::Plan;
use super::shard::{belongs_to, budget_of};
use crate::formats::{CacheJournal, StoredCache};
use crate::results::{Entry, hold_wrong_outputs};
use crate::space::{Candidates, Work};

/// Where a run starts.
pub(super) struct Start {
    /// The cache, if one is written.
    pub journal: Option<Journal<Entry>>,
    /// What is already measured, and counts towards the budget.
    pub earlier: Vec<Entry>,
    /// The plan's, or a shard's part of it.
    pub budget: Budget,
}

/// The entries whose configurations are candidates.
fn allowed(entries: Vec<Entry>, candidates: &Candidates) -> Result<Vec<Entry>> {
    let mut work = Work::of_pass(entries.len());
    let mut kept = Vec::new();
    for entry in entries {
        if candidates.contains_within(&entry.config, &mut work)? {
            kept.push(entry);
        }
    }
    Ok(kept)
}

/// What all shards measured in earlier rounds.
fn gathered(part: Part, cache: &CacheJournal, candidates: &Candidates) -> Result<Vec<Entry>> {
    let Some(path) = part.last_round() else { return Ok(Vec::new()) };
    let Some(stored) = StoredCache::read(path)? else { return Ok(Vec::new()) };
    let entries = cache.admit(stored).with_context(|| path.display().to_string())?;
    allowed(cache.heading.screened(entries, path.display()), candidates)
}

/// Opens the cache, and returns those of its entries that the problem still allows.
fn open(path: &Path, cache: &CacheJournal, candidates: &Candidates) -> Result<(Journal<Entry>, Vec<Entry>)> {
    let name = path.display();
    // Not `Journal::resume`, which would say that the forbidden ones count too.
    let (journal, stored) = Journal::open(path, cache.clone())?;
    let stored = cache.heading.screened(stored, &name);
    let stored_count = stored.len();
    let entries = allowed(stored, candidates)?;
    note_resuming(path, entries.len());
    if entries.len() < stored_count {
        let forbidden = stored_count - entries.len();
        log::info!("{name}: {forbidden} entries are no longer allowed; they stay, but do not count.");
    }
    Ok((journal, entries))
}

/// Reads what earlier runs of the plan left, and opens its cache.
pub(super) fn resume(plan: &Plan, cache: &CacheJournal, part: Option<Part>) -> Result<Start> {
    let mut start = Start { journal: None, earlier: Vec::new(), budget: plan.budget };
    if let Some(part) = part {
        start.earlier = gathered(part, cache, &plan.candidates)?;
        start.budget = budget_of(part.shard, plan.budget, start.earlier.len(), &plan.candidates);
    }
    let Some(path) = &plan.options.output else { return Ok(start) };
    let (journal, own) = open(path, cache, &plan.candidates)?;
    let objection = |entry: &Entry| {
        let is_foreign = part.is_some_and(|part| !belongs_to(&entry.config, part.shard));
        is_foreign.then(|| "it has configurations of another shard".to_owned())
    };
    hold_wrong_outputs(&mut start.earlier, &own);
    let earlier = shard::resume(start.earlier, own, path, objection)?;
    Ok(Start { journal: Some(journal), earlier, budget: start.budget })
}
