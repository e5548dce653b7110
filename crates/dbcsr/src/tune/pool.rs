//! Picking the next few configurations of a shape: promising ones that differ by more than a detail.
//!
//! The model's errors on one shape are taken as a Gaussian process, in which configurations err
//! alike as far as they are alike. Each pick is the one with the best optimistic estimate, given
//! the shape's measurements and the picks before it.

use kernelseer_core::stats::quantile;
use kernelseer_learn::Posterior;
use rustc_hash::{FxHashMap, FxHashSet};

use super::History;
use super::history::Novelty;
use crate::kernel::{Blend, Config, Shape};
use crate::model::Estimator;
use crate::search::{Candidate, Search, family};

/// The scatter of a single timing's logarithm.
const NOISE: f32 = 0.008;
/// A measurement further than this from its estimate says only that it is far.
const MOST_SURPRISE: f32 = 0.15;
/// The process is cubic in its observations, so only the best this many are used.
const MOST_OBSERVATIONS: usize = 160;
const POOL: usize = 500;
const PER_FAMILY: usize = 25;
/// The best measured configurations whose neighbours join the pool, and the neighbours of each.
const NEIGHBOURHOODS: (usize, usize) = (5, 60);

/// The covariance of the model's errors, as a sum over what two configurations share.
fn covariance(x: &Config, y: &Config, spread: f32) -> f32 {
    let same_family = family(x) == family(y);
    let same_loop = same_family && (x.w, x.minblocks) == (y.w, y.minblocks);
    let closeness = x.grouping.min(y.grouping) as f32 / x.grouping.max(y.grouping) as f32;
    let shared = [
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
    let matches: f32 = shared.iter().map(|&(shares, deviation)| if shares { deviation * deviation } else { 0.0 }).sum();
    matches + (0.01 * closeness).powi(2)
}

/// The configurations of a shape that ran, with their costs, the fastest first.
pub(super) fn ranking(history: &History, shape: Shape, blend: &Blend) -> Vec<(Config, f32)> {
    // A later timing of a configuration is a finalist's, which is the more exact.
    let costs: FxHashMap<Config, f32> =
        history.of(shape).filter_map(|row| Some((row.config, row.outcome.cost(blend)?))).collect();
    let mut ranking = Vec::from_iter(costs);
    ranking.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
    ranking
}

/// The candidates for one shape.
pub(super) struct Pool {
    /// The measured ones first, then the rest by their estimate.
    candidates: Vec<Candidate>,
    /// Each candidate as it is expected to compile.
    codes: Vec<Config>,
    measured: Vec<f32>,
}

impl Pool {
    /// Gathers the model's best and the neighbours of the best measured, or else all that a replay has.
    pub fn gather(
        estimator: Estimator,
        shape: Shape,
        blend: &Blend,
        history: &History,
        novelty: &Novelty,
        evaluations: usize,
        seed: u64,
    ) -> Self {
        let (mut configs, measured): (Vec<Config>, Vec<f32>) =
            ranking(history, shape, blend).into_iter().take(MOST_OBSERVATIONS).unzip();
        let mut others = novelty.recorded.clone().unwrap_or_else(|| {
            let mut search = Search::new(estimator, shape, blend, seed);
            search.explore(evaluations);
            let mut random = crate::kernel::random(!seed, shape.id());
            let parents = configs.iter().take(NEIGHBOURHOODS.0).flat_map(|config| [config; NEIGHBOURHOODS.1]);
            let mut others: Vec<Config> = parents.map(|parent| search.space.mutate(parent, &mut random)).collect();
            others.extend(search.best(POOL + configs.len(), PER_FAMILY).iter().map(|candidate| candidate.config));
            others
        });
        others.sort();
        others.dedup();
        configs.extend(others.into_iter().filter(|config| novelty.is_new(config)));

        let estimates = estimator.estimates(shape, &configs, blend);
        let candidate = |(config, estimate): (Config, crate::model::Estimate)| Candidate {
            config,
            cost: estimate.cost,
            spread: estimate.spread,
        };
        let mut candidates: Vec<Candidate> = configs.into_iter().zip(estimates).map(candidate).collect();
        candidates[measured.len()..].sort_by(|a, b| a.cost.total_cmp(&b.cost));
        let codes = estimator.as_compiled(shape, &Vec::from_iter(candidates.iter().map(|candidate| candidate.config)));
        let mut seen = FxHashSet::default();
        let distinct = candidates.into_iter().zip(codes).enumerate();
        let distinct = distinct
            .filter(|(index, (_, code))| seen.insert(*code) || *index < measured.len() || novelty.recorded.is_some());
        let (candidates, codes) = distinct.map(|(_, pair)| pair).unzip();
        Self { candidates, codes, measured }
    }

    /// The model's favourite among those not yet tried.
    pub fn favourite(&self) -> Option<Config> {
        self.candidates.get(self.measured.len()).map(|candidate| candidate.config)
    }

    /// How much the model's members differ over its favourites.
    pub fn doubt(&self) -> f32 {
        self.candidates[self.measured.len()..].iter().take(40).map(|candidate| candidate.spread).sum()
    }

    /// Claims up to `count` configurations, hoping for `optimism` standard deviations more than expected.
    pub fn pick(&self, count: usize, optimism: f32, novelty: &mut Novelty) -> Vec<Config> {
        let errors: Vec<f64> =
            self.measured.iter().zip(&self.candidates).map(|(cost, c)| f64::from(cost - c.cost)).collect();
        let level = quantile(&errors, 0.5).filter(|level| level.is_finite()).unwrap_or(0.0) as f32;
        let means = self.candidates.iter().map(|candidate| candidate.cost + level).collect();
        let mut posterior =
            Posterior::new(means, |i, j| covariance(&self.codes[i], &self.codes[j], self.candidates[i].spread));
        for (index, (cost, candidate)) in
            self.measured.iter().zip(&self.candidates).enumerate().filter(|(_, (_, c))| c.cost.is_finite())
        {
            let expected = candidate.cost + level;
            posterior.observe(index, cost.clamp(expected - MOST_SURPRISE, expected + MOST_SURPRISE), NOISE);
        }

        let mut open: Vec<usize> = (self.measured.len()..self.candidates.len()).collect();
        let mut picks = Vec::new();
        while picks.len() < count {
            // The first pick of all is the model's own choice.
            let optimism = if self.measured.is_empty() && picks.is_empty() { 0.0 } else { optimism };
            let hope = |place: &usize| posterior.mean(open[*place]) - optimism * posterior.deviation(open[*place]);
            let Some(place) = (0..open.len()).min_by(|a, b| hope(a).total_cmp(&hope(b))) else { break };
            let index = open.remove(place);
            if novelty.claim(&self.candidates[index].config) {
                picks.push(self.candidates[index].config);
                if posterior.mean(index).is_finite() {
                    posterior.observe(index, posterior.mean(index), NOISE);
                }
            }
        }
        picks
    }
}
