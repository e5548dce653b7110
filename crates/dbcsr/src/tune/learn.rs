//! Active learning: many shapes measured thinly, with the model refitted on the side.
//!
//! Shapes are chosen by the disagreement of the model's members (query by committee), and configurations by
//! [`Pool::pick`].

use std::collections::HashMap;

use anyhow::Result;
use kernelseer_core::stats::geometric_mean;
use kernelseer_core::{Room, Strategy};
use rand::Rng;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand::seq::{IndexedRandom, SliceRandom};

use super::history::History;
use super::novelty::Novelty;
use super::pool::Pool;
use super::refit::Refitter;
use crate::bench::{Job, Pick, Testbed};
use crate::kernel::{Blend, Config, Observation, Random, Reason, Shape, Space, Workload, generic_kernel, random};
use crate::model::{Estimator, Model};

/// The model's picks in a visit to a shape. Most of a visit goes to them, since the fast end is what has to be known.
const PICKED: usize = 8;
/// Small changes of the picks, which show what single parameters do.
const NEAR: usize = 3;
/// With one at random, which keeps the model honest about the rest. They are compiled as one program.
const VISIT: usize = PICKED + NEAR + 1;
/// A small shape has few configurations, so the draws that fill a visit have to end.
const MAX_DRAWS: usize = 10 * VISIT;
/// Of this many drawn shapes, the one that the model is least sure of is visited. Each costs a search.
const CONTENDERS: usize = 2;
/// Of this many draws, the shape that was visited least is taken, which spreads the visits.
const DRAWS_PER_CONTENDER: usize = 3;
/// High, since picks that differ teach more than variations of the best.
const OPTIMISM: f32 = 3.5;
/// Shapes that are set aside to show the progress: enough for a mean that does not jump.
const PROBES: usize = 8;
/// They are set aside only if there are this many times as many shapes and measurements, so that they cost 4% at most.
const PROBE_RARITY: usize = 25;

/// How shapes and configurations are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampling {
    /// By the model.
    Active,
    /// At random, as a baseline.
    Random,
}

/// A shape that is not learnt from.
struct Probe {
    shape: Shape,
    /// The latest model's.
    choice: Option<Config>,
}

impl Probe {
    /// Of the model's choice over the generic kernel.
    fn gain(&self, history: &History, blend: &Blend) -> Option<f64> {
        let generic = generic_kernel(self.shape)?;
        let cost = |config| history.of(self.shape).find(|row| row.config == config)?.outcome.cost(blend);
        // While the latest choice is under way, the one before it stands in.
        let previous = || history.of(self.shape).rfind(|row| row.config != generic)?.outcome.cost(blend);
        let chosen = cost(self.choice?).or_else(previous)?;
        Some(f64::from(cost(generic)? - chosen).exp())
    }
}

/// Takes the probes out of `shapes`.
fn set_probes_aside(shapes: &mut Vec<Shape>, testbed: &Testbed) -> Vec<Probe> {
    if shapes.len() < PROBES * PROBE_RARITY {
        return Vec::new();
    }
    let has_generic_kernel = |shape: &Shape| {
        generic_kernel(*shape).is_some_and(|generic| testbed.recorded(*shape).is_none_or(|all| all.contains(&generic)))
    };
    let probes: Vec<Shape> = shapes.iter().copied().filter(has_generic_kernel).take(PROBES).collect();
    shapes.retain(|shape| !probes.contains(shape));
    probes.into_iter().map(|shape| Probe { shape, choice: None }).collect()
}

/// A step in a small dimension changes more than one in a large dimension, and is quicker to measure.
fn weight_by_size(shape: &Shape) -> f64 {
    [shape.m, shape.n, shape.k].iter().map(|&side| 1.0 / f64::from(side + 3)).product()
}

/// The picks of a live visit: the pool's, neighbours of these, and random ones.
fn pick_live(pool: Option<Pool>, novelty: &mut Novelty, random: &mut Random) -> Vec<Pick> {
    let picked = pool.map(|pool| pool.pick(PICKED, OPTIMISM, novelty)).unwrap_or_default();
    let mut picks = Pick::each(picked.iter().copied(), Reason::Model);
    for _ in 0..MAX_DRAWS {
        let pick = match picked.choose(random) {
            Some(parent) if picks.len() < picked.len() + NEAR => {
                Pick { config: novelty.space.mutate(parent, random), reason: Reason::Near }
            }
            _ => Pick { config: novelty.scope.sample(&novelty.space, random), reason: Reason::Random },
        };
        if picks.len() < VISIT && novelty.claim(&pick.config) {
            picks.push(pick);
        }
    }
    picks
}

/// The picks of a replayed visit: the pool's, and else random ones of the `recorded`.
fn pick_recorded(
    pool: Option<Pool>,
    mut recorded: Vec<Config>,
    novelty: &mut Novelty,
    random: &mut Random,
) -> Vec<Pick> {
    // Taking all that a thin recording has of a shape would leave nothing to choose.
    let count = recorded.len().div_ceil(3).min(VISIT);
    let picked = pool.map(|pool| pool.pick(count, OPTIMISM, novelty)).unwrap_or_default();
    recorded.shuffle(random);
    let others = recorded.into_iter().filter(|config| novelty.claim(config)).take(count - picked.len());
    [Pick::each(picked, Reason::Model), Pick::each(others, Reason::Random)].concat()
}

/// The strategy for learning a device.
pub struct Learning<'a> {
    testbed: Testbed<'a>,
    history: History,
    shapes: Vec<Shape>,
    weights: WeightedIndex<f64>,
    blend: Blend,
    sampling: Sampling,
    refitter: Refitter,
    probes: Vec<Probe>,
    /// How many of the probes have the present model's choice.
    probed: usize,
    random: Random,
    seed: u64,
}

impl<'a> Learning<'a> {
    /// Learns about `shapes`, of which there is at least one, from `prior` or from nothing.
    pub fn new(
        testbed: Testbed<'a>,
        history: History,
        mut shapes: Vec<Shape>,
        blend: Blend,
        prior: Option<Model>,
        sampling: Sampling,
        seed: u64,
    ) -> Result<Self> {
        // The same probes on every resumption, but not the same draws.
        shapes.shuffle(&mut random(seed, 0));
        let probes = set_probes_aside(&mut shapes, &testbed);
        Ok(Self {
            weights: WeightedIndex::new(shapes.iter().map(weight_by_size))?,
            refitter: Refitter::new(testbed.setup.clone(), prior, seed),
            random: random(seed, 1 + history.rows().len() as u64),
            testbed,
            history,
            shapes,
            blend,
            sampling,
            probes,
            probed: 0,
            seed,
        })
    }

    /// Draws shapes by the square root of their flops, and no longer by their size.
    pub fn weigh(&mut self, flops: &HashMap<Shape, f64>) -> Result<()> {
        let weight = |shape| flops.get(shape).map_or(0.0, |flops| flops.sqrt());
        self.weights = WeightedIndex::new(self.shapes.iter().map(weight))?;
        Ok(())
    }

    /// The gain so far over the generic kernel, on shapes that are not learnt from.
    pub fn probe_gain(&self) -> Option<f64> {
        let gains: Vec<f64> = self.probes.iter().filter_map(|probe| probe.gain(&self.history, &self.blend)).collect();
        geometric_mean(&gains)
    }

    /// With what it has measured.
    pub(super) fn into_history(self) -> History {
        self.history
    }

    /// Measures the model's present choice for the next probe shape, unless that is known.
    fn probe(&mut self) -> Option<Job> {
        let estimator = Estimator { model: self.refitter.model()?, device: &self.testbed.setup.device.limits };
        while let Some(probe) = self.probes.get_mut(self.probed) {
            self.probed += 1;
            let space = estimator.space(probe.shape);
            let blank = History::default();
            let anything = Novelty::new(space, &blank, &self.testbed);
            probe.choice = Pool::new(estimator, &self.blend, &blank, &anything, self.seed).favourite();

            let mut novelty = Novelty::new(space, &self.history, &self.testbed);
            let wanted = probe.choice.into_iter().chain(generic_kernel(probe.shape));
            let picks = Pick::each(wanted.filter(|config| novelty.claim(config)), Reason::Probe);
            if !picks.is_empty() {
                return Some(Job::new(probe.shape, picks, &self.blend));
            }
        }
        None
    }

    fn draw_shape(&mut self) -> Shape {
        let draws = (0..DRAWS_PER_CONTENDER).map(|_| self.shapes[self.weights.sample(&mut self.random)]);
        draws.min_by_key(|shape| self.history.count_tried(*shape)).expect("there are draws")
    }

    /// A visit to the contender that the model is least sure of. `None` if that has nothing new left.
    fn visit(&mut self, contenders: &[Shape]) -> Option<Job> {
        let device = &self.testbed.setup.device.limits;
        let novelty_of = |shape| Novelty::new(Space { shape, device }, &self.history, &self.testbed);
        let seed = self.random.random();
        let (shape, pool) = match self.refitter.model().filter(|_| self.sampling == Sampling::Active) {
            None => (contenders[0], None),
            Some(model) => {
                let estimator = Estimator { model, device };
                let pool_of = |shape| Pool::new(estimator, &self.blend, &self.history, &novelty_of(shape), seed);
                let pools = contenders.iter().map(|&shape| (shape, pool_of(shape)));
                let (shape, pool) = pools.max_by(|(_, a), (_, b)| a.disagreement().total_cmp(&b.disagreement()))?;
                (shape, Some(pool))
            }
        };
        let mut novelty = novelty_of(shape);
        let picks = match novelty.recorded.clone() {
            Some(recorded) => pick_recorded(pool, recorded, &mut novelty, &mut self.random),
            None => pick_live(pool, &mut novelty, &mut self.random),
        };
        let mut job = Job::new(shape, picks, &self.blend);
        // One more workload costs little, and teaches the model about stacks of any kind.
        if Workload::STANDARD.contains(&self.blend.main()) {
            let sample = Workload::sample(&mut self.random);
            job.workloads.push(if self.blend.is_lone_random() { sample.as_lone_random() } else { sample });
        }
        (!job.picks.is_empty()).then_some(job)
    }

    fn next_job(&mut self, room: Room) -> Option<Job> {
        let budget = self.history.rows().len().saturating_add(room.measurements);
        // A probe takes two measurements: the choice and the generic kernel.
        let affords_probes = !room.is_exact || budget >= 2 * PROBES * PROBE_RARITY;
        let mut job = if affords_probes { self.probe() } else { None };
        if job.is_none() {
            let contenders = [(); CONTENDERS].map(|()| self.draw_shape());
            job = self.visit(&contenders);
        }
        // The drawn shapes may have nothing left while others do.
        let first = self.random.random_range(0..self.shapes.len());
        let mut all_in_turn = (first..self.shapes.len()).chain(0..first);
        let mut job = job.or_else(|| all_in_turn.find_map(|index| self.visit(&[self.shapes[index]])))?;
        if room.is_exact {
            job.picks.truncate(room.measurements);
        }
        Some(job)
    }
}

impl Strategy for Learning<'_> {
    type Job = Job;
    type Record = Observation;

    fn propose(&mut self, room: Room) -> Result<Vec<Job>> {
        // A replay waits for a fit, so that its result does not depend on the machine's speed.
        let has_new_model = self.refitter.update(self.history.rows(), !self.testbed.is_live())?;
        if has_new_model {
            self.probed = 0;
        }
        let job = self.next_job(room);
        Ok(self.history.start(job))
    }

    fn observe(&mut self, job: &Job, rows: &[Observation]) {
        self.history.finish(job, rows);
    }

    fn status(&self) -> Option<String> {
        self.probe_gain().map(|gain| format!("{gain:.2}x the generic kernel on probe shapes"))
    }

    fn describe(&self, row: &Observation) -> String {
        row.kernel()
    }
}
