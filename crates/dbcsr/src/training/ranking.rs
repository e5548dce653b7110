//! Learning from tuned tables: listwise learning to rank, in rounds of hard negative mining.
//!
//! A winner beat the rest of the autotuner's candidates, and says nothing about what lies outside them. So each is
//! ranked against some of those candidates, which are drawn anew in every round. Measurements are replayed beside the
//! ranking groups, so that they are not forgotten.

use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use super::example::Example;
use super::folds::{Fold, fit_members};
use super::ranking_group::{GROUP_SIZE, GroupSampler, Level};
use super::settings::Training;
use super::template::Template;
use super::weights::WeightedWinner;
use super::{networks, weights};
use crate::kernel::{Scope, random};
use crate::model::fitted::Model;

/// More rounds correct more of the student's mistakes, and each costs a search for every winner.
const ROUNDS: usize = 8;
/// A round has at most this many winners, which bounds its time whatever the table.
const MOST_WINNERS: usize = 4000;
/// A round shows each kernel this often. More would fit these very rivals, where fresh ones teach more.
const EPOCHS: usize = 6;
/// A small table is shown more often, up to this many kernels a round, so that the optimiser gets some forty steps.
const LEAST_SAMPLES: usize = 20_000;
/// The first round's learning rate, which falls linearly from there.
const LEARNING_RATE: f32 = 4e-3;
/// With a teacher it is lower, since the student starts out nearly right.
const LEARNING_RATE_WITH_TEACHER: f32 = 1e-3;
/// Tells this use of a round's seed from the others.
const RANDOM_STREAM: u64 = 1;

/// What all rounds have in common.
pub(super) struct RankingRounds<'a> {
    pub training: &'a Training<'a>,
    pub measured: &'a [Example<'a>],
    pub folds: &'a [Fold; 2],
    pub template: &'a Template,
    pub level: Level,
}

impl RankingRounds<'_> {
    /// Teaches the winners to a copy of `start`, or to a new model.
    pub fn run(&self, start: Option<&Model>) -> Option<Model> {
        let mut winners = weights::of_winners(self.training.winners, &self.training.setup.device.limits);
        // A prior that the winners contradict gives only the first weights, and the registers.
        let teacher = start.filter(|model| model.about.scope != Scope::Autotuner);
        let first_rate = if teacher.is_some() { LEARNING_RATE_WITH_TEACHER } else { LEARNING_RATE };
        let mut student = start.cloned();
        for round in 0..ROUNDS {
            let seed = self.training.seed.wrapping_mul(ROUNDS as u64).wrapping_add(round as u64);
            let sampler = GroupSampler { student: student.as_ref(), teacher, level: self.level, seed };
            let learning_rate = first_rate * (1.0 - round as f32 / ROUNDS as f32);
            student = Some(self.round(sampler, &mut winners, learning_rate));
        }
        student
    }

    fn round(&self, sampler: GroupSampler, winners: &mut [WeightedWinner], learning_rate: f32) -> Model {
        let mut random = random(sampler.seed, RANDOM_STREAM);
        let (chosen, _) = winners.partial_shuffle(&mut random, MOST_WINNERS);
        let groups: Vec<Example> = chosen.par_iter().flat_map_iter(|&winner| sampler.group(winner)).collect();
        let replayed: Vec<&Example> = self.measured.choose_multiple(&mut random, MOST_WINNERS * GROUP_SIZE).collect();
        let members = fit_members(self.folds, |fold| {
            let mut examples = fold.training_set(&groups);
            examples.extend(replayed.iter().filter(|example| !fold.holds_out(example)));
            let start = sampler.student.map(|model| &model.learnt.members[fold.member]);
            let samples = (EPOCHS * examples.len()).max(LEAST_SAMPLES);
            networks::rank(&examples, start, samples, learning_rate, fold.seed ^ (sampler.seed << 1))
        });
        self.template.with_members(members)
    }
}
