//! Searching one shape's configurations for those that a model expects to be fastest.
//!
//! The space falls into families that share algorithm, tile and threads. Within a family the
//! best slabs, grouping and register cap are a few steps apart, but families are far from each
//! other. So the search keeps each family's leader, and breeds from the leading few.

use rand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kernel::{Algorithm, Blend, Config, Random, Scope, Shape, Space};
use crate::model::Estimator;

/// Configurations estimated at once. Fewer make the matrix products inefficient.
const BATCH: usize = 32;
/// One member alone rules out what it puts this far behind the best.
const MARGIN: f32 = 0.04;
/// The share of a search from nothing that goes to random configurations.
const RANDOM_SHARE: f32 = 0.25;

/// A configuration with its estimate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub config: Config,
    pub cost: f32,
    pub spread: f32,
}

pub(crate) type Family = (Algorithm, u32, u32, u32);

pub(crate) fn family(config: &Config) -> Family {
    (config.algorithm, config.tile_m, config.tile_n, config.threads)
}

fn by_cost(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    a.cost.total_cmp(&b.cost).then_with(|| a.config.cmp(&b.config))
}

/// A search in progress.
pub(crate) struct Search<'a> {
    estimator: Estimator<'a>,
    pub space: Space<'a>,
    /// The model's, unless it is changed before the search begins.
    pub scope: Scope,
    blend: &'a Blend,
    random: Random,
    seen: FxHashSet<Config>,
    found: Vec<Candidate>,
    leaders: FxHashMap<Family, Candidate>,
    best: f32,
}

impl<'a> Search<'a> {
    pub fn new(estimator: Estimator<'a>, shape: Shape, blend: &'a Blend, seed: u64) -> Self {
        Self {
            estimator,
            space: estimator.space(shape),
            scope: estimator.model.about.scope,
            blend,
            random: crate::kernel::random(seed, shape.id()),
            seen: FxHashSet::default(),
            found: Vec::new(),
            leaders: FxHashMap::default(),
            best: f32::INFINITY,
        }
    }

    /// Estimates those of these legal configurations that are new.
    pub fn consider(&mut self, configs: impl IntoIterator<Item = Config>) {
        let new: Vec<Config> = configs.into_iter().filter(|config| self.seen.insert(*config)).collect();
        self.estimate(&new);
    }

    fn estimate(&mut self, configs: &[Config]) {
        for configs in configs.chunks(4 * BATCH) {
            let estimates = self.estimator.estimates_near(self.space.shape, configs, self.blend, self.best, MARGIN);
            for (&config, estimate) in configs.iter().zip(estimates) {
                let candidate = Candidate { config, cost: estimate.cost, spread: estimate.spread };
                self.best = self.best.min(candidate.cost);
                self.found.push(candidate);
                let leader = self.leaders.entry(family(&config)).or_insert(candidate);
                if candidate.cost < leader.cost {
                    *leader = candidate;
                }
            }
        }
    }

    /// Considers the model's precedents for the shape, and searches from nothing if it has none.
    pub fn start(&mut self, evaluations: usize) {
        self.consider(self.estimator.precedents(self.space.shape));
        if self.leaders.is_empty() {
            self.explore(evaluations);
        }
    }

    /// Searches from nothing.
    pub fn explore(&mut self, evaluations: usize) {
        let drawn = (evaluations as f32 * RANDOM_SHARE) as usize + 1;
        let samples: Vec<Config> = (0..drawn).map(|_| self.scope.sample(&self.space, &mut self.random)).collect();
        self.consider(samples);
        self.improve(evaluations.saturating_sub(drawn));
    }

    /// Tries variations of the leaders: of many at first, and of ever fewer towards the end.
    pub fn improve(&mut self, evaluations: usize) {
        let batch = BATCH.max(evaluations / 40);
        let rounds = evaluations.div_ceil(batch);
        let widest = 1.2 * (evaluations as f32).sqrt();
        for round in 0..rounds {
            let parents = self.leaders(widest.powf(1.0 - round as f32 / rounds as f32) as usize + 1);
            let mut children = Vec::with_capacity(batch);
            // A small space may have nothing new left.
            for _ in 0..4 * batch {
                let rank = self.random.random::<f32>().powi(2) * parents.len() as f32;
                let child = self.scope.mutate(&self.space, &parents[rank as usize].config, &mut self.random);
                if self.seen.insert(child) {
                    children.push(child);
                }
                if children.len() == batch {
                    break;
                }
            }
            self.estimate(&children);
        }
    }

    /// The best of each of the best families, in order.
    pub fn leaders(&self, count: usize) -> Vec<Candidate> {
        let mut leaders: Vec<Candidate> = self.leaders.values().copied().collect();
        if count < leaders.len() {
            leaders.select_nth_unstable_by(count, by_cost);
            leaders.truncate(count);
        }
        leaders.sort_unstable_by(by_cost);
        leaders
    }

    /// The best that were found, in order, with at most `per_family` of one family.
    pub fn best(&mut self, count: usize, per_family: usize) -> Vec<Candidate> {
        self.found.sort_unstable_by(by_cost);
        let mut taken: FxHashMap<Family, usize> = FxHashMap::default();
        let has_room = |candidate: &Candidate| {
            let taken = taken.entry(family(&candidate.config)).or_default();
            *taken += 1;
            *taken <= per_family
        };
        self.found.iter().copied().filter(has_room).take(count).collect()
    }
}
