//! Polishing a short list of shapes: a few rounds of measuring each, then a final between the best.

use std::collections::HashMap;

use anyhow::Result;

use super::batch::{Pool, ranking};
use super::history::Novelty;
use super::{History, Proposal, Room, Strategy, workloads_with};
use crate::bench::Bench;
use crate::kernel::{Blend, Config, Limits, Observation, Outcome, Shape, Space, Status, fallback, is_legal};
use crate::model::{Estimator, Model};
use crate::origin;

/// Configurations in a round. The next round learns from them.
const ROUND: usize = 7;
/// The best few of a shape, which meet the present entry in the final.
const FINALISTS: usize = 3;
const FINAL_ROUNDS: u32 = 9;
/// Lower than in learning, since here only the best configuration counts.
const OPTIMISM: f32 = 1.5;
const SEARCH_EVALUATIONS: usize = 4000;
/// The scatter of a log time that was taken once, and the least that a final's is trusted to have.
const SINGLE_NOISE: f32 = 0.012;
const LEAST_NOISE: f32 = 0.003;
/// A gain has to exceed this many standard errors.
const SIGNIFICANCE: f32 = 2.0;
/// With flops, this part of the budget is shared evenly. The rest goes by their square root, since
/// further measurements of one shape gain less and less.
const EVEN_SHARE: f64 = 1.0 / 3.0;

/// Each shape with its claim on the budget, which is 1 on average.
pub(super) fn claims(shapes: &[Shape], flops: Option<&HashMap<Shape, f64>>) -> Vec<(Shape, f64)> {
    let root = |shape: &Shape| flops.map_or(1.0, |flops| flops.get(shape).map_or(0.0, |flops| flops.sqrt()));
    let mean = shapes.iter().map(root).sum::<f64>() / shapes.len() as f64;
    shapes.iter().map(|shape| (*shape, EVEN_SHARE + (1.0 - EVEN_SHARE) * root(shape) / mean)).collect()
}

/// The strategy for finding the best entries of a few shapes.
pub struct Polishing<'a> {
    model: &'a Model,
    device: Limits,
    /// Each shape with its claim on the budget, the largest first.
    shapes: Vec<(Shape, f64)>,
    present: HashMap<Shape, Config>,
    blend: Blend,
    /// Shapes that have nothing new left to measure.
    exhausted: Vec<Shape>,
    /// Whether the finals have begun.
    closing: bool,
    seed: u64,
}

/// The end of one shape's polish.
#[derive(Clone, Debug)]
pub struct Verdict<'a> {
    /// The measurement of the configuration to use.
    pub chosen: &'a Observation,
    /// Whether that is the present entry, or else the generic kernel, since nothing beat it by more than the noise.
    pub kept: bool,
    /// How many times as fast it is as the present entry, or else as the generic kernel.
    pub gain: Option<f64>,
}

impl<'a> Polishing<'a> {
    /// Polishes `shapes`, some of which have a `present` entry.
    pub fn new(
        model: &'a Model,
        device: Limits,
        shapes: Vec<Shape>,
        mut present: HashMap<Shape, Config>,
        blend: Blend,
        seed: u64,
    ) -> Self {
        present.retain(|shape, config| is_legal(*shape, config, &device));
        let shapes = claims(&shapes, None);
        Self { model, device, shapes, present, blend, exhausted: Vec::new(), closing: false, seed }
    }

    /// Gives shapes with more flops an earlier turn, and more of the budget.
    pub fn weigh(&mut self, flops: &HashMap<Shape, f64>) {
        self.shapes = claims(&Vec::from_iter(self.shapes.iter().map(|(shape, _)| *shape)), Some(flops));
        self.shapes.sort_by(|a, b| b.1.total_cmp(&a.1));
    }

    /// What DBCSR runs now, and what a new entry has to beat: the present entry, or else the generic kernel.
    fn incumbent(&self, shape: Shape) -> Option<Config> {
        self.present.get(&shape).copied().or(fallback(shape))
    }

    fn round(&self, shape: Shape, count: usize, history: &History, bench: &dyn Bench) -> Proposal {
        let estimator = Estimator { model: self.model, device: &self.device };
        let mut novelty = Novelty::new(estimator.space(shape), history, bench);
        let claim = |config: Option<Config>, reason, novelty: &mut Novelty| {
            Some((config.filter(|c| novelty.claim(c))?, reason))
        };
        let mut configs = Vec::from_iter(claim(self.present.get(&shape).copied(), "present", &mut novelty));
        if count > 2 {
            configs.extend(claim(fallback(shape), "fallback", &mut novelty));
        }
        let seed = self.seed.wrapping_add(history.tried(shape).len() as u64);
        let pool = Pool::gather(estimator, shape, &self.blend, history, &novelty, SEARCH_EVALUATIONS, seed);
        configs.extend(
            pool.pick(count - configs.len(), OPTIMISM, &mut novelty).into_iter().map(|config| (config, "model")),
        );
        Proposal { shape, configs, workloads: workloads_with(self.blend.main()), rounds: 1 }
    }

    /// The rows of a shape's final, if nothing was measured after it.
    fn last_final<'h>(&self, history: &'h History, shape: Shape) -> Vec<&'h Observation> {
        history.of(shape).rev().take_while(|row| row.has_origin(origin::FINAL)).collect()
    }

    fn is_incumbent(&self, shape: Shape, config: Config) -> bool {
        let space = Space { shape, device: &self.device };
        self.incumbent(shape).is_some_and(|incumbent| space.canonical(incumbent) == space.canonical(config))
    }

    fn final_for(&self, shape: Shape, history: &History) -> Option<Proposal> {
        let ranked = ranking(history, shape, &self.blend).into_iter().enumerate();
        let finalists = ranked.filter(|(rank, (config, _))| *rank < FINALISTS || self.is_incumbent(shape, *config));
        let configs: Vec<_> = finalists.map(|(_, (config, _))| (config, origin::FINAL)).collect();
        let due = configs.len() > 1 && history.jobs_under_way(shape) == 0 && self.last_final(history, shape).is_empty();
        due.then(|| Proposal { shape, configs, workloads: workloads_with(self.blend.main()), rounds: FINAL_ROUNDS })
    }

    /// What to use for a shape: decided by its final, or else by its single timings. `None` if
    /// nothing ran, or if it has a present entry that was not compared.
    pub fn verdict<'h>(&self, history: &'h History, shape: Shape) -> Option<Verdict<'h>> {
        let finalists = self.last_final(history, shape);
        let noise =
            |outcome: &Outcome| if finalists.is_empty() { SINGLE_NOISE } else { outcome.noise.max(LEAST_NOISE) };
        let failed =
            |config: Config| history.of(shape).any(|row| row.config == config && row.outcome.status != Status::Ok);
        let rows = if finalists.is_empty() { history.of(shape).collect() } else { finalists.clone() };
        let costed = rows
            .into_iter()
            .filter(|row| !failed(row.config))
            .filter_map(|row| Some((row, row.outcome.cost(&self.blend)?)));
        let costed: Vec<(&Observation, f32)> = costed.collect();
        let &(best, best_cost) = costed.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let gain = |cost: f32| f64::from(cost - best_cost).exp();

        if let Some(&(present, cost)) = costed.iter().find(|(row, _)| self.is_incumbent(shape, row.config)) {
            let kept = cost - best_cost <= SIGNIFICANCE * noise(&present.outcome).hypot(noise(&best.outcome));
            return Some(Verdict {
                chosen: if kept { present } else { best },
                kept,
                gain: Some(if kept { 1.0 } else { gain(cost) }),
            });
        }
        let compared =
            !self.present.contains_key(&shape) || history.of(shape).any(|row| self.is_incumbent(shape, row.config));
        let generic = history
            .of(shape)
            .find(|row| Some(row.config) == fallback(shape))
            .and_then(|row| row.outcome.cost(&self.blend));
        compared.then(|| Verdict { chosen: best, kept: false, gain: generic.map(gain) })
    }
}

impl Strategy for Polishing<'_> {
    fn propose(&mut self, history: &History, bench: &dyn Bench, room: Room) -> Result<Option<Proposal>> {
        let tried = |shape: Shape| history.tried(shape).len();
        // A replay would give the same times again, so it has no finals. A time may not reach every shape.
        let finalists = self.shapes.iter().filter(|(shape, _)| bench.is_live() && (room.exact || tried(*shape) > 0));
        let finals: usize = finalists.map(|(shape, _)| FINALISTS + usize::from(self.incumbent(*shape).is_some())).sum();
        // A budget that hardly covers the finals is better spent on a first look at every shape.
        let spent = self.shapes.iter().map(|(shape, _)| tried(*shape)).sum::<usize>();
        let finals = if room.exact && spent + room.measurements < 2 * finals { 0 } else { finals };
        let free = room.measurements.saturating_sub(finals);

        // Shapes take turns. Where there are few, several rounds of each run at once to fill the cores.
        while !self.closing && free > 0 {
            let open = Vec::from_iter(self.shapes.iter().copied().filter(|(shape, _)| !self.exhausted.contains(shape)));
            if open.is_empty() {
                break;
            }
            let budget = open.iter().map(|(shape, _)| tried(*shape)).fold(free, usize::saturating_add) as f64;
            let claims: f64 = open.iter().map(|(_, claim)| claim).sum();
            let owed = |&(shape, claim): &(Shape, f64)| {
                ((budget * claim / claims).ceil() as usize).saturating_sub(tried(shape))
            };
            // A shape's first rounds each wait for the one before, to learn from it.
            let ready = |shape: Shape| history.jobs_under_way(shape) == 0 || tried(shape) >= 4 * ROUND;
            let progress = |(shape, claim): &&(Shape, f64)| tried(*shape) as f64 / claim;
            let due = open.iter().filter(|turn| ready(turn.0) && owed(turn) > 0);
            let Some(turn @ &(shape, _)) = due.min_by(|a, b| progress(a).total_cmp(&progress(b))) else {
                return Ok(None);
            };
            let size = if tried(shape) < 8 * ROUND { ROUND } else { 2 * ROUND };
            // An estimate of the room is no reason to cut a round short, and leave the incumbent out.
            let size = if room.exact { size.min(owed(turn)).min(free) } else { size };
            let proposal = self.round(shape, size, history, bench);
            if !proposal.configs.is_empty() {
                return Ok(Some(proposal));
            }
            self.exhausted.push(shape);
        }
        // An estimate of the room is poor while the first results arrive, and is made again later.
        let settled = room.exact || self.shapes.iter().all(|(shape, _)| history.jobs_under_way(*shape) == 0);
        self.closing |= settled;
        let due = self
            .shapes
            .iter()
            .filter(|_| self.closing && finals > 0)
            .filter_map(|(shape, _)| self.final_for(*shape, history));
        Ok(due.into_iter().find(|proposal| !room.exact || proposal.configs.len() <= room.measurements))
    }

    fn winds_down(&self) -> bool {
        true
    }
}
