//! Polishing a short list of shapes: a few rounds of measuring each, then a final between the best.

use std::collections::HashMap;

use anyhow::Result;
use kernelseer_smm::{Bench, Blend, Config, Limits, Observation, Outcome, Shape, Space, Status, fallback, is_legal};

use super::batch::{Pool, ranking};
use super::history::Novelty;
use super::{History, Proposal, Room, Strategy, workloads_with};
use crate::{Estimator, Model, origin};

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

/// The strategy for finding the best entries of a few shapes.
pub struct Polishing<'a> {
    model: &'a Model,
    device: Limits,
    shapes: Vec<Shape>,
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
    /// Whether that is the present entry, since nothing beat it by more than the noise.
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
        Self { model, device, shapes, present, blend, exhausted: Vec::new(), closing: false, seed }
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

    fn is_present(&self, shape: Shape, config: Config) -> bool {
        let space = Space { shape, device: &self.device };
        self.present.get(&shape).is_some_and(|present| space.canonical(*present) == space.canonical(config))
    }

    fn final_for(&self, shape: Shape, history: &History) -> Option<Proposal> {
        let ranked = ranking(history, shape, &self.blend).into_iter().enumerate();
        let finalists = ranked.filter(|(rank, (config, _))| *rank < FINALISTS || self.is_present(shape, *config));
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

        if let Some(&(present, cost)) = costed.iter().find(|(row, _)| self.is_present(shape, row.config)) {
            let kept = cost - best_cost <= SIGNIFICANCE * noise(&present.outcome).hypot(noise(&best.outcome));
            return Some(Verdict {
                chosen: if kept { present } else { best },
                kept,
                gain: Some(if kept { 1.0 } else { gain(cost) }),
            });
        }
        let compared =
            !self.present.contains_key(&shape) || history.of(shape).any(|row| self.is_present(shape, row.config));
        let generic = history
            .of(shape)
            .find(|row| Some(row.config) == fallback(shape))
            .and_then(|row| row.outcome.cost(&self.blend));
        compared.then(|| Verdict { chosen: best, kept: false, gain: generic.map(gain) })
    }
}

impl Strategy for Polishing<'_> {
    fn propose(&mut self, history: &History, bench: &dyn Bench, room: Room) -> Result<Option<Proposal>> {
        // A replay would give the same times again, so it has no finals.
        let final_size = |shape: &Shape| FINALISTS + usize::from(self.present.contains_key(shape));
        let finals: usize = if bench.is_live() { self.shapes.iter().map(final_size).sum() } else { 0 };
        // A budget that hardly covers the finals is better spent on a first look at every shape.
        let spent = self.shapes.iter().map(|shape| history.tried(*shape).len()).sum::<usize>();
        let finals = if room.exact && spent + room.measurements < 2 * finals { 0 } else { finals };
        let free = room.measurements.saturating_sub(finals);

        // Shapes take turns. Where there are few, several rounds of each run at once to fill the cores.
        while !self.closing && free > 0 {
            let open: Vec<Shape> =
                self.shapes.iter().copied().filter(|shape| !self.exhausted.contains(shape)).collect();
            let Some(&shape) = open.iter().min_by_key(|shape| history.tried(**shape).len()) else { break };
            let tried = history.tried(shape).len();
            if history.jobs_under_way(shape) > 0 && tried < 4 * ROUND {
                return Ok(None);
            }
            let share = open
                .iter()
                .map(|shape| history.tried(*shape).len())
                .fold(free, usize::saturating_add)
                .div_ceil(open.len());
            let size = if tried < 8 * ROUND { ROUND } else { 2 * ROUND };
            let proposal = self.round(shape, share.saturating_sub(tried).clamp(1, size).min(free), history, bench);
            if !proposal.configs.is_empty() {
                return Ok(Some(proposal));
            }
            self.exhausted.push(shape);
        }
        // An estimate of the room is poor while the first results arrive, and is made again later.
        let settled = room.exact || self.shapes.iter().all(|shape| history.jobs_under_way(*shape) == 0);
        self.closing |= settled;
        let due = self
            .shapes
            .iter()
            .filter(|_| self.closing && finals > 0)
            .filter_map(|shape| self.final_for(*shape, history));
        Ok(due.into_iter().find(|proposal| !room.exact || proposal.configs.len() <= room.measurements))
    }

    fn winds_down(&self) -> bool {
        true
    }
}
