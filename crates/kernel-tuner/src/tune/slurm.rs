//! Dividing a run among Slurm's tasks.

use anyhow::{Context, Result};
use kernelseer_core::shard::Divisible;

use super::plan::Plan;
use crate::formats::{CacheJournal, StoredCache};

/// The run in so many shards. It finds now what would otherwise fail after hours in the queue.
pub fn divide(plan: &Plan, tasks: u16) -> Result<Divisible> {
    let output = plan.options.output.clone().context("--slurm needs --output")?;
    plan.open_table()?;
    if output.exists() {
        StoredCache::read(&output)?;
    }
    Ok(Divisible {
        output,
        extension: CacheJournal::EXTENSION,
        is_empty: |path| StoredCache::read(path).is_ok_and(|stored| stored.is_none()),
        tasks,
        budget: plan.budget,
        needs_gpu: plan.is_live(),
        refits: false,
    })
}
