//! Which configuration to measure next: the one place where a search decides that.
//!
//! A Gaussian process models the warped merit about the prior's estimate, and the candidate with the
//! highest expected improvement is next. Its scales start at those that the model learnt, and
//! follow the measurements.

use std::collections::HashSet;

use super::exploration::Temper;
use super::pool::Pool;
use anyhow::Result;
use kernelseer_learn::Posterior;
use kernelseer_learn::surrogate::{Process, Sample, Scales, expected_improvement, fit_scales};
use rand::SeedableRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_pcg::Pcg64Mcg;

use crate::model::Features;
use crate::model::warp;
use crate::results::Scale;
use crate::{Candidates, Config, Entry, Objective, Prior, Share};

/// Up to this many candidates are all weighed for every choice. Of more, a changing share is.
const WHOLE_POOL: usize = 16_384;
/// That share has this many each of the prior's favourites, of random ones and of neighbours of the best.
const POOL_PART: usize = 2048;
/// The process is given this many measurements at most, and its scales are fitted to this many.
const MOST_SEEN: [usize; 2] = [200, 100];
/// Steps of fitting the scales, which go on from where they were.
const STEPS: usize = 8;
/// How far the logarithm of a scale is expected to be from the model's.
const SPREAD: f32 = 1.0;
/// A failure counts as the slowest that ran, and has at most this merit.
const FAILURE: f32 = 0.7;
/// Beating the best so far by this share is progress.
const PROGRESS: f64 = 0.02;

/// The process, given the first `count` measurements.
struct Belief {
    posterior: Posterior<Process>,
    noise: f32,
    scale: Scale,
    /// What stands for the value of a failure.
    worst: f32,
    best: f32,
    count: usize,
    /// With this many measurements it is fitted anew.
    stale_at: usize,
}

impl Belief {
    fn value(&self, measured: Option<f64>) -> f32 {
        measured.map_or(self.worst, |value| warp(self.scale.merit(value)))
    }
}

/// Proposes configurations, and learns from what became of them.
pub struct Chooser<'a> {
    candidates: &'a Candidates,
    prior: Option<&'a Prior<'a>>,
    objective: Objective,
    features: Features,
    favourites: Vec<Config>,
    pool: Option<Pool>,
    belief: Option<Belief>,
    scales: Scales,
    seen: Vec<(Config, Option<f64>)>,
    /// Proposed, and not yet measured.
    pending: Vec<Config>,
    taken: HashSet<Config>,
    share: Share,
    /// The lowest cost so far, and how many were measured at the last progress.
    progress: (f64, usize),
    /// For a run that measures all, those that are left.
    queue: Option<Vec<Config>>,
    random: Pcg64Mcg,
}

impl<'a> Chooser<'a> {
    /// Without a prior it starts from nothing.
    pub fn new(
        candidates: &'a Candidates,
        prior: Option<&'a Prior<'a>>,
        objective: &Objective,
        seed: u64,
    ) -> Result<Self> {
        let mut chooser = Self {
            candidates,
            prior,
            objective: objective.clone(),
            features: Features::new(&candidates.space.names, &candidates.space.values),
            favourites: Vec::new(),
            pool: None,
            belief: None,
            scales: prior.map(|prior| prior.scales().clone()).unwrap_or_default(),
            seen: Vec::new(),
            pending: Vec::new(),
            taken: HashSet::new(),
            share: Share::WHOLE,
            progress: (f64::INFINITY, 0),
            queue: None,
            random: Pcg64Mcg::seed_from_u64(seed),
        };
        if let Some(prior) = prior.filter(|_| chooser.whole().is_none()) {
            chooser.favourites = prior.leaders(candidates, POOL_PART, &mut chooser.random)?;
        }
        chooser.pool = Some(chooser.draw_pool()?);
        Ok(chooser)
    }

    /// The same, proposing only this share's configurations. It still learns from any.
    pub fn within(mut self, share: Share) -> Self {
        self.share = share;
        self.pool.iter_mut().for_each(|pool| pool.restrict(share));
        self
    }

    fn whole(&self) -> Option<&'a [Config]> {
        self.candidates.all().filter(|all| all.len() <= WHOLE_POOL)
    }

    /// How many configurations it has proposed whose outcome it has not heard.
    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    /// How many candidates there are, if they can be listed.
    pub(crate) fn candidates(&self) -> Option<usize> {
        self.candidates.all().map(<[Config]>::len)
    }

    /// Notes that a configuration is being measured. It says no if it is or was already.
    pub(crate) fn take(&mut self, config: &Config) -> bool {
        if let Some(pool) = &mut self.pool
            && let Some(&place) = pool.places.get(config)
        {
            pool.open[place] = false;
        }
        let is_new = self.taken.insert(config.clone());
        self.pending.extend(is_new.then(|| config.clone()));
        is_new
    }

    /// Learns of a measurement, whoever chose it.
    pub fn observe(&mut self, entry: &Entry) {
        self.take(&entry.config);
        self.pending.retain(|config| *config != entry.config);
        let (best, at) = self.progress;
        if let Some(cost) = entry.value(&self.objective).map(|value| self.objective.cost(value)) {
            self.progress =
                (best.min(cost), if cost + PROGRESS * cost.abs() < best { self.seen.len() + 1 } else { at });
        }
        self.seen.push((entry.config.clone(), entry.value(&self.objective)));
        if self.pool.as_ref().is_some_and(|pool| !pool.places.contains_key(&entry.config)) {
            self.pool = None;
        }
    }

    /// The indices of `count` measurements: half are the best, and the rest a sample of the others.
    fn telling(&mut self, count: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.seen.len());
        let cost = |index: usize| self.seen[index].1.map_or(f64::INFINITY, |value| self.objective.cost(value));
        order.sort_by(|&a, &b| cost(a).total_cmp(&cost(b)));
        if order.len() > count {
            order[count / 2..].shuffle(&mut self.random);
        }
        order.truncate(count);
        order
    }

    fn draw_pool(&mut self) -> Result<Pool> {
        const CENTRES: usize = 8;
        let mut configs = match self.whole() {
            Some(all) => all.to_vec(),
            None => {
                let best =
                    Vec::from_iter(self.telling(2 * CENTRES).iter().take(CENTRES).map(|&at| self.seen[at].0.clone()));
                let near = self.candidates.near(&best, 2 * POOL_PART / CENTRES, &mut self.random)?;
                [self.favourites.clone(), near, self.candidates.sample(POOL_PART, &mut self.random)?].concat()
            }
        };
        configs.extend(self.seen.iter().map(|(config, _)| config).chain(&self.pending).cloned());
        let mut pool = Pool::new(configs, &self.taken, &self.features, self.prior)?;
        pool.restrict(self.share);
        Ok(pool)
    }

    /// Fits the scales and the process to the measurements. `None` while none has run.
    fn fit(&mut self, pool: &Pool) -> Result<Option<Belief>> {
        let Some(scale) = self.objective.scale(self.seen.iter().filter_map(|(_, value)| *value)) else {
            return Ok(None);
        };
        let merits = self.seen.iter().filter_map(|(_, value)| Some(scale.merit((*value)?)));
        let worst = warp(merits.fold(FAILURE, f32::min));
        let [given, fitted] = MOST_SEEN.map(|count| {
            let pair = |(config, value): &(Config, Option<f64>)| {
                (pool.places[config], value.map_or(worst, |it| warp(scale.merit(it))))
            };
            Vec::from_iter(self.telling(count).into_iter().map(|index| pair(&self.seen[index])))
        });
        let (places, values): (Vec<_>, _) = fitted.into_iter().unzip();
        let centre = self.prior.map(|prior| prior.scales().clone()).unwrap_or_default();
        let sample = Sample { points: pool.points.subset(&places).into(), values };
        self.scales = fit_scales(&[sample], &centre, SPREAD, &self.scales, STEPS)?;
        let (process, count) = (Process::new(pool.points.clone(), &self.scales), self.seen.len());
        let (noise, stale_at) = (process.noise(), count + (count / 8).clamp(1, 32));
        Ok(Some(Belief { posterior: process.given(&given)?, noise, scale, worst, best: 0.0, count, stale_at }))
    }

    /// Brings the pool and the belief up to the measurements.
    fn update(&mut self) -> Result<Pool> {
        let stale = self.belief.as_ref().is_none_or(|belief| self.seen.len() >= belief.stale_at);
        let is_whole = self.whole().is_some();
        let lasts = |pool: &Pool| is_whole || !stale && pool.open.contains(&true);
        let pool = match self.pool.take().filter(lasts) {
            Some(pool) if !stale => pool,
            kept => {
                let pool = kept.map_or_else(|| self.draw_pool(), Ok)?;
                self.belief = self.fit(&pool)?;
                pool
            }
        };
        if let Some(belief) = &mut self.belief {
            for (config, measured) in &self.seen[belief.count..] {
                let value = belief.value(*measured);
                belief.posterior.observe(pool.places[config], value, belief.noise);
                (belief.best, belief.count) = (belief.best.max(value), belief.count + 1);
            }
        }
        Ok(pool)
    }

    /// Up to `count` configurations to measure together; fewer only if the candidates run out.
    pub fn propose(&mut self, count: usize) -> Result<Vec<Config>> {
        let mut pool = self.update()?;
        // What is under way is taken to come out as expected, so that its like is not chosen too.
        let mut planning =
            self.belief.as_ref().filter(|_| count + self.pending.len() > 1).map(|it| it.posterior.clone());
        let mut planned = Vec::from_iter(self.pending.iter().filter_map(|config| pool.places.get(config).copied()));
        let (mut chosen, temper) =
            (Vec::new(), if self.prior.is_some() { Temper::WITH_PRIOR } else { Temper::FROM_NOTHING });
        for number in self.taken.len()..self.taken.len() + count {
            let open = Vec::from_iter((0..pool.configs.len()).filter(|&place| pool.open[place]));
            let highest = |gain: &dyn Fn(usize) -> f64| {
                open.iter().rev().map(|&place| (gain(place), place)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)
            };
            let place = match &self.belief {
                Some(belief) if number >= temper.random => {
                    if let Some(posterior) = &mut planning {
                        planned
                            .drain(..)
                            .for_each(|place| posterior.observe(place, posterior.mean(place), belief.noise));
                    }
                    let posterior = planning.as_ref().unwrap_or(&belief.posterior);
                    let width = temper.width(number.saturating_sub(self.progress.1));
                    let gain =
                        |at| expected_improvement(posterior.mean(at), width * posterior.deviation(at), belief.best);
                    highest(&|at| gain(at) * f64::from(1.001 - pool.estimates[at].risk))
                }
                // While nothing has run, the prior's favourites take turns with random ones, in case it is wrong.
                None if self.prior.is_some() && self.seen.len().is_multiple_of(2) => {
                    highest(&|at| pool.estimates[at].rank().into())
                }
                _ => open.choose(&mut self.random).copied(),
            };
            let Some(place) = place else { break };
            pool.open[place] = false;
            planned.push(place);
            chosen.push(pool.configs[place].clone());
        }
        self.pool = Some(pool);
        chosen.retain(|config| self.take(config));
        Ok(chosen)
    }

    /// Up to `count` configurations for a run that will measure all: there is nothing to decide, but
    /// an order that leaves a fair sample if the run is cut short.
    pub(crate) fn propose_any(&mut self, count: usize) -> Vec<Config> {
        let mut queue = self.queue.take().unwrap_or_else(|| {
            let mut all = self.candidates.all().unwrap_or_default().to_vec();
            all.retain(|config| self.share.has(config));
            all.shuffle(&mut self.random);
            all
        });
        let chosen = std::iter::from_fn(|| queue.pop()).filter(|config| self.take(config)).take(count).collect();
        self.queue = Some(queue);
        chosen
    }
}
