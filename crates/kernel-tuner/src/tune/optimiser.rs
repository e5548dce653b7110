//! Which configuration to measure next: Bayesian optimisation with expected improvement.
//!
//! A large space is weighed through a pool that is drawn anew with each fit of the surrogates.

use std::borrow::Cow;
use std::collections::HashSet;

use anyhow::Result;
use kernelseer_core::Shard;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::acquisition::Acquisition;
use super::exploration::Exploration;
use super::history::History;
use super::pool::Pool;
use super::shard::belongs_to;
use super::surrogate::{Hyperparameters, Surrogates};
use crate::model::{Features, Prior};
use crate::results::{Objective, Observation};
use crate::space::{Candidates, Config};

/// Up to this many candidates are all weighed for every choice, whose time and memory grow in proportion.
const MAX_WHOLE_POOL: usize = 16_384;
/// The pool of a larger space has this many of the prior's favourites, and as many random configurations. Together
/// with the neighbours it is then at most half the size of the largest whole pool.
const POOL_PART: usize = 2048;
/// It also has neighbours of this many of the best so far. More would spread the search over more hills, and thinner.
const CENTRES: usize = 8;
/// Neighbours tried around each: twice their part of the pool, since many are forbidden or the same.
const TRIES_PER_CENTRE: usize = 2 * POOL_PART / CENTRES;

/// Proposes configurations, and learns from what became of them.
pub(crate) struct Optimiser<'a> {
    pub(super) candidates: Cow<'a, Candidates>,
    prior: Option<Prior<'a>>,
    /// It proposes only this shard's configurations, and learns from any.
    shard: Shard,
    features: Features,
    /// The prior's best, if the space is too large to be weighed whole.
    favourites: Vec<Config>,
    pub(super) history: History,
    /// Proposed, and not yet measured.
    pending: Vec<Config>,
    /// Pending or measured.
    claimed: HashSet<Config>,
    /// `None` if it has to be drawn anew.
    pool: Option<Pool>,
    scales: Hyperparameters,
    /// `None` while nothing has run.
    surrogates: Option<Surrogates>,
    /// For a run that measures all, those that are left.
    queue: Option<Vec<Config>>,
    random: Pcg64Mcg,
}

impl<'a> Optimiser<'a> {
    /// Without a prior it starts from nothing.
    pub fn new(
        candidates: Cow<'a, Candidates>,
        prior: Option<Prior<'a>>,
        objective: &Objective,
        shard: Shard,
        seed: u64,
    ) -> Result<Self> {
        let mut optimiser = Self {
            features: Features::new(&candidates.space.names, &candidates.space.values),
            scales: Hyperparameters::new(prior.as_ref().map(|prior| prior.scales().clone()).unwrap_or_default()),
            candidates,
            prior,
            shard,
            favourites: Vec::new(),
            history: History::new(objective.clone()),
            pending: Vec::new(),
            claimed: HashSet::new(),
            pool: None,
            surrogates: None,
            queue: None,
            random: Pcg64Mcg::seed_from_u64(seed),
        };
        if let Some(prior) = &optimiser.prior
            && optimiser.whole_pool().is_none()
        {
            optimiser.favourites = prior.favourites(&optimiser.candidates, POOL_PART, &mut optimiser.random)?;
        }
        optimiser.pool = Some(optimiser.draw_pool()?);
        Ok(optimiser)
    }

    /// How many configurations it has proposed whose outcome it has not heard.
    pub(super) fn pending(&self) -> usize {
        self.pending.len()
    }

    /// Notes that a configuration is being measured. It says no if it is or was already.
    pub(super) fn claim(&mut self, config: &Config) -> bool {
        if let Some(pool) = &mut self.pool {
            pool.close(config);
        }
        let is_new = self.claimed.insert(config.clone());
        if is_new {
            self.pending.push(config.clone());
        }
        is_new
    }

    /// Learns of a measurement, whoever chose it.
    pub(super) fn observe(&mut self, observation: Observation) {
        self.claim(&observation.config);
        self.pending.retain(|config| *config != observation.config);
        if self.pool.as_ref().is_some_and(|pool| pool.index_of(&observation.config).is_none()) {
            self.pool = None;
        }
        self.history.add(observation);
    }

    /// All candidates, if they are few enough.
    fn whole_pool(&self) -> Option<&[Config]> {
        self.candidates.all().filter(|all| all.len() <= MAX_WHOLE_POOL)
    }

    /// The prior's favourites, neighbours of the best so far, and random candidates.
    fn sample_candidates(&mut self) -> Result<Vec<Config>> {
        let subset = self.history.subset(2 * CENTRES, &mut self.random);
        let centres: Vec<Config> = subset.iter().take(CENTRES).map(|best| best.config.clone()).collect();
        let mut configs = self.favourites.clone();
        configs.extend(self.candidates.near(&centres, TRIES_PER_CENTRE, &mut self.random)?);
        configs.extend(self.candidates.sample(POOL_PART, &mut self.random)?);
        Ok(configs)
    }

    fn draw_pool(&mut self) -> Result<Pool> {
        let mut configs = match self.whole_pool() {
            Some(all) => all.to_vec(),
            None => self.sample_candidates()?,
        };
        configs.extend(self.history.observations.iter().map(|observation| observation.config.clone()));
        configs.extend_from_slice(&self.pending);
        let is_open = |config: &Config| !self.claimed.contains(config) && belongs_to(config, self.shard);
        Pool::new(configs, is_open, &self.features, self.prior.as_ref())
    }

    /// Takes out the pool, with it and the surrogates brought up to the history.
    fn updated_pool(&mut self) -> Result<Pool> {
        let is_stale = self.surrogates.as_ref().is_none_or(|surrogates| surrogates.are_stale(&self.history));
        let is_whole = self.whole_pool().is_some();
        let kept = self.pool.take().filter(|pool| is_whole || !is_stale && pool.open().next().is_some());
        let needs_fit = is_stale || kept.is_none();
        let pool = match kept {
            Some(pool) => pool,
            None => self.draw_pool()?,
        };
        if needs_fit {
            self.surrogates = Surrogates::fit(&self.history, &pool, &mut self.scales, &mut self.random)?;
        }
        if let Some(surrogates) = &mut self.surrogates {
            surrogates.catch_up(&self.history, &pool);
        }
        Ok(pool)
    }

    /// Chooses while nothing has run. The prior's favourites take turns with random ones, in case it is wrong.
    fn choose_blindly(&mut self, pool: &mut Pool, count: usize) -> Vec<Config> {
        let follows_prior = self.prior.is_some() && self.history.observations.len().is_multiple_of(2);
        let mut chosen = Vec::new();
        while chosen.len() < count {
            let pick = if follows_prior { pool.most_promising() } else { pool.any_open(&mut self.random) };
            let Some(index) = pick else { break };
            chosen.push(pool.take(index));
        }
        chosen
    }

    /// Chooses by expected improvement, once the initial design is complete.
    fn choose_by_improvement(&mut self, surrogates: &Surrogates, pool: &mut Pool, count: usize) -> Vec<Config> {
        let exploration = if self.prior.is_some() { Exploration::WITH_PRIOR } else { Exploration::FROM_NOTHING };
        let mut batch = Acquisition::new(surrogates, pool);
        for index in self.pending.iter().filter_map(|config| pool.index_of(config)) {
            batch.plan(index);
        }
        let mut chosen = Vec::new();
        while chosen.len() < count {
            let earlier = self.claimed.len() + chosen.len();
            let pick = if earlier < exploration.initial_samples {
                batch.spread(pool, &mut self.random)
            } else {
                batch.improve(pool, exploration.stance(earlier.saturating_sub(self.history.count_at_progress)))
            };
            let Some(index) = pick else { break };
            batch.plan(index);
            chosen.push(pool.take(index));
        }
        chosen
    }

    /// Up to `count` configurations to measure together; fewer only if the candidates run out.
    pub(super) fn propose(&mut self, count: usize) -> Result<Vec<Config>> {
        let mut pool = self.updated_pool()?;
        let chosen = match self.surrogates.take() {
            Some(surrogates) => {
                let chosen = self.choose_by_improvement(&surrogates, &mut pool, count);
                self.surrogates = Some(surrogates);
                chosen
            }
            None => self.choose_blindly(&mut pool, count),
        };
        self.pool = Some(pool);
        for config in &chosen {
            self.claim(config);
        }
        Ok(chosen)
    }

    /// Up to `count` configurations for a run that will measure all: there is nothing to decide, but
    /// an order that leaves a fair sample if the run is cut short.
    pub(super) fn propose_any(&mut self, count: usize) -> Vec<Config> {
        let mut queue = self.queue.take().unwrap_or_else(|| self.shuffled_candidates());
        let mut chosen = Vec::new();
        while chosen.len() < count
            && let Some(config) = queue.pop()
        {
            if self.claim(&config) {
                chosen.push(config);
            }
        }
        self.queue = Some(queue);
        chosen
    }

    fn shuffled_candidates(&mut self) -> Vec<Config> {
        let mut configs = self.candidates.all().unwrap_or_default().to_vec();
        configs.retain(|config| belongs_to(config, self.shard));
        configs.shuffle(&mut self.random);
        configs
    }
}
