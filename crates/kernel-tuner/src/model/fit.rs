//! Learning how a model's runs relate, by predicting each from the others.

use anyhow::Result;
use kernelseer_learn::surrogate::{Sample, Scales, fit_scales};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::source::Opinion;
use super::{Kinship, Model, Prior, Trained, warp};
use crate::model::Features;
use crate::space::values_in;
use crate::{Config, same_device};

/// Runs that are left out in turn. More would add time, and hardly change what is learnt.
const MOST_HELD_OUT: usize = 12;
/// A run with fewer configurations says too little about the others' errors.
const LEAST_ROWS: usize = 16;
/// Of a longer run, this many of the best and this many others stand for all.
const MOST_ROWS: usize = 1500;
/// Each step of a weight away from the usual has to cut the sum of the runs' log regrets by this much,
/// since a few runs tell the weights only roughly.
const INERTIA: f64 = 0.9;

/// A run that is left out.
struct HeldOut {
    index: usize,
    /// The best first.
    configs: Vec<Config>,
    merits: Vec<f32>,
}

impl Model {
    fn held_out(&self, random: &mut impl Rng) -> Vec<HeldOut> {
        let telling =
            |&index: &usize| !self.about.runs[index].winners_only && self.sources[index].ranked.len() >= LEAST_ROWS;
        let mut indices = Vec::from_iter((0..self.sources.len()).filter(telling));
        indices.shuffle(random);
        indices.truncate(MOST_HELD_OUT);
        let mut hold = |index: usize| {
            let source = &self.sources[index];
            let (best, rest) = source.ranked.split_at(source.ranked.len().min(MOST_ROWS));
            let configs = Vec::from_iter(best.iter().chain(rest.choose_multiple(random, MOST_ROWS)).cloned());
            HeldOut {
                index,
                merits: configs.iter().map(|config| source.merits[config].unwrap_or_default()).collect(),
                configs,
            }
        };
        indices.into_iter().map(&mut hold).collect()
    }

    /// The weights under which the other runs best predict each one, near the top.
    fn fit_kinship(&self, held_out: &[HeldOut]) -> Result<Kinship> {
        let (usual, mut options) = (Kinship::usual(), Vec::new());
        for code in 0..81 {
            let [a, b, c, d] = [1, 3, 9, 27].map(|digit| code / digit % 3 - 1);
            let kinship = Kinship {
                vendor: usual.vendor * 3f64.powi(a),
                card: usual.card * 5f64.powi(b),
                size: usual.size * 3f64.powi(c),
                smoothing: (usual.smoothing + 0.5 * d as f32).clamp(0.0, 1.0),
            };
            options.push((kinship, INERTIA * f64::from(a.abs() + b.abs() + c.abs() + d.abs())));
        }
        for HeldOut { index, configs, merits } in held_out {
            let own = &self.about.runs[*index];
            let Ok(others) = self.only(|run| !std::ptr::eq(run, own)) else { continue };
            let mut opinions: Vec<Option<Opinion>> = others.sources.iter().map(|_| None).collect();
            for (kinship, loss) in &mut options {
                let weights = kinship.weights(&others.about.runs, &own.device, std::slice::from_ref(&own.size));
                for &(source, _) in &weights {
                    if opinions[source].is_none() {
                        opinions[source] = Some(others.sources[source].opinion(configs)?);
                    }
                }
                let voices =
                    Vec::from_iter(weights.iter().filter_map(|&(at, weight)| Some((opinions[at].as_ref()?, weight))));
                *loss +=
                    regret(&Vec::from_iter((0..configs.len()).map(|at| kinship.expect(&voices, at).merit)), merits)
                        .ln();
            }
        }
        Ok(options.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(usual, |(kinship, _)| kinship))
    }

    /// Handfuls of a run's configurations like those that a search meets, with what the others say of them.
    fn samples(&self, held: &HeldOut, count: usize, random: &mut impl Rng) -> Result<Vec<Sample>> {
        /// This many each of the best tenth, of the most promising tenth, and of all.
        const GROUP: usize = 24;
        let (own, names) = (&self.about.runs[held.index], &self.about.parameters);
        let features = Features::new(names, &values_in(names.len(), &held.configs));
        // A search usually meets a new GPU, so other sizes of this one would make the task look easy.
        let strangers = self.only(|run| !same_device(&run.device, &own.device));
        let others = strangers
            .or_else(|_| self.only(|run| !std::ptr::eq(run, own)))
            .map(|it| Self { kinship: self.kinship, ..it });
        let points = match &others {
            Ok(others) => {
                Prior::new(others, &own.device, std::slice::from_ref(&own.size)).points(&features, &held.configs)?.0
            }
            Err(_) => features.points(&held.configs),
        };
        let best = Vec::from_iter(0..held.configs.len());
        let mut promising = best.clone();
        promising.sort_by(|&a, &b| points.mean[b].total_cmp(&points.mean[a]));
        let top = (best.len() / 10).max(LEAST_ROWS);
        let sample = |_| {
            let groups = [&best[..top], &promising[..top], &best[..]];
            let mut chosen =
                Vec::from_iter(groups.iter().flat_map(|group| group.choose_multiple(random, GROUP)).copied());
            chosen.sort_unstable();
            chosen.dedup();
            Sample {
                points: points.subset(&chosen).into(),
                values: chosen.iter().map(|&at| warp(held.merits[at])).collect(),
            }
        };
        Ok((0..count).map(sample).collect())
    }

    /// With the weights of its sources and the scales of the search's Gaussian process.
    pub(crate) fn fitted(mut self, seed: u64) -> Result<Self> {
        const SAMPLES: usize = 12;
        const STEPS: usize = 25;
        /// How far the logarithm of a scale is expected to be from the usual.
        const SPREAD: f32 = 1.0;
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let held_out = self.held_out(&mut random);
        self.kinship = self.fit_kinship(&held_out)?;
        let mut samples = Vec::new();
        for held in &held_out {
            samples.extend(self.samples(held, SAMPLES.div_ceil(held_out.len()), &mut random)?);
        }
        self.scales = fit_scales(&samples, &Scales::default(), SPREAD, &Scales::default(), STEPS)?;
        Ok(self)
    }

    /// The power of a problem's volume with which the best value grows, from runs on one GPU.
    pub(super) fn growth(&self) -> f64 {
        /// Without such runs, a cost grows in proportion and a rate stays.
        const DOUBT: f64 = 0.05;
        let usual = f64::from(!self.about.objective.higher_is_better);
        let point = |run: &Trained| {
            Some((run.size.log_volume(), run.best.filter(|best| *best > 0.0 && run.size.is_known())?.ln()))
        };
        let (mut rise, mut span) = (DOUBT * usual, DOUBT);
        for (index, one) in self.about.runs.iter().enumerate() {
            let earlier = self.about.runs[..index].iter().rfind(|other| other.device == one.device);
            if let Some((a, b)) = point(one).zip(earlier.and_then(point)) {
                (rise, span) = (rise + (a.0 - b.0) * (a.1 - b.1), span + (a.0 - b.0).powi(2));
            }
        }
        rise / span
    }
}

/// How far the configurations that are expected to be best fall short. The k-th counts 1/k, which is
/// steadier than the first alone.
fn regret(expected: &[f32], merits: &[f32]) -> f64 {
    const LEADERS: usize = 50;
    /// Regrets below the noise of a timing are all the same.
    const NOISE: f64 = 0.01;
    let mut order = Vec::from_iter(0..merits.len());
    // The merits come sorted, so ties must not be left in their order.
    order.sort_by(|&a, &b| expected[b].total_cmp(&expected[a]).then(b.cmp(&a)));
    let shares = || (1..).map(|rank| 1.0 / f64::from(rank)).zip(order.iter().take(LEADERS));
    NOISE
        - shares().map(|(share, &at)| share * f64::from(merits[at]).ln()).sum::<f64>()
            / shares().map(|it| it.0).sum::<f64>()
}
