//! An evolutionary search of one shape's configurations, with an archive of elites as in MAP-Elites.
//!
//! The space falls into families of one algorithm, tile and number of threads. Within a family the best slabs,
//! grouping and register cap are a few steps apart, but families are far from each other. So the search keeps each
//! family's best, its elite, and mutates the best few elites.

use std::cmp::Ordering;

use rand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kernel::{Algorithm, Blend, Config, Random, Scope, Shape, Space, random};
use crate::model::Estimator;

/// The fewest children in a generation. Fewer make the matrix products inefficient.
const LEAST_CHILDREN: usize = 32;
/// A long search has larger generations instead of more than about this many, since each sorts the elites.
const MOST_GENERATIONS: usize = 40;
/// The most configurations that are estimated at once. Each such batch tightens the bound for the next.
const MOST_AT_ONCE: usize = 128;
/// A generation gives up after this many mutations for each child, since a small space may have nothing new left.
const ATTEMPTS_PER_CHILD: usize = 4;
/// The first generation's parents, over the root of the evaluations. More look into more families, and less deeply.
const PARENTS_PER_ROOT: f32 = 1.2;
/// One member alone rules out what it puts this far behind the best, in log time. Less saves more of the other's work,
/// and trusts the one more.
const CASCADE_MARGIN: f32 = 0.04;
/// The fraction of a search from nothing that goes to random configurations. More finds more families, and leaves less
/// to refine them.
const RANDOM_FRACTION: f32 = 0.25;

/// A configuration with its estimate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub config: Config,
    /// The logarithm of its blended time.
    pub cost: f32,
    /// Half the difference between the members' costs.
    pub spread: f32,
}

/// Ties go by configuration, so that no result depends on the order of a hash map.
fn by_cost(a: &Candidate, b: &Candidate) -> Ordering {
    a.cost.total_cmp(&b.cost).then_with(|| a.config.cmp(&b.config))
}

/// A niche of the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Family {
    algorithm: Algorithm,
    tile_m: u32,
    tile_n: u32,
    threads: u32,
}

pub(crate) fn family(config: &Config) -> Family {
    let Config { algorithm, tile_m, tile_n, threads, .. } = *config;
    Family { algorithm, tile_m, tile_n, threads }
}

/// A search in progress.
pub(crate) struct Search<'a> {
    estimator: Estimator<'a>,
    space: Space<'a>,
    scope: Scope,
    blend: &'a Blend,
    random: Random,
    seen: FxHashSet<Config>,
    evaluated: Vec<Candidate>,
    elites: FxHashMap<Family, Candidate>,
    best_cost: f32,
}

impl<'a> Search<'a> {
    /// Within the model's scope.
    pub fn new(estimator: Estimator<'a>, shape: Shape, blend: &'a Blend, seed: u64) -> Self {
        Self {
            estimator,
            space: estimator.space(shape),
            scope: estimator.model.about.scope,
            blend,
            random: random(seed, shape.id()),
            seen: FxHashSet::default(),
            evaluated: Vec::new(),
            elites: FxHashMap::default(),
            best_cost: f32::INFINITY,
        }
    }

    /// Within another scope.
    pub fn within(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    pub fn shape(&self) -> Shape {
        self.space.shape
    }

    /// Whether nothing has been evaluated.
    pub fn is_empty(&self) -> bool {
        self.elites.is_empty()
    }

    /// Evaluates those of these legal configurations that are new.
    pub fn consider(&mut self, configs: impl IntoIterator<Item = Config>) {
        let mut new = Vec::new();
        for config in configs {
            if self.seen.insert(config) {
                new.push(config);
            }
        }
        self.evaluate(&new);
    }

    /// As [`Self::consider`], for configurations that first have to be brought within the scope.
    pub fn consider_repaired(&mut self, configs: impl Iterator<Item = Config>) {
        let Self { space, scope, .. } = *self;
        self.consider(configs.filter_map(|config| scope.repair(&space, config)));
    }

    /// Considers the entries of the nearest tuned shapes, if the model chooses among those.
    pub fn consider_nearest_entries(&mut self) {
        self.consider(self.estimator.nearest_entries(self.space.shape));
    }

    /// Considers the nearest entries, and searches from nothing if there are none.
    pub fn start(&mut self, evaluations: usize) {
        self.consider_nearest_entries();
        if self.is_empty() {
            self.explore(evaluations);
        }
    }

    /// Searches from nothing.
    pub fn explore(&mut self, evaluations: usize) {
        let draws = (evaluations as f32 * RANDOM_FRACTION) as usize + 1;
        let samples: Vec<Config> = (0..draws).map(|_| self.scope.sample(&self.space, &mut self.random)).collect();
        self.consider(samples);
        self.evolve(evaluations.saturating_sub(draws));
    }

    /// Mutates many elites at first, and ever fewer towards the end. There has to be one.
    pub fn evolve(&mut self, evaluations: usize) {
        let generation_size = LEAST_CHILDREN.max(evaluations / MOST_GENERATIONS);
        let generations = evaluations.div_ceil(generation_size);
        let most_parents = PARENTS_PER_ROOT * (evaluations as f32).sqrt();
        for generation in 0..generations {
            let remaining = 1.0 - generation as f32 / generations as f32;
            let parents = self.elites(most_parents.powf(remaining) as usize + 1);
            let children = self.breed(&parents, generation_size);
            self.evaluate(&children);
        }
    }

    /// Up to `count` new mutations of these parents, which are sorted.
    fn breed(&mut self, parents: &[Candidate], count: usize) -> Vec<Config> {
        let mut children = Vec::with_capacity(count);
        for _ in 0..ATTEMPTS_PER_CHILD * count {
            // Squaring favours the best: the first quarter of the parents has half of the children.
            let rank = self.random.random::<f32>().powi(2) * parents.len() as f32;
            let child = self.scope.mutate(&self.space, &parents[rank as usize].config, &mut self.random);
            if self.seen.insert(child) {
                children.push(child);
            }
            if children.len() == count {
                break;
            }
        }
        children
    }

    fn evaluate(&mut self, configs: &[Config]) {
        let shape = self.space.shape;
        for batch in configs.chunks(MOST_AT_ONCE) {
            let estimates = self.estimator.cascaded_estimates(shape, batch, self.blend, self.best_cost, CASCADE_MARGIN);
            for (&config, estimate) in batch.iter().zip(estimates) {
                self.archive(Candidate { config, cost: estimate.cost, spread: estimate.spread });
            }
        }
    }

    fn archive(&mut self, candidate: Candidate) {
        self.best_cost = self.best_cost.min(candidate.cost);
        self.evaluated.push(candidate);
        let elite = self.elites.entry(family(&candidate.config)).or_insert(candidate);
        if candidate.cost < elite.cost {
            *elite = candidate;
        }
    }

    /// The best `count` elites, in order.
    pub fn elites(&self, count: usize) -> Vec<Candidate> {
        let mut elites: Vec<Candidate> = self.elites.values().copied().collect();
        if count < elites.len() {
            elites.select_nth_unstable_by(count, by_cost);
            elites.truncate(count);
        }
        elites.sort_unstable_by(by_cost);
        elites
    }

    /// Their configurations.
    pub fn elite_configs(&self, count: usize) -> Vec<Config> {
        self.elites(count).iter().map(|elite| elite.config).collect()
    }

    /// The best `count` of all that were evaluated, in order, with at most `per_family` of one family.
    pub fn best(&mut self, count: usize, per_family: usize) -> Vec<Candidate> {
        self.evaluated.sort_unstable_by(by_cost);
        let mut family_sizes: FxHashMap<Family, usize> = FxHashMap::default();
        let mut best = Vec::new();
        for &candidate in &self.evaluated {
            if best.len() == count {
                break;
            }
            let family_size = family_sizes.entry(family(&candidate.config)).or_default();
            if *family_size < per_family {
                *family_size += 1;
                best.push(candidate);
            }
        }
        best
    }
}
