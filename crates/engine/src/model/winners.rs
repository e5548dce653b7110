//! What a tuned table's entries imply about other configurations.
//!
//! A winner beat the rest of the autotuner's space, and says nothing about what lies outside it.
//! So its rivals take their times from a model, held back wherever the model contradicts that.

use std::sync::Arc;

use kernelseer_smm::{Blend, Config, Observation, Outcome, Setup, Shape, Timing, Workload};
use rayon::prelude::*;

use super::Estimator;
use crate::search::Search;

/// Rivals of each kind: the model's favourites, the winner's neighbours, and random ones.
const RIVALS: usize = 4;
const SEARCH_EVALUATIONS: usize = 400;
/// How much slower than the winner a beaten rival is at least taken to be.
const LEAST_DEFEAT: f64 = 1.01;

/// An autotuned entry.
#[derive(Clone, Copy, Debug)]
pub struct Winner {
    /// The problem.
    pub shape: Shape,
    /// The fastest of the configurations that DBCSR's autotuner tried.
    pub config: Config,
    /// Its recorded speed on the tuning workload.
    pub gflops: f64,
}

impl Winner {
    pub(super) fn us(&self) -> f64 {
        // The conversion is its own inverse.
        self.shape.gflops(Workload::TUNING.stack_size, self.gflops)
    }
}

/// Observations to train on in the winners' stead. With `set_level`, each shape's times are scaled
/// so that the winner has its recorded speed.
pub(super) fn imply(
    winners: &[Winner],
    estimator: Estimator,
    setup: &Setup,
    set_level: bool,
    seed: u64,
) -> Vec<Observation> {
    let (setup, blend) = (Arc::new(setup.clone()), Blend::standard());
    let for_winner = |winner: &Winner| {
        let (shape, space) = (winner.shape, estimator.space(winner.shape));
        let mut search = Search::new(estimator, shape, &blend, seed);
        search.explore(SEARCH_EVALUATIONS);
        let mut configs = vec![winner.config];
        configs.extend(search.leaders(RIVALS).iter().map(|leader| leader.config));
        let mut random = kernelseer_smm::random(!seed, shape.id());
        for _ in 0..RIVALS {
            configs.extend([space.mutate(&winner.config, &mut random), space.sample(&mut random)]);
        }

        let times = Workload::STANDARD.map(|workload| estimator.us(shape, &configs, workload));
        let level = if set_level { winner.us() / times[0][0] } else { 1.0 };
        let observe = |(index, config): (usize, &Config)| {
            let beaten = *config != winner.config && space.autotuner_tries(config);
            let factor = level * if beaten { (LEAST_DEFEAT * times[0][0] / times[0][index]).max(1.0) } else { 1.0 };
            let timing =
                |(workload, times): (Workload, &Vec<f64>)| Timing { workload, us: (factor * times[index]) as f32 };
            let outcome = Outcome::timed(Workload::STANDARD.into_iter().zip(&times).map(timing).collect(), None);
            Observation { setup: setup.clone(), shape, config: *config, outcome, origin: String::new(), elapsed_s: 0.0 }
        };
        configs.iter().enumerate().map(observe).collect::<Vec<_>>()
    };
    winners.par_iter().flat_map_iter(for_winner).collect()
}
