//! Active learning: many shapes measured thinly, with the model refitted on the side.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{
    JoinHandle, {self},
};

use anyhow::{Result, anyhow};
use kernelseer_core::stats::geometric_mean;
use rand::Rng;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand::seq::{IndexedRandom, SliceRandom};

use super::batch::Pool;
use super::history::Novelty;
use super::{History, Proposal, Room, Strategy, workloads_with};
use crate::bench::Bench;
use crate::kernel::{Blend, Config, Random, Setup, Shape, Space, Workload, fallback};
use crate::model::{Effort, Estimator, Model, Training};
use crate::origin;

/// A visit to a shape measures the model's picks, neighbours of these, and random configurations.
/// They are compiled as one program.
const PICKED: usize = 8;
const NEAR: usize = 3;
const VISIT: usize = PICKED + NEAR + 1;
/// Of this many drawn shapes, the one that the model is least sure of is visited.
const CONTENDERS: usize = 2;
/// High, since picks that differ teach more than variations of the best.
const OPTIMISM: f32 = 3.5;
const SEARCH_EVALUATIONS: usize = 4000;
/// A model from nothing needs a broad look first; then it is refitted whenever the data have grown by this factor.
const FIRST_FIT: usize = 360;
const GROWTH: f64 = 1.25;
/// Probe shapes, which are set aside only if there are [`PROBE_SHARE`] times as many shapes and measurements.
const PROBES: usize = 8;
const PROBE_SHARE: usize = 25;

/// How shapes and configurations are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampling {
    /// By the model.
    Active,
    /// At random, as a baseline.
    Random,
}

/// The strategy for learning a device.
pub struct Learning {
    setup: Arc<Setup>,
    shapes: Vec<Shape>,
    weights: WeightedIndex<f64>,
    blend: Blend,
    sampling: Sampling,
    prior: Option<Arc<Model>>,
    model: Option<Arc<Model>>,
    fitting: Option<JoinHandle<Result<Model>>>,
    fitted_rows: usize,
    /// Each probe shape with the model's latest choice for it, and how many of them are up to date.
    probes: Vec<(Shape, Option<Config>)>,
    probed: usize,
    random: Random,
    seed: u64,
}

impl Learning {
    /// Learns about `shapes`, of which there is at least one, from `prior` or from nothing.
    pub fn new(
        bench: &dyn Bench,
        mut shapes: Vec<Shape>,
        blend: Blend,
        prior: Option<Model>,
        sampling: Sampling,
        history: &History,
        seed: u64,
    ) -> Result<Self> {
        // The same probes on every resumption, but not the same draws.
        shapes.shuffle(&mut crate::kernel::random(seed, 0));
        let comparable = |shape: &Shape| {
            fallback(*shape).is_some_and(|generic| bench.recorded(*shape).is_none_or(|all| all.contains(&generic)))
        };
        let count = if shapes.len() >= PROBES * PROBE_SHARE { PROBES } else { 0 };
        let probes: Vec<_> = shapes.iter().copied().filter(comparable).take(count).map(|shape| (shape, None)).collect();
        shapes.retain(|shape| !probes.contains(&(*shape, None)));
        // A step in a small dimension changes more than one in a large dimension, and is quicker to measure.
        let weight =
            |shape: &Shape| [shape.m, shape.n, shape.k].iter().map(|&side| 1.0 / f64::from(side + 3)).product::<f64>();
        let prior = prior.map(Arc::new);
        Ok(Self {
            setup: bench.setup(),
            weights: WeightedIndex::new(shapes.iter().map(weight))?,
            shapes,
            blend,
            sampling,
            model: prior.clone(),
            prior,
            fitting: None,
            fitted_rows: 0,
            probes,
            probed: 0,
            random: crate::kernel::random(seed, 1 + history.rows().len() as u64),
            seed,
        })
    }

    /// Draws shapes by the square root of their flops, and no longer by their size.
    pub fn weigh(&mut self, flops: &HashMap<Shape, f64>) -> Result<()> {
        self.weights = WeightedIndex::new(self.shapes.iter().map(|shape| flops.get(shape).map_or(0.0, |f| f.sqrt())))?;
        Ok(())
    }

    /// Starts a fit if one is due, and takes over one that is done. A replay waits for it, so that
    /// its result does not depend on the machine's speed.
    fn refit(&mut self, history: &History, wait: bool) -> Result<()> {
        let rows = history.rows().len();
        if self.fitting.is_none() && rows >= FIRST_FIT.max((self.fitted_rows as f64 * GROWTH) as usize) {
            let (setup, observations, prior, seed) =
                (self.setup.clone(), history.rows().to_vec(), self.prior.clone(), self.seed);
            self.fitted_rows = rows;
            self.fitting = Some(thread::spawn(move || {
                let (observations, prior) = (&observations[..], prior.as_deref());
                Training {
                    setup: &setup,
                    observations,
                    winners: &[],
                    prior,
                    files: Vec::new(),
                    effort: Effort::Quick,
                    seed,
                }
                .fit()
            }));
        }
        // A resumed run has data but no model yet, and would measure at random until it had one.
        let wait = wait || self.model.is_none() && rows > 4 * FIRST_FIT;
        // With too few successes so far there is no new model, and the run goes on with the old.
        if let Some(fitting) = self.fitting.take_if(|fitting| wait || fitting.is_finished())
            && let Ok(model) = fitting.join().map_err(|_| anyhow!("fitting the model failed"))?
        {
            (self.model, self.probed) = (Some(Arc::new(model)), 0);
        }
        Ok(())
    }

    /// Measures the model's present choice for the next probe shape, unless that is known.
    fn probe(&mut self, model: &Model, history: &History, bench: &dyn Bench) -> Option<Proposal> {
        let estimator = Estimator { model, device: &self.setup.device.limits };
        while let Some((shape, choice)) = self.probes.get_mut(self.probed) {
            self.probed += 1;
            let (shape, blank) = (*shape, History::default());
            let anything = Novelty::new(estimator.space(shape), &blank, bench);
            *choice = Pool::gather(estimator, shape, &self.blend, &blank, &anything, SEARCH_EVALUATIONS, self.seed)
                .favourite();
            let mut novelty = Novelty::new(estimator.space(shape), history, bench);
            let wanted = choice.iter().copied().chain(fallback(shape)).filter(|config| novelty.claim(config));
            let configs: Vec<_> = wanted.map(|config| (config, origin::PROBE)).collect();
            if !configs.is_empty() {
                return Some(Proposal { shape, configs, workloads: workloads_with(self.blend.main()), rounds: 1 });
            }
        }
        None
    }

    /// A shape by its weight, preferring those that were visited least.
    fn draw_shape(&mut self, history: &History) -> Shape {
        let draws = (0..3).map(|_| self.shapes[self.weights.sample(&mut self.random)]);
        draws.min_by_key(|shape| history.tried(*shape).len()).expect("there are three draws")
    }

    fn visit(&mut self, contenders: &[Shape], history: &History, bench: &dyn Bench) -> Option<Proposal> {
        let device = &self.setup.device.limits;
        let novelty_of = |shape| Novelty::new(Space { shape, device }, history, bench);
        let model = self.model.as_deref().filter(|_| self.sampling == Sampling::Active);
        let seed = self.random.random();
        let gather = |model, shape| {
            Pool::gather(
                Estimator { model, device },
                shape,
                &self.blend,
                history,
                &novelty_of(shape),
                SEARCH_EVALUATIONS,
                seed,
            )
        };
        let pools = model
            .into_iter()
            .flat_map(|model| contenders.iter().map(move |&shape| (shape, Some(gather(model, shape)))));
        let doubt = |pool: &Option<Pool>| pool.as_ref().map_or(0.0, Pool::doubt);
        let (shape, pool) = pools.max_by(|a, b| doubt(&a.1).total_cmp(&doubt(&b.1))).unwrap_or((contenders[0], None));

        let (space, mut novelty) = (Space { shape, device }, novelty_of(shape));
        let mut configs = Vec::new();
        if let Some(mut recorded) = novelty.recorded.clone() {
            // Taking all that a thin record has of a shape would leave nothing to choose.
            let count = recorded.len().div_ceil(3).min(VISIT);
            configs.extend(
                pool.iter().flat_map(|pool| pool.pick(count, OPTIMISM, &mut novelty)).map(|config| (config, "model")),
            );
            recorded.shuffle(&mut self.random);
            let missing = count - configs.len();
            configs.extend(
                recorded
                    .into_iter()
                    .filter(|config| novelty.claim(config))
                    .take(missing)
                    .map(|config| (config, "random")),
            );
        } else {
            let picks = pool.map(|pool| pool.pick(PICKED, OPTIMISM, &mut novelty)).unwrap_or_default();
            configs.extend(picks.iter().map(|config| (*config, "model")));
            for _ in 0..10 * VISIT {
                let (config, reason) = match picks.choose(&mut self.random) {
                    Some(pick) if configs.len() < picks.len() + NEAR => (space.mutate(pick, &mut self.random), "near"),
                    _ => (space.sample(&mut self.random), "random"),
                };
                if configs.len() < VISIT && novelty.claim(&config) {
                    configs.push((config, reason));
                }
            }
        }
        // A fourth workload costs little, and teaches the model about stacks of any kind.
        let extra = Some(self.blend.main()).filter(|main| !Workload::STANDARD.contains(main));
        let workloads = workloads_with(extra.unwrap_or_else(|| Workload::sample(&mut self.random)));
        (!configs.is_empty()).then_some(Proposal { shape, configs, workloads, rounds: 1 })
    }
}

impl Strategy for Learning {
    fn propose(&mut self, history: &History, bench: &dyn Bench, room: Room) -> Result<Option<Proposal>> {
        self.refit(history, !bench.is_live())?;
        let affordable = !room.exact || history.rows().len() + room.measurements >= 2 * PROBES * PROBE_SHARE;
        let mut proposal =
            self.model.clone().filter(|_| affordable).and_then(|model| self.probe(&model, history, bench));
        if proposal.is_none() {
            let contenders = [(); CONTENDERS].map(|()| self.draw_shape(history));
            proposal = self.visit(&contenders, history, bench);
        }
        // The drawn shapes may have nothing left while others do.
        let first = self.random.random_range(0..self.shapes.len());
        for index in (first..self.shapes.len()).chain(0..first) {
            if proposal.is_some() {
                break;
            }
            proposal = self.visit(&[self.shapes[index]], history, bench);
        }
        if let Some(proposal) = proposal.as_mut().filter(|_| room.exact) {
            proposal.configs.truncate(room.measurements);
        }
        Ok(proposal)
    }

    fn gain(&self, history: &History) -> Option<f64> {
        let gain = |&(shape, choice): &(Shape, Option<Config>)| {
            let generic = fallback(shape)?;
            let cost = |config| history.of(shape).find(|row| row.config == config)?.outcome.cost(&self.blend);
            // While the latest choice is under way, the one before it stands in.
            let chosen = cost(choice?)
                .or_else(|| history.of(shape).rfind(|row| row.config != generic)?.outcome.cost(&self.blend))?;
            Some(f64::from(cost(generic)? - chosen).exp())
        };
        geometric_mean(&self.probes.iter().filter_map(gain).collect::<Vec<_>>())
    }
}
