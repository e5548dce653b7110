//! Batch Bayesian optimisation within one shape, by the lower confidence bound.
//!
//! The model's errors on the shape are taken as a Gaussian process, in which configurations err alike as far as they
//! are alike. Each pick has the lowest optimistic cost, given the shape's measurements and the picks before it. So the
//! picks are promising, and differ by more than a detail.

use kernelseer_core::stats::quantile;
use kernelseer_learn::{Batch, Posterior};
use rustc_hash::FxHashSet;

use super::history::{History, Measured};
use super::novelty::Novelty;
use crate::kernel::{Blend, Config, random};
use crate::model::Estimator;
use crate::search::{Candidate, Search, family};

/// The scatter of a single timing's logarithm.
const NOISE: f32 = 0.008;
/// A measurement further than this from its estimate says only that it is far.
const MAX_RESIDUAL: f32 = 0.15;
/// The process is cubic in its observations, so only the best this many are used.
const MAX_OBSERVATIONS: usize = 160;
/// Of the search for the model's favourites: few enough that one thread keeps a node's compilers busy.
const SEARCH_EVALUATIONS: usize = 4000;
/// The model's favourites that join the pool: many times what a shape is ever given to measure in one job.
const FAVOURITES: usize = 500;
/// At most this many of them have one algorithm, tile and number of threads, so that there are 20 kinds or more.
const PER_FAMILY: usize = 25;
/// The best measured configurations whose neighbours join the pool, since the model may have missed those.
const PARENTS: usize = 5;
/// The neighbours of each, so that all together are fewer than the favourites.
const NEIGHBOURS: usize = 60;
/// The favourites that count for [`Pool::disagreement`]: those that a few visits would measure.
const LEADERS: usize = 40;

/// The covariance of the model's errors, as a sum over what two configurations have in common. Each term is the
/// standard deviation, in log time, of an error that all configurations with that trait share. `spread` is the
/// disagreement of the model's members, which counts as a configuration's own error.
fn covariance(x: &Config, y: &Config, spread: f32) -> f32 {
    let same_family = family(x) == family(y);
    let same_loop = same_family && (x.w, x.minblocks) == (y.w, y.minblocks);
    let terms = [
        (true, 0.02),
        (x.algorithm == y.algorithm, 0.012),
        (x.threads == y.threads, 0.008),
        (x.tile_m == y.tile_m, 0.007),
        (x.tile_n == y.tile_n, 0.007),
        (x.w == y.w, 0.007),
        (same_family, 0.012),
        (same_loop, 0.014),
        (same_loop && x.grouping == y.grouping, 0.008),
        (x == y, 0.005 + spread.min(0.05)),
    ];
    let in_common: f32 = terms.iter().filter(|(is_shared, _)| *is_shared).map(|(_, error)| error * error).sum();
    let grouping_closeness = x.grouping.min(y.grouping) as f32 / x.grouping.max(y.grouping) as f32;
    in_common + (0.01 * grouping_closeness).powi(2)
}

/// The model's favourites, and neighbours of the best that were measured.
fn promising(estimator: Estimator, blend: &Blend, novelty: &Novelty, measured: &[Measured], seed: u64) -> Vec<Config> {
    let space = novelty.space;
    let mut search = Search::new(estimator, space.shape, blend, seed);
    search.explore(SEARCH_EVALUATIONS);
    let mut random = random(!seed, space.shape.id());
    let mut configs = Vec::new();
    for parent in measured.iter().take(PARENTS) {
        configs.extend((0..NEIGHBOURS).map(|_| space.mutate(&parent.config, &mut random)));
    }
    let favourites = search.best(FAVOURITES + measured.len(), PER_FAMILY);
    configs.extend(favourites.iter().map(|candidate| candidate.config));
    configs
}

/// The candidates for one shape.
pub(super) struct Pool {
    /// The measured ones first, then the rest by their estimate.
    candidates: Vec<Candidate>,
    /// Each candidate as it is expected to compile.
    as_compiled: Vec<Config>,
    /// Those of the measured ones.
    costs: Vec<f32>,
}

impl Pool {
    /// Of the promising configurations that are new, or else of all that a replay has.
    pub fn new(estimator: Estimator, blend: &Blend, history: &History, novelty: &Novelty, seed: u64) -> Self {
        let shape = novelty.space.shape;
        let mut measured = history.ranking(shape, blend);
        measured.truncate(MAX_OBSERVATIONS);
        let mut others =
            novelty.recorded.clone().unwrap_or_else(|| promising(estimator, blend, novelty, &measured, seed));
        others.sort();
        others.dedup();
        others.retain(|config| novelty.is_new(config));

        let configs: Vec<Config> = measured.iter().map(|one| one.config).chain(others).collect();
        let estimates = estimator.estimates(shape, &configs, blend);
        let mut candidates = Vec::new();
        for (config, estimate) in configs.into_iter().zip(estimates) {
            candidates.push(Candidate { config, cost: estimate.cost, spread: estimate.spread });
        }
        candidates[measured.len()..].sort_by(|a, b| a.cost.total_cmp(&b.cost));

        // Of those that compile to the same code, one is enough to measure.
        let sorted: Vec<Config> = candidates.iter().map(|candidate| candidate.config).collect();
        let codes = estimator.as_compiled(shape, &sorted);
        let costs = measured.iter().map(|one| one.cost).collect();
        let mut pool = Self { candidates: Vec::new(), as_compiled: Vec::new(), costs };
        let mut seen = FxHashSet::default();
        for (index, (candidate, code)) in candidates.into_iter().zip(codes).enumerate() {
            let is_first = seen.insert(code);
            if is_first || index < measured.len() || novelty.recorded.is_some() {
                pool.candidates.push(candidate);
                pool.as_compiled.push(code);
            }
        }
        pool
    }

    fn untried(&self) -> &[Candidate] {
        &self.candidates[self.costs.len()..]
    }

    /// The model's favourite among those not yet tried.
    pub fn favourite(&self) -> Option<Config> {
        self.untried().first().map(|candidate| candidate.config)
    }

    /// How much the model's members differ over its favourites.
    pub fn disagreement(&self) -> f32 {
        self.untried().iter().take(LEADERS).map(|candidate| candidate.spread).sum()
    }

    /// Each candidate's cost, given the measurements.
    fn posterior(&self) -> Posterior<impl Fn(usize, usize) -> f32 + Clone> {
        let measured = || self.costs.iter().zip(&self.candidates);
        let residuals: Vec<f64> = measured().map(|(cost, candidate)| f64::from(cost - candidate.cost)).collect();
        let offset = quantile(&residuals, 0.5).filter(|offset| offset.is_finite()).unwrap_or(0.0) as f32;
        let means = self.candidates.iter().map(|candidate| candidate.cost + offset).collect();
        let between =
            |i: usize, j: usize| covariance(&self.as_compiled[i], &self.as_compiled[j], self.candidates[i].spread);
        let mut posterior = Posterior::new(means, between);
        for (index, (cost, candidate)) in measured().enumerate() {
            if candidate.cost.is_finite() {
                let expected = candidate.cost + offset;
                posterior.observe(index, cost.clamp(expected - MAX_RESIDUAL, expected + MAX_RESIDUAL), NOISE);
            }
        }
        posterior
    }

    /// Claims up to `count` configurations. Each counts as `optimism` standard deviations better than expected.
    pub fn pick(&self, count: usize, optimism: f32, novelty: &mut Novelty) -> Vec<Config> {
        let posterior = self.posterior();
        let mut batch = Batch::new(&posterior, NOISE, (self.costs.len()..self.candidates.len()).collect());
        let mut picks = Vec::new();
        while picks.len() < count {
            // The first pick of all is the model's own choice.
            let optimism = if self.costs.is_empty() && picks.is_empty() { 0.0 } else { optimism };
            let lowest_bound = |_, cost: f32, deviation: f32| -f64::from(cost - optimism * deviation);
            let Some(index) = batch.take_best(lowest_bound) else { break };
            let config = self.candidates[index].config;
            if novelty.claim(&config) {
                picks.push(config);
                batch.plan(index);
            }
        }
        picks
    }
}
