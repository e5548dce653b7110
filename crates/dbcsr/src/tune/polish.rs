//! Polishing a short list of shapes: a few rounds of [`Pool::pick`] for each, then a final between the best.

use std::collections::HashMap;

use anyhow::Result;
use kernelseer_core::{Room, Strategy};

use super::claims::{Claim, claims, sort_heaviest_first};
use super::history::History;
use super::novelty::Novelty;
use super::pool::Pool;
use super::verdict::Incumbents;
use crate::bench::{Job, Pick, Testbed};
use crate::kernel::{Blend, Observation, Reason, Shape, generic_kernel};
use crate::model::{Estimator, Model};

/// Configurations in a round: few, since the next round learns from them.
const ROUND: usize = 7;
/// Until a shape has had this many, each of its rounds waits for the one before, to learn from it.
const SEQUENTIAL_UNTIL: usize = 4 * ROUND;
/// From here on a round teaches little, so it is twice as large, which is cheaper to compile.
const DOUBLE_FROM: usize = 8 * ROUND;
/// The best few of a shape meet the incumbent in the final, since one timing each may have been lucky.
const FINALISTS: usize = 3;
/// Each takes this many turns, which divides the noise of a single timing by three.
const FINAL_ROUNDS: usize = 9;
/// Lower than in learning, since here only the best configuration counts.
const OPTIMISM: f32 = 1.5;

/// A shape whose turn it is.
struct Turn {
    shape: Shape,
    /// What is left of its part of the budget.
    owed: usize,
}

/// The strategy for finding the best entries of a few shapes.
pub struct Polishing<'a> {
    testbed: Testbed<'a>,
    history: History,
    model: &'a Model,
    incumbents: Incumbents,
    /// The largest first.
    claims: Vec<Claim>,
    blend: Blend,
    /// Shapes that have nothing new left to measure.
    exhausted: Vec<Shape>,
    finals_have_begun: bool,
    seed: u64,
}

impl<'a> Polishing<'a> {
    /// Polishes `shapes`, all alike.
    pub fn new(
        testbed: Testbed<'a>,
        history: History,
        shapes: &[Shape],
        blend: Blend,
        model: &'a Model,
        incumbents: Incumbents,
        seed: u64,
    ) -> Self {
        let claims = claims(shapes, None);
        Self {
            testbed,
            history,
            model,
            incumbents,
            claims,
            blend,
            exhausted: Vec::new(),
            finals_have_begun: false,
            seed,
        }
    }

    /// Gives shapes with more flops an earlier turn, and more of the budget.
    pub fn weigh(&mut self, flops: &HashMap<Shape, f64>) {
        let shapes: Vec<Shape> = self.shapes().collect();
        self.claims = claims(&shapes, Some(flops));
        sort_heaviest_first(&mut self.claims);
    }

    /// With what it has measured.
    pub(super) fn into_history(self) -> History {
        self.history
    }

    fn shapes(&self) -> impl Iterator<Item = Shape> {
        self.claims.iter().map(|claim| claim.shape)
    }

    fn tried(&self, shape: Shape) -> usize {
        self.history.count_tried(shape)
    }

    /// The measurements to keep back for the finals.
    fn reserve(&self, room: Room) -> usize {
        // A replay would give the same times again.
        if !self.testbed.is_live() {
            return 0;
        }
        // A budget in time may not reach every shape.
        let reached = self.shapes().filter(|shape| room.is_exact || self.tried(*shape) > 0);
        let finals: usize = reached.map(|shape| FINALISTS + usize::from(self.incumbents.of(shape).is_some())).sum();
        // A budget that hardly covers the finals is better spent on a first look at every shape.
        let spent: usize = self.shapes().map(|shape| self.tried(shape)).sum();
        if room.is_exact && spent.saturating_add(room.measurements) < 2 * finals { 0 } else { finals }
    }

    /// Of the `open` shapes that need not wait, the one that is furthest behind its claim.
    fn next_turn(&self, open: &[Claim], free: usize) -> Option<Turn> {
        let budget = open.iter().map(|claim| self.tried(claim.shape)).fold(free, usize::saturating_add) as f64;
        let total_weight: f64 = open.iter().map(|claim| claim.weight).sum();
        let owed = |claim: &Claim| {
            let part = (budget * claim.weight / total_weight).ceil() as usize;
            part.saturating_sub(self.tried(claim.shape))
        };
        let is_ready = |shape| !self.history.is_waiting_for(shape) || self.tried(shape) >= SEQUENTIAL_UNTIL;
        let progress = |claim: &Claim| self.tried(claim.shape) as f64 / claim.weight;
        let due = open.iter().filter(|claim| is_ready(claim.shape) && owed(claim) > 0);
        let claim = due.min_by(|a, b| progress(a).total_cmp(&progress(b)))?;
        Some(Turn { shape: claim.shape, owed: owed(claim) })
    }

    /// Up to `count` new configurations of a shape, its incumbents first.
    fn round(&self, shape: Shape, count: usize) -> Job {
        let estimator = Estimator { model: self.model, device: &self.incumbents.device };
        let mut novelty = Novelty::new(estimator.space(shape), &self.history, &self.testbed);
        let present = self.incumbents.present(shape).filter(|config| novelty.claim(config));
        let mut picks = Pick::each(present, Reason::Present);
        // The model's own choice comes before the generic kernel.
        if count > 2 {
            let generic = generic_kernel(shape).filter(|config| novelty.claim(config));
            picks.extend(Pick::each(generic, Reason::Generic));
        }
        let seed = self.seed.wrapping_add(self.tried(shape) as u64);
        let pool = Pool::new(estimator, &self.blend, &self.history, &novelty, seed);
        let picked = pool.pick(count - picks.len(), OPTIMISM, &mut novelty);
        picks.extend(Pick::each(picked, Reason::Model));
        Job::new(shape, picks, &self.blend)
    }

    /// A shape's final, if it is due.
    fn final_of(&self, shape: Shape) -> Option<Job> {
        if self.history.is_waiting_for(shape) || !self.history.last_final(shape).is_empty() {
            return None;
        }
        let mut finalists = Vec::new();
        for (rank, measured) in self.history.ranking(shape, &self.blend).into_iter().enumerate() {
            if rank < FINALISTS || self.incumbents.contains(shape, measured.config) {
                finalists.push(measured.config);
            }
        }
        let picks = Pick::each(finalists, Reason::Final);
        (picks.len() > 1).then(|| Job { rounds: FINAL_ROUNDS, ..Job::new(shape, picks, &self.blend) })
    }

    fn next_job(&mut self, room: Room) -> Option<Job> {
        let reserve = self.reserve(room);
        let free = room.measurements.saturating_sub(reserve);
        // Shapes take turns. Where there are few, several rounds of each run at once to fill the cores.
        while !self.finals_have_begun && free > 0 {
            let mut open = self.claims.clone();
            open.retain(|claim| !self.exhausted.contains(&claim.shape));
            if open.is_empty() {
                break;
            }
            let Turn { shape, owed } = self.next_turn(&open, free)?;
            let mut size = if self.tried(shape) < DOUBLE_FROM { ROUND } else { 2 * ROUND };
            // An estimate of the room is no reason to cut a round short, and leave the incumbent out.
            if room.is_exact {
                size = size.min(owed).min(free);
            }
            let job = self.round(shape, size);
            if !job.picks.is_empty() {
                return Some(job);
            }
            self.exhausted.push(shape);
        }
        // An estimate of the room is poor while the first results arrive, and is made again later.
        let is_settled = room.is_exact || !self.shapes().any(|shape| self.history.is_waiting_for(shape));
        self.finals_have_begun |= is_settled;
        if !self.finals_have_begun || reserve == 0 {
            return None;
        }
        self.shapes().filter_map(|shape| self.final_of(shape)).find(|job| room.admits(job))
    }
}

impl Strategy for Polishing<'_> {
    type Job = Job;
    type Record = Observation;

    fn propose(&mut self, room: Room) -> Result<Vec<Job>> {
        let job = self.next_job(room);
        Ok(self.history.start(job))
    }

    fn observe(&mut self, job: &Job, rows: &[Observation]) {
        self.history.finish(job, rows);
    }

    /// Without its final, a shape's best may owe its place to luck.
    fn needs_overtime(&self) -> bool {
        true
    }

    fn describe(&self, row: &Observation) -> String {
        row.kernel()
    }
}
