//! What a model expects of one GPU and size, before anything is measured there.

use std::collections::HashSet;

use anyhow::{Context, Result};
use kernelseer_learn::surrogate::{Column, Points, Scales};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::source::Opinion;
use super::{Kinship, Model, Trained};
use crate::model::Features;
use crate::results::{Kin, kin};
use crate::{Candidates, Config, Entry, Size, same_device};

/// More sources than this add time, and hardly any knowledge.
const MOST_SOURCES: usize = 8;
/// A run with this many measurements counts half: its best may be far from the optimum.
const FEW: f64 = 10.0;
/// A run that kept only its winners counts this much.
const WINNERS_ONLY: f64 = 0.3;
/// A GPU of the same product line counts this much more than another of its vendor.
const SAME_LINE: f64 = 2.0;
/// A run of the very GPU and size counts this much more.
const SAME_RUN: f64 = 100.0;
/// The power of the chance of running in a configuration's rank: failing is worse than being slow.
const CAUTION: i32 = 4;

/// The scale on which merits are averaged and modelled. Between merit itself, on which all slow
/// configurations look alike, and its logarithm, on which they would dominate.
pub(crate) fn warp(merit: f32) -> f32 {
    2.0 * (merit.sqrt() - 1.0)
}

fn unwarp(warped: f32) -> f32 {
    (1.0 + 0.5 * warped).max(0.0).powi(2)
}

impl Kinship {
    /// Where the training runs cannot tell.
    pub(super) fn usual() -> Self {
        Self { vendor: 3.0, card: 5.0, size: 2.0, smoothing: 0.5 }
    }

    fn log_weight(&self, run: &Trained, device: &str, size: &Size) -> f64 {
        let ran = (run.measurements - run.failures) as f64;
        let trust = if run.winners_only { WINNERS_ONLY } else { ran / (ran + FEW) };
        let closeness = match kin(&run.device, device) {
            Kin::Card if run.size == *size => self.vendor * SAME_LINE * self.card * SAME_RUN,
            Kin::Card => self.vendor * SAME_LINE * self.card,
            Kin::Line => self.vendor * SAME_LINE,
            Kin::Vendor => self.vendor,
            Kin::None => 1.0,
        };
        (trust * closeness).ln() - self.size * run.size.distance(size)
    }

    /// The runs that count most for a GPU at these sizes, with weights that add up to 1.
    pub(super) fn weights(&self, runs: &[Trained], device: &str, sizes: &[Size]) -> Vec<(usize, f32)> {
        let mut weights = Vec::from_iter((0..runs.len()).map(|index| (index, 0.0)));
        for size in sizes {
            let logs = Vec::from_iter(runs.iter().map(|run| self.log_weight(run, device, size)));
            let top = logs.iter().copied().fold(f64::MIN, f64::max);
            let total: f64 = logs.iter().map(|log| (log - top).exp()).sum();
            weights.iter_mut().zip(logs).for_each(|((_, weight), log)| *weight += ((log - top).exp() / total) as f32);
        }
        weights.retain(|(_, weight)| *weight > 0.0);
        weights.sort_by(|a, b| b.1.total_cmp(&a.1));
        weights.truncate(MOST_SOURCES.max(sizes.len()));
        let total: f32 = weights.iter().map(|(_, weight)| weight).sum();
        weights.into_iter().map(|(index, weight)| (index, weight / total)).collect()
    }

    /// What sources of these weights together expect of one of their configurations.
    pub(super) fn expect(&self, voices: &[(&Opinion, f32)], index: usize) -> Estimate {
        let (mut warped, mut risk, mut total) = (0.0, 0.0, 0.0);
        for (opinion, weight) in voices {
            let merit = self.smoothing * opinion.smooth[index] + (1.0 - self.smoothing) * opinion.measured[index];
            let weight = weight * opinion.trust[index];
            (warped, risk, total) =
                (warped + weight * warp(merit), risk + weight * opinion.risk[index], total + weight);
        }
        Estimate { merit: unwarp(warped / total), risk: (risk / total).min(1.0) }
    }
}

/// What a model expects of a configuration.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// Its share of the best speed.
    pub merit: f32,
    /// The chance that it fails.
    pub risk: f32,
}

impl Estimate {
    /// The higher, the better a choice it is.
    pub(crate) fn rank(&self) -> f32 {
        // Even among sure failures there is an order.
        self.merit * (1.001 - self.risk).powi(CAUTION)
    }
}

/// A model's view of one GPU, at one size or at several together.
pub struct Prior<'a> {
    model: &'a Model,
    device: String,
    sizes: Vec<Size>,
    weights: Vec<(usize, f32)>,
}

impl<'a> Prior<'a> {
    /// There has to be a size, which may be unknown.
    pub fn new(model: &'a Model, device: &str, sizes: &[Size]) -> Self {
        let weights = model.kinship.weights(&model.about.runs, device, sizes);
        Self { model, device: device.into(), sizes: sizes.into(), weights }
    }

    /// The runs that it draws on, each with its share, the largest first.
    pub fn sources(&self) -> impl Iterator<Item = (&Trained, f32)> {
        self.weights.iter().map(|&(index, weight)| (&self.model.about.runs[index], weight))
    }

    pub(crate) fn scales(&self) -> &Scales {
        &self.model.scales
    }

    fn opinions(&self, configs: &[Config]) -> Result<Vec<Opinion>> {
        self.weights.iter().map(|&(index, _)| self.model.sources[index].opinion(configs)).collect()
    }

    fn combine(&self, configs: &[Config], opinions: &[Opinion]) -> Vec<Estimate> {
        let runs = self.model.about.runs.iter().zip(&self.model.sources);
        let own =
            Vec::from_iter(runs.filter(|(run, _)| run.failures > 0 && kin(&run.device, &self.device) == Kin::Card));
        let voices = Vec::from_iter(opinions.iter().zip(self.weights.iter().map(|(_, weight)| *weight)));
        let estimate = |(index, config)| {
            let expected = self.model.kinship.expect(&voices, index);
            // A GPU's resources are the same at any size.
            let failed_here = own.iter().any(|(_, source)| source.merits.get(config) == Some(&None));
            Estimate { risk: if failed_here { 1.0 } else { expected.risk }, ..expected }
        };
        configs.iter().enumerate().map(estimate).collect()
    }

    /// What it expects of each configuration.
    pub fn estimates(&self, configs: &[Config]) -> Result<Vec<Estimate>> {
        Ok(self.combine(configs, &self.opinions(configs)?))
    }

    /// The estimates, and the same knowledge as a Gaussian process takes it: the new run may follow
    /// any source more than the mean does, and configurations that did alike elsewhere do alike here.
    pub(crate) fn points(&self, features: &Features, configs: &[Config]) -> Result<(Points, Vec<Estimate>)> {
        let opinions = self.opinions(configs)?;
        let estimates = self.combine(configs, &opinions);
        let mean = Vec::from_iter(estimates.iter().map(|estimate| warp(estimate.merit)));
        let column = |scale: &str, usual, values| Column { scale: scale.into(), usual, values };
        let (mut trends, mut traits) = (vec![column("mean", 0.1, mean.clone())], features.columns(configs));
        for (opinion, (_, weight)) in opinions.iter().zip(&self.weights) {
            let share = 0.5 * (weight + 1.0 / opinions.len() as f32);
            let strays = opinion.measured.iter().zip(&mean).map(|(merit, mean)| share.sqrt() * (warp(*merit) - mean));
            trends.push(column("sources", 0.5, strays.collect()));
            traits.push(column(
                "merit elsewhere",
                4.0,
                opinion.measured.iter().map(|merit| share.sqrt() * merit).collect(),
            ));
        }
        Ok((Points { mean, trends, traits }, estimates))
    }

    /// The `count` most promising candidates, the best first. A space that is not listed is searched
    /// from the sources' winners and a sample, by rounds of small changes.
    pub(crate) fn leaders(&self, candidates: &Candidates, count: usize, random: &mut impl Rng) -> Result<Vec<Config>> {
        const ROUNDS: usize = 6;
        const SAMPLE: usize = 4096;
        const CENTRES: usize = 32;
        let best = |mut configs: Vec<Config>| {
            let mut seen = HashSet::new();
            configs.retain(|config| seen.insert(config.clone()));
            let mut ranked = Vec::from_iter(self.estimates(&configs)?.into_iter().map(|it| it.rank()).zip(configs));
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            anyhow::Ok(Vec::from_iter(ranked.into_iter().take(count.max(CENTRES)).map(|(_, config)| config)))
        };
        let mut leaders = match candidates.all() {
            Some(all) => best(all.into())?,
            None => {
                let winners =
                    self.weights.iter().flat_map(|&(index, _)| self.model.sources[index].ranked.iter().take(SAMPLE));
                let mut leaders =
                    best([candidates.space.allowed(winners.cloned())?, candidates.sample(SAMPLE, random)?].concat())?;
                for _ in 0..ROUNDS {
                    let near = candidates.near(&leaders[..leaders.len().min(CENTRES)], SAMPLE / CENTRES, random)?;
                    leaders = best([leaders, near].concat())?;
                }
                leaders
            }
        };
        leaders.truncate(count);
        Ok(leaders)
    }

    /// The objective's value at a merit. It is the sources' best, scaled to the size but not to the GPU.
    pub fn value(&self, merit: f32) -> Option<f64> {
        let scales = || {
            self.weights.iter().filter_map(|&(index, weight)| Some((index, self.model.sources[index].scale?, weight)))
        };
        let (_, mut scale, _) = scales().next()?;
        if scales().all(|(_, scale, _)| scale.unit.is_none()) {
            let (size, growth) = (&self.sizes[0], self.model.growth());
            let log = |(index, scale, weight): (usize, crate::results::Scale, f32)| {
                let own = &self.model.about.runs[index].size;
                let larger = if size.is_known() && own.is_known() { size.log_volume() - own.log_volume() } else { 0.0 };
                f64::from(weight) * (scale.best.ln() + growth * larger)
            };
            scale.best = scales().map(log).sum::<f64>().exp();
        }
        Some(scale.value(merit.into())).filter(|value| value.is_finite())
    }

    /// The best candidate. If this very GPU and size were tuned, the measured winner stands.
    pub fn choose(&self, candidates: &Candidates, seed: u64) -> Result<Entry> {
        let (model, objective) = (self.model, &self.model.about.objective);
        let is_own = |run: &Trained| same_device(&run.device, &self.device) && self.sizes == [run.size.clone()];
        if let Some(source) = model.about.runs.iter().position(is_own).map(|index| &model.sources[index]) {
            for config in &source.ranked {
                if candidates.contains(config)?
                    && let Some(&(_, Some(value))) = source.rows.iter().rfind(|(own, _)| own == config)
                {
                    return Ok(Entry::with_value(config.clone(), objective, value, false));
                }
            }
        }
        let leaders = self.leaders(candidates, 1, &mut Pcg64Mcg::seed_from_u64(seed))?;
        let value = self.value(self.estimates(&leaders)?[0].merit).context("the model gives no estimate")?;
        Ok(Entry::with_value(leaders[0].clone(), objective, value, true))
    }
}
