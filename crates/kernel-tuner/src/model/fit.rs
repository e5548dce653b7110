//! Learning how a model's runs relate, by leave-one-out cross-validation.
//!
//! A grid search finds the weighting with the least regret. The scales of the search's Gaussian process are then fitted
//! to how each run that is left out departs from what the others expect.

use anyhow::Result;
use kernelseer_learn::surrogate::{Points, Sample, Scales, fit_scales};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::about::TrainingRun;
use super::ensemble::Model;
use super::features::Features;
use super::merit::warp;
use super::prior::Prior;
use super::source::SourceEstimates;
use super::weighting::Weighting;
use crate::results::{Objective, Results, same_device};
use crate::space::{Config, values_in};

/// Runs that are left out in turn. More would add time, and hardly change what is learnt.
const MAX_FOLDS: usize = 12;
/// A run with fewer configurations says too little about the others' errors.
const MIN_FOLD_SIZE: usize = 16;
/// Of a longer run, this many of the best and this many others stand for all, which bounds the time of a fold.
const FOLD_PART: usize = 1500;

/// Each step of a parameter away from the usual has to cut the sum of the folds' log regrets by this much,
/// since a few runs tell the weights only roughly.
const STEP_PENALTY: f64 = 0.9;
/// The regret looks at so many of the configurations that are expected to be best: about a search's budget.
const REGRET_DEPTH: usize = 50;
/// Regrets below the noise of a timing are all the same.
const REGRET_FLOOR: f64 = 0.01;

/// The scales are fitted to about so many samples, spread over the folds. Each costs a matrix inversion a step.
const SAMPLES: usize = 12;
/// A sample has this many each of a fold's best tenth, of its most promising tenth, and of all. That makes it about
/// as long as a search.
const SAMPLE_PART: usize = 24;
/// Steps of fitting the scales. They start from the usual ones, so it takes more than a search's refit does.
const FIT_STEPS: usize = 25;
/// The standard deviation of the prior on a scale's logarithm: a factor of e either way is no surprise.
pub(crate) const SCALE_SPREAD: f32 = 1.0;

/// A run that is left out.
struct Fold<'a> {
    run: &'a TrainingRun,
    /// The best first.
    configs: Vec<Config>,
    /// What each of them reached in that run.
    merits: Vec<f32>,
}

fn folds<'a>(model: &'a Model, random: &mut impl Rng) -> Vec<Fold<'a>> {
    let runs = model.about.runs.iter().zip(&model.sources);
    let mut eligible: Vec<_> =
        runs.filter(|(run, source)| !run.winners_only && source.ranked.len() >= MIN_FOLD_SIZE).collect();
    eligible.shuffle(random);
    eligible.truncate(MAX_FOLDS);
    let mut folds = Vec::new();
    for (run, source) in eligible {
        let (best, rest) = source.ranked.split_at(source.ranked.len().min(FOLD_PART));
        let configs: Vec<Config> = best.iter().chain(rest.choose_multiple(random, FOLD_PART)).cloned().collect();
        let merits = configs.iter().map(|config| source.measured_merit(config)).collect();
        folds.push(Fold { run, configs, merits });
    }
    folds
}

/// How far the configurations that are expected to be best fall short, as a mean of log merits. The k-th counts 1/k,
/// which is steadier than the first alone.
fn regret(expected: &[f32], merits: &[f32]) -> f64 {
    let mut order: Vec<usize> = (0..merits.len()).collect();
    // The merits come sorted, so ties must not be left in their order.
    order.sort_by(|&a, &b| expected[b].total_cmp(&expected[a]).then(b.cmp(&a)));
    let mut weighted_sum = 0.0;
    let mut total_weight = 0.0;
    for (rank, &index) in (1_u32..).zip(order.iter().take(REGRET_DEPTH)) {
        let weight = 1.0 / f64::from(rank);
        weighted_sum += weight * f64::from(merits[index]).ln();
        total_weight += weight;
    }
    REGRET_FLOOR - weighted_sum / total_weight
}

struct GridPoint {
    weighting: Weighting,
    /// Its penalty, and the log regrets of the folds so far.
    loss: f64,
}

/// Each parameter at its usual value, and a step to either side.
fn grid() -> Vec<GridPoint> {
    /// A step down takes the vendor's usual weight to 1, where it does not count.
    const VENDOR_STEP: f64 = 3.0;
    /// Likewise for the card's.
    const CARD_STEP: f64 = 5.0;
    /// As coarse as the others.
    const SIZE_STEP: f64 = 3.0;
    /// The steps reach both ends: only measurements, and only trees.
    const SMOOTHING_STEP: f32 = 0.5;

    let usual = Weighting::USUAL;
    let steps = [-1_i32, 0, 1];
    let mut grid = Vec::new();
    for smoothing in steps {
        for size in steps {
            for card in steps {
                for vendor in steps {
                    let weighting = Weighting {
                        vendor: usual.vendor * VENDOR_STEP.powi(vendor),
                        card: usual.card * CARD_STEP.powi(card),
                        size: usual.size * SIZE_STEP.powi(size),
                        smoothing: usual.smoothing + SMOOTHING_STEP * smoothing as f32,
                    };
                    let distance = vendor.abs() + card.abs() + size.abs() + smoothing.abs();
                    grid.push(GridPoint { weighting, loss: STEP_PENALTY * f64::from(distance) });
                }
            }
        }
    }
    grid
}

/// Adds to each point's loss how badly the `others` predict a fold with its weighting.
fn score_grid(grid: &mut [GridPoint], fold: &Fold, others: &Model) -> Result<()> {
    // Only the sources that some weighting draws on are asked, and each only once.
    let mut estimates: Vec<Option<SourceEstimates>> = others.sources.iter().map(|_| None).collect();
    for GridPoint { weighting, loss } in grid {
        let weights = weighting.weights(&others.about.runs, &fold.run.device, std::slice::from_ref(&fold.run.size));
        for source in &weights {
            if estimates[source.run].is_none() {
                estimates[source.run] = Some(others.sources[source.run].estimates(&fold.configs)?);
            }
        }
        let sources: Vec<_> =
            weights.iter().filter_map(|source| Some((estimates[source.run].as_ref()?, source.weight))).collect();
        let expected: Vec<f32> = weighting.combine(&sources).iter().map(|estimate| estimate.merit).collect();
        *loss += regret(&expected, &fold.merits).ln();
    }
    Ok(())
}

/// The weighting under which the other runs best predict each fold, near its top.
fn fit_weighting(model: &Model, folds: &[Fold]) -> Result<Weighting> {
    let mut grid = grid();
    for fold in folds {
        if let Some(others) = model.without(fold.run) {
            score_grid(&mut grid, fold, &others)?;
        }
    }
    let best = grid.iter().min_by(|a, b| a.loss.total_cmp(&b.loss));
    Ok(best.map_or(Weighting::USUAL, |best| best.weighting))
}

/// What a search of the fold's run would know of its configurations beforehand.
fn points(model: &Model, weighting: Weighting, fold: &Fold) -> Result<Points> {
    let names = &model.about.parameters;
    let plain = Features::new(names, &values_in(names.len(), &fold.configs)).points(&fold.configs);
    // A search usually meets a new GPU, so other sizes of this one would make the task look easy.
    let other_gpus = model.only(|run| !same_device(&run.device, &fold.run.device));
    let Some(mut others) = other_gpus.or_else(|| model.without(fold.run)) else {
        return Ok(plain);
    };
    others.weighting = weighting;
    let (points, _) = Prior::new(&others, &fold.run.device, &fold.run.size).points(plain, &fold.configs)?;
    Ok(points)
}

/// Handfuls of a fold's configurations like those that a search meets.
fn draw_samples(fold: &Fold, points: &Points, count: usize, random: &mut impl Rng) -> Vec<Sample> {
    let by_merit: Vec<usize> = (0..fold.configs.len()).collect();
    let mut by_promise = by_merit.clone();
    by_promise.sort_by(|&a, &b| points.mean[b].total_cmp(&points.mean[a]));
    let tenth = (by_merit.len() / 10).max(MIN_FOLD_SIZE);
    let mut samples = Vec::new();
    for _ in 0..count {
        let mut chosen: Vec<usize> = Vec::new();
        for group in [&by_merit[..tenth], &by_promise[..tenth], &by_merit[..]] {
            chosen.extend(group.choose_multiple(random, SAMPLE_PART));
        }
        chosen.sort_unstable();
        chosen.dedup();
        let values = chosen.iter().map(|&index| warp(fold.merits[index])).collect();
        samples.push(Sample { points: points.subset(&chosen).into(), values });
    }
    samples
}

impl Model {
    /// Learns from the measurements among `results`. Predictions among them are left out.
    pub(crate) fn train(results: &Results, objective: &Objective, seed: u64) -> Result<Self> {
        Self::unfitted(results, objective)?.fitted(seed)
    }

    /// With the weights of its sources and the scales of the search's Gaussian process.
    pub(crate) fn fitted(&self, seed: u64) -> Result<Self> {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let folds = folds(self, &mut random);
        let weighting = fit_weighting(self, &folds)?;
        let mut samples = Vec::new();
        for fold in &folds {
            let points = points(self, weighting, fold)?;
            samples.extend(draw_samples(fold, &points, SAMPLES.div_ceil(folds.len()), &mut random));
        }
        let usual = Scales::default();
        let scales = fit_scales(&samples, &usual, SCALE_SPREAD, &usual, FIT_STEPS)?;
        Ok(Self { weighting, scales, ..self.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regret_weighs_the_first_choice_most_and_gives_ties_no_credit() {
        let merits = [1.0, 0.5];
        // With the weights 1 and 1/2, the slow one has a third of the weight if it is second, and else two thirds.
        let of_slow_one = |fraction: f64| REGRET_FLOOR + fraction * 2_f64.ln();
        assert!((regret(&[0.9, 0.1], &merits) - of_slow_one(1.0 / 3.0)).abs() < 1e-12);
        assert!((regret(&[0.5, 0.5], &merits) - of_slow_one(2.0 / 3.0)).abs() < 1e-12);
    }
}
