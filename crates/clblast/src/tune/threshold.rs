//! The size at which GEMM switches from its direct kernel to its indirect one.
//!
//! Both kernels are timed on a ladder of cubes, and at the user's sizes. Every threshold's loss follows from those
//! times, so none has to be searched for.

use anyhow::Result;

use super::finals::{FINAL_PATIENCE, FINAL_TURNS, Final};
use super::measurement::{Measurement, Outcome, Standing, fastest_first};
use crate::bench::{ALWAYS_DIRECT, ALWAYS_INDIRECT, Checks, Executor, Problem, Rival, Timed, Trial, Workers};
use crate::space::{Family, Rows};

/// The edges of the cubes. They span the thresholds that the library's tuner tries.
pub(super) const LADDER: [usize; 9] = [64, 128, 256, 384, 512, 768, 1024, 1536, 2048];
/// The ladder ends after a call that took longer than this, since the next would take three times as long.
const LONGEST_MILLISECONDS: f64 = 150.0;
/// It also ends where the direct kernel needs this many times as long. Its disadvantage only grows from there.
const CLEAR_LEAD: f64 = 1.5;
/// As many as a candidate gets in a search.
const DUEL_TURNS: usize = 3;
/// Beside a user's sizes, the cubes only decide among thresholds that serve those almost equally.
const WEIGHT_OF_CUBES: f64 = 0.01;

/// Both kernels' times at one size.
#[derive(Clone, Copy, Debug)]
struct Duel {
    /// The largest threshold that gives it the indirect kernel.
    edge: u32,
    direct: f64,
    indirect: f64,
}

impl Duel {
    fn time(&self, threshold: u32) -> f64 {
        if threshold > self.edge { self.direct } else { self.indirect }
    }

    fn best_time(&self) -> f64 {
        self.direct.min(self.indirect)
    }
}

/// All that a threshold is judged by.
struct Duels {
    /// At least one, in order.
    cubes: Vec<Duel>,
    /// The user's sizes, each with its weight.
    weighted: Vec<(Duel, f64)>,
}

/// The thresholds that the library's tuner tries.
fn listed_thresholds() -> &'static [u32] {
    Family::GemmRoutine.dimensions()[0].values
}

impl Duels {
    /// A cube between two rungs has a ratio between theirs, and one beyond the ladder that of the last rung.
    fn cube(&self, edge: u32) -> Duel {
        let next = self.cubes.partition_point(|cube| cube.edge < edge);
        let below = self.cubes[next.saturating_sub(1)];
        let above = self.cubes.get(next).copied().unwrap_or(below);
        let part = f64::from(edge.saturating_sub(below.edge)) / f64::from(above.edge - below.edge).max(1.0);
        let [low, high] = [below, above].map(|cube| cube.direct / cube.indirect);
        Duel { edge, direct: low * (high / low).powf(part.min(1.0)), indirect: 1.0 }
    }

    /// The mean fraction by which a threshold's choices take longer than the faster kernel.
    fn penalty(&self, threshold: u32) -> f64 {
        let cubes = listed_thresholds().iter().map(|&edge| self.cube(edge));
        let losses: f64 = cubes.map(|cube| cube.time(threshold) / cube.best_time() - 1.0).sum();
        let on_cubes = losses / listed_thresholds().len() as f64;
        if self.weighted.is_empty() {
            return on_cubes;
        }
        let total =
            |time: &dyn Fn(&Duel) -> f64| self.weighted.iter().map(|(duel, weight)| weight * time(duel)).sum::<f64>();
        total(&|duel| duel.time(threshold)) / total(&Duel::best_time) - 1.0 + WEIGHT_OF_CUBES * on_cubes
    }

    /// Those of the tuner's thresholds, of one beyond them, and of those just on either side of each of the user's sizes.
    fn penalties(&self) -> Vec<Measurement> {
        let mut thresholds = listed_thresholds().to_vec();
        thresholds.push(LADDER[LADDER.len() - 1] as u32);
        thresholds.extend(self.weighted.iter().flat_map(|(duel, _)| [duel.edge, duel.edge + 1]));
        thresholds.sort_unstable();
        thresholds.dedup();
        let judged = |threshold| Measurement::new(vec![threshold], Outcome::Milliseconds(self.penalty(threshold)));
        thresholds.into_iter().map(judged).collect()
    }
}

/// The choice of the threshold in one precision.
pub(super) struct Contest {
    /// Of `gemm_routine`.
    pub trial: Trial,
    /// Whether the trial's sizes are a user's.
    pub has_users_sizes: bool,
    /// How many of the ladder's cubes the device has room for.
    pub rungs: usize,
    /// The rows that the kernels will run with, where those are not the library's.
    pub rows: Rows,
}

impl Contest {
    fn rival(&self, threshold: u32) -> Rival {
        Rival { companions: self.rows.clone(), ..Rival::of(&vec![threshold]) }
    }

    /// `None` if one of the two `kernels` has a fault.
    fn duel(&self, workers: &mut Workers, kernels: &mut [Rival; 2], problem: Problem) -> Result<Option<Duel>> {
        // Each has a process of its own, so that both compile at once.
        workers.begin_search(Trial::only(self.trial.slot, problem), kernels.len());
        workers.check(kernels, Checks::TimedProblems)?;
        workers.time(kernels, DUEL_TURNS);
        let edge = problem.gemm_size().expect("GEMM's trials have no other problems").edge();
        let [direct, indirect] = kernels.each_ref().map(Rival::fastest);
        Ok(kernels.iter().all(Rival::is_sound).then_some(Duel { edge, direct, indirect }))
    }

    fn duels(&self, workers: &mut Workers, kernels: &mut [Rival; 2]) -> Result<Duels> {
        let mut duels = Duels { cubes: Vec::new(), weighted: Vec::new() };
        for &edge in &LADDER[..self.rungs.max(1)] {
            let Some(cube) = self.duel(workers, kernels, Problem::cube(edge))? else { break };
            duels.cubes.push(cube);
            if cube.direct.max(cube.indirect) > LONGEST_MILLISECONDS || cube.direct > CLEAR_LEAD * cube.indirect {
                break;
            }
        }
        if self.has_users_sizes {
            for Timed { problem, weight } in self.trial.weighted_part().timed {
                duels.weighted.extend(self.duel(workers, kernels, problem)?.map(|duel| (duel, weight)));
            }
        }
        Ok(duels)
    }

    /// The best threshold with all its rows, after its turns with the library as it is installed. If a kernel has a
    /// fault, that comes in its place.
    pub fn hold(&self, workers: &mut Workers) -> Result<(Rival, Final)> {
        let mut kernels = [ALWAYS_DIRECT, ALWAYS_INDIRECT].map(|threshold| self.rival(threshold));
        let duels = self.duels(workers, &mut kernels)?;
        if let Some(faulty) = kernels.into_iter().find(|kernel| !kernel.is_sound()) {
            return Ok((faulty, Final { measurements: Vec::new(), winner: None, library: Rival::library() }));
        }
        let mut measurements = duels.penalties();
        let best = fastest_first(&measurements)[0];
        let mut rivals = [self.rival(measurements[best].row[0]), Rival::library()];
        workers.begin_comparison(self.trial.clone());
        workers.check(&mut rivals, Checks::AllProblems)?;
        workers.time_until_sure(&mut rivals, FINAL_TURNS, FINAL_PATIENCE);
        let [winner, library] = rivals;
        if winner.is_sound() {
            measurements[best].standing = Standing::Winner;
        }
        Ok((winner.clone(), Final { measurements, winner: winner.is_sound().then_some(winner), library }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `ratios` are the direct kernel's times at 256 and 512, and `weighted` has edges with its times and their weights.
    /// The indirect one takes 1 ms everywhere.
    fn best_threshold(ratios: [f64; 2], weighted: &[(u32, f64, f64)]) -> u32 {
        let duel = |edge, direct| Duel { edge, direct, indirect: 1.0 };
        let cubes = vec![duel(256, ratios[0]), duel(512, ratios[1])];
        let weighted = weighted.iter().map(|&(edge, direct, weight)| (duel(edge, direct), weight)).collect();
        let penalties = Duels { cubes, weighted }.penalties();
        penalties[fastest_first(&penalties)[0]].row[0]
    }

    #[test]
    fn the_threshold_is_where_the_kernels_break_even() {
        assert_eq!(best_threshold([0.5, 2.2], &[]), 384);
        assert_eq!(best_threshold([1.1, 2.0], &[]), 64);
        assert_eq!(best_threshold([0.5, 0.9], &[]), 2048);
    }

    #[test]
    fn it_moves_no_further_than_the_users_sizes_need_and_the_weightier_one_decides() {
        assert_eq!(best_threshold([0.5, 2.2], &[(524, 0.5, 1.0)]), 525);
        assert_eq!(best_threshold([0.5, 2.2], &[(100, 0.5, 1.0)]), 384);
        // No threshold gives both their faster kernel.
        assert!(best_threshold([0.5, 2.2], &[(524, 0.5, 1.0), (500, 2.0, 9.0)]) <= 500);
        assert!(best_threshold([0.5, 2.2], &[(524, 0.5, 9.0), (500, 2.0, 1.0)]) > 524);
    }
}
