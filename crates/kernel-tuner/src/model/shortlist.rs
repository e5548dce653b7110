//! What each run says of the configurations that matter, worked out beforehand. A choice for any GPU and size is then
//! only a weighted mean.

use std::collections::HashSet;

use anyhow::Result;
use rayon::prelude::*;

use super::ensemble::Model;
use super::source::SourceEstimates;
use crate::space::{Config, thread_objection};

/// A choice weighs at most so many configurations, and its time grows in proportion.
const MAX_CONFIGS: usize = 4096;
/// With very many runs there are fewer, so that their estimates stay within 64 MiB.
const MAX_ESTIMATES: usize = 1 << 22;

/// The best configurations of all of a model's runs.
pub(crate) struct Shortlist {
    pub(super) configs: Vec<Config>,
    /// What each run says of them.
    pub(super) estimates: Vec<SourceEstimates>,
    /// For each run, the indices of those that it saw fail.
    pub(super) failures: Vec<Vec<usize>>,
}

/// Each run's best, then each run's second, and so on up to `count` different ones whose block is not too large.
fn best_of_each_run(model: &Model, count: usize) -> Vec<Config> {
    let longest = model.sources.iter().map(|source| source.ranked.len()).max().unwrap_or(0);
    let of_rank = |rank| model.sources.iter().filter_map(move |source| source.ranked.get(rank));
    let mut seen = HashSet::new();
    let distinct = (0..longest).flat_map(of_rank).filter(|config| seen.insert(*config));
    distinct.filter(|config| thread_objection(&model.about.parameters, config).is_none()).take(count).cloned().collect()
}

impl Shortlist {
    /// It fits the trees of every run, on all cores.
    pub fn new(model: &Model) -> Result<Self> {
        let configs = best_of_each_run(model, MAX_CONFIGS.min(MAX_ESTIMATES / model.sources.len()));
        let estimates = model.sources.par_iter().map(|source| source.estimates(&configs)).collect::<Result<_>>()?;
        let failures = model.sources.par_iter().map(|source| source.failures_among(&configs)).collect();
        Ok(Self { configs, estimates, failures })
    }
}
