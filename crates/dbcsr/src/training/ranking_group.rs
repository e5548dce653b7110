//! A ranking group: a table's entry, and rivals that it is known to have beaten.
//!
//! The rivals are hard negatives that the student likes best, neighbours of the entry, and random ones. A teacher's
//! estimates of them serve as soft targets (distillation), so that the student keeps what a table cannot teach.

use super::example::{Example, WeightedTiming};
use super::weights::WeightedWinner;
use super::winner::Winner;
use crate::kernel::features::Kernel;
use crate::kernel::{Blend, Config, Scope, Timing, Workload, random};
use crate::model::estimator::Estimator;
use crate::model::fitted::Model;
use crate::search::Search;

/// Kernels in a group, the winner included. More give a sharper ranking, and cost time in proportion.
pub(super) const GROUP_SIZE: usize = 16;
/// Rivals that the student likes best. They correct the very mistakes that a search would find.
const HARD_NEGATIVES: usize = 3;
/// Rivals a step or two from the winner. They are half of the group, since the order near the top matters most.
const NEIGHBOURS: usize = 8;
/// With a teacher, this many come from all legal configurations, so that the student rehearses those too. They are
/// ranked only if the autotuner tries them.
const REHEARSED: usize = 2;
/// Of the search for hard negatives. It is short, since it runs for each winner in each round.
const SEARCH_EVALUATIONS: usize = 130;
/// The weight of a winner's time, beside 1 for its ranking, which is what choices depend on.
const WINNER_TIME_WEIGHT: f32 = 0.5;
/// The weight of a teacher's estimate of a rival: low, so that the table prevails where they disagree.
const DISTILLATION_WEIGHT: f32 = 0.1;

/// What sets the level of a group's times, where there is a teacher.
#[derive(Clone, Copy)]
pub(super) enum Level {
    /// The winner's recorded speed.
    Table,
    /// The teacher, which has learnt from measurements. Only the winner's rank counts.
    Teacher,
}

/// Puts one round's groups together.
#[derive(Clone, Copy)]
pub(super) struct GroupSampler<'a> {
    /// The model so far.
    pub student: Option<&'a Model>,
    /// The model before it saw any winner.
    pub teacher: Option<&'a Model>,
    pub level: Level,
    pub seed: u64,
}

impl GroupSampler<'_> {
    /// [`GROUP_SIZE`] examples, the winner first.
    pub fn group<'w>(self, WeightedWinner { winner, weight }: WeightedWinner<'w>) -> Vec<Example<'w>> {
        let space = winner.space();
        let configs = self.draw_configs(winner);
        let targets = self.targets(winner, &configs);
        let rival_time_weight = if self.teacher.is_some() { DISTILLATION_WEIGHT } else { 0.0 };
        let mut examples = Vec::with_capacity(GROUP_SIZE);
        for (place, (config, timings)) in configs.into_iter().zip(targets).enumerate() {
            let is_winner = place == 0;
            let was_beaten = space.autotuner_tries(&config) && config != space.canonical(winner.config);
            let time_weight = weight * if is_winner { WINNER_TIME_WEIGHT } else { rival_time_weight };
            examples.push(Example {
                kernel: Kernel { config, ..winner.kernel() },
                resources: None,
                timings: timings.into_iter().map(|timing| WeightedTiming { timing, weight: time_weight }).collect(),
                ranking_weight: if is_winner || was_beaten { weight } else { 0.0 },
            });
        }
        examples
    }

    fn draw_configs(self, winner: &Winner) -> Vec<Config> {
        let space = winner.space();
        let mut configs = vec![winner.config];
        if let Some(student) = self.student {
            configs.extend(self.hard_negatives(student, winner));
        }
        let mut random = random(!self.seed, winner.shape.id());
        configs.extend((0..NEIGHBOURS).map(|_| Scope::Autotuner.mutate(&space, &winner.config, &mut random)));
        if self.teacher.is_some() {
            configs.extend((0..REHEARSED).map(|_| space.sample(&mut random)));
        }
        configs.resize_with(GROUP_SIZE, || Scope::Autotuner.sample(&space, &mut random));
        configs
    }

    fn hard_negatives(self, student: &Model, winner: &Winner) -> Vec<Config> {
        let estimator = Estimator { model: student, device: &winner.device.limits };
        let blend = Blend::only(Workload::TUNING);
        let mut search = Search::new(estimator, winner.shape, &blend, self.seed).within(Scope::Autotuner);
        search.consider(Scope::Autotuner.repair(&winner.space(), winner.config));
        search.explore(SEARCH_EVALUATIONS);
        search.elite_configs(HARD_NEGATIVES)
    }

    /// The times to regress each configuration on. Without a teacher, all have the winner's.
    fn targets(self, winner: &Winner, configs: &[Config]) -> Vec<Vec<Timing>> {
        let Some(teacher) = self.teacher else { return vec![vec![winner.timing()]; configs.len()] };
        let estimator = Estimator { model: teacher, device: &winner.device.limits };
        let known: &[Workload] = if teacher.knows_streams() { &Workload::STANDARD } else { &Workload::RANDOM };
        let estimates: Vec<_> = known.iter().map(|&workload| estimator.us(winner.shape, configs, workload)).collect();
        let on_tuning = &estimates[0];
        let scale = match self.level {
            Level::Table => winner.us() / on_tuning[0],
            Level::Teacher => 1.0,
        };
        let timings_of = |place: usize| {
            let workloads = known.iter().copied().zip(&estimates);
            workloads.map(|(workload, times)| Timing { workload, us: (scale * times[place]) as f32 }).collect()
        };
        (0..configs.len()).map(timings_of).collect()
    }
}
