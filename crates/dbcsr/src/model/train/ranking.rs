//! Learning from tuned tables.
//!
//! A winner beat the rest of the autotuner's candidates, and says nothing about what lies outside
//! them. So each meets some of those candidates in a contest, which the network has to decide as
//! the autotuner did. Rivals are drawn anew in every round, the model's own favourites among them.

use std::collections::BTreeSet;

use kernelseer_core::stats::mean;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use crate::kernel::features::Kernel;
use crate::kernel::{Blend, Config, Scope, Shape, Space, Timing, Workload};
use crate::model::member::{Example, Member};
use crate::model::train::weights::relevance;
use crate::model::{Estimator, Model, Training, Winner};
use crate::search::Search;

/// Kernels in a contest, the winner included.
pub(in crate::model) const CONTEST: usize = 16;
/// Rivals that the model so far likes best, and those near the winner. The rest are random.
const FAVOURITES: usize = 3;
const NEIGHBOURS: usize = 8;
/// With a teacher, this many of the random ones come from all legal configurations and only look on.
const ONLOOKERS: usize = 2;
const SEARCH_EVALUATIONS: usize = 130;
/// How much a winner's speed and a teacher's estimate of a rival count, beside the contest.
const RECORDED: f32 = 0.5;
const TAUGHT: f32 = 0.1;

const ROUNDS: usize = 8;
/// A round has at most this many winners, and shows each kernel this often.
const ROUND_WINNERS: usize = 4000;
const PASSES: usize = 6;
/// A small table is shown more often, up to this many kernels a round.
const LEAST_ITEMS: usize = 20_000;
/// The first round's learning rate, which falls from there: with a teacher, and without.
const RATES: [f32; 2] = [1e-3, 4e-3];

/// A prior has to rank a table's entries above this share of their rivals. The H100's reaches 0.89
/// on DBCSR's A100 table, 0.82 on the P100's and V100's, and about 0.7 on Kepler's and AMD's.
const TRUST: f64 = 0.85;
/// Entries that this is judged on.
const JURY: usize = 300;

/// Whether the winners bear a prior out well enough to follow it where they say nothing.
pub(in crate::model) fn bear_out(model: &Model, winners: &[Winner]) -> bool {
    let standing = |winner: &Winner| {
        let estimator = Estimator { model, device: &winner.device.limits };
        winner.standing(|configs| estimator.us(winner.shape, configs, Workload::TUNING))
    };
    let standings = Vec::from_iter(winners.iter().step_by(winners.len() / JURY + 1).filter_map(standing));
    mean(&standings).is_none_or(|share| share >= TRUST)
}

impl Training<'_> {
    /// Teaches the winners to a copy of `start`, or to a new model. `with` makes a model of members.
    pub(in crate::model) fn compete(
        &self,
        start: Option<&Model>,
        measured: &[Example],
        set_level: bool,
        left_out: &[BTreeSet<Shape>; 2],
        with: impl Fn([Member; 2]) -> Model,
    ) -> Option<Model> {
        let weights = relevance(self.winners.iter().map(|winner| &winner.device.limits), &self.setup.device.limits);
        let mut winners = Vec::from_iter(self.winners.iter().zip(weights));
        // A prior that the winners contradict gives only the first weights, and the registers.
        let (mut student, teacher) = (start.cloned(), start.filter(|model| model.about.scope == Scope::Legal));
        for round in 0..ROUNDS {
            let seed = self.seed.wrapping_mul(ROUNDS as u64).wrapping_add(round as u64);
            let mut random = crate::kernel::random(seed, 1);
            let (chosen, _) = winners.partial_shuffle(&mut random, ROUND_WINNERS);
            let contests = Round { student: student.as_ref(), teacher, set_level, seed }.contests(chosen);
            let beside = Vec::from_iter(measured.choose_multiple(&mut random, ROUND_WINNERS * CONTEST));
            let rate = RATES[usize::from(teacher.is_none())] * (1.0 - round as f32 / ROUNDS as f32);
            student = Some(with(self.each_member(&contests, left_out, |index, own, member_seed| {
                let kept = beside.iter().copied().filter(|example| !left_out[index].contains(&example.kernel.shape));
                let all = Vec::from_iter(own.iter().copied().chain(kept));
                let so_far = student.as_ref().map(|model| &model.learnt.members[index]);
                Member::compete(&all, so_far, (PASSES * all.len()).max(LEAST_ITEMS), rate, member_seed ^ (seed << 1))
            })));
        }
        student
    }
}

/// How one round's contests are put together.
#[derive(Clone, Copy)]
struct Round<'a> {
    /// The model so far, which names its favourites.
    student: Option<&'a Model>,
    /// The model before it saw any winner. Its estimates hold the rivals' times in place.
    teacher: Option<&'a Model>,
    /// Whether the winners' recorded speeds count, or only their order.
    set_level: bool,
    seed: u64,
}

impl Round<'_> {
    /// [`CONTEST`] examples for each winner, which counts by the given weight.
    fn contests<'a>(self, winners: &[(&'a Winner, f32)]) -> Vec<Example<'a>> {
        winners.par_iter().flat_map_iter(|&(winner, weight)| self.contest(winner, weight)).collect()
    }

    fn entrants(self, winner: &Winner) -> Vec<Config> {
        let (shape, device) = (&winner.shape, &winner.device.limits);
        let (space, mut configs) = (Space { shape: *shape, device }, vec![winner.config]);
        if let Some(model) = self.student {
            let blend = Blend::only(Workload::TUNING);
            let mut search = Search::new(Estimator { model, device }, *shape, &blend, self.seed);
            search.scope = Scope::Autotuner;
            search.consider(Scope::Autotuner.repair(&space, winner.config));
            search.explore(SEARCH_EVALUATIONS);
            configs.extend(search.leaders(FAVOURITES).iter().map(|leader| leader.config));
        }
        let mut random = crate::kernel::random(!self.seed, shape.id());
        configs.extend((0..NEIGHBOURS).map(|_| Scope::Autotuner.mutate(&space, &winner.config, &mut random)));
        if self.teacher.is_some() {
            configs.extend((0..ONLOOKERS).map(|_| space.sample(&mut random)));
        }
        configs.resize_with(CONTEST, || Scope::Autotuner.sample(&space, &mut random));
        configs
    }

    fn contest(self, winner: &Winner, weight: f32) -> Vec<Example<'_>> {
        let (shape, device, configs) = (&winner.shape, &winner.device.limits, self.entrants(winner));
        let space = Space { shape: *shape, device };
        let taught: Vec<(Workload, Vec<f64>)> = match self.teacher {
            Some(model) => {
                let times = |workload| (workload, Estimator { model, device }.us(*shape, &configs, workload));
                Workload::STANDARD.map(times).into()
            }
            None => vec![(Workload::TUNING, vec![winner.us(); CONTEST])],
        };
        let level = if self.set_level { winner.us() / taught[0].1[0] } else { 1.0 };
        let held = if self.teacher.is_some() { TAUGHT } else { 0.0 };
        let example = |(place, &config): (usize, &Config)| {
            let weight_of_times = weight * if place == 0 { RECORDED } else { held };
            let timing = |(workload, times): &(Workload, Vec<f64>)| {
                (Timing { workload: *workload, us: (level * times[place]) as f32 }, weight_of_times)
            };
            let competes = place == 0 || (space.autotuner_tries(&config) && config != space.canonical(winner.config));
            Example {
                kernel: Kernel { shape: *shape, config, device },
                resources: None,
                timings: taught.iter().map(timing).collect(),
                stake: if competes { weight } else { 0.0 },
            }
        };
        configs.iter().enumerate().map(example).collect()
    }
}
