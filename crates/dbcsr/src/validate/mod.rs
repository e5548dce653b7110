//! Running a table's entries beside their rivals, and summing up how they compare.

use std::collections::HashMap;
use std::fmt;

use anyhow::Result;
use kernelseer_core::Ratio;
use serde::{Deserialize, Serialize};

use crate::bench::{Bench, Job, Pick};
use crate::kernel::{Blend, Config, Limits, Outcome, Reason, Shape, Status, Workload, obstacle};
use crate::model::Estimator;

/// How often each kernel takes its turn.
const ROUNDS: usize = 5;

/// One shape's entry and what it is compared with.
#[derive(Clone, Debug)]
pub struct Contest {
    /// The problem.
    pub shape: Shape,
    /// The entry, then one for each rival; `None` where a rival has no kernel for this shape.
    pub configs: Vec<Option<Config>>,
    /// Once it has run, an outcome for each of the configurations that are there.
    pub outcomes: Vec<Option<Outcome>>,
}

impl Contest {
    /// Microseconds of the entry (0) or a rival (from 1), if it ran and was right.
    pub fn us(&self, place: usize, workload: Workload) -> Option<f64> {
        self.outcomes[place].as_ref()?.us(workload).map(f64::from)
    }

    /// The entry in the place of a rival, if both ran.
    pub fn duel(&self, rival: usize, workload: Workload) -> Option<Duel> {
        let pace = |place| Some(seconds_per_flop(self.shape, workload, self.us(place, workload)?));
        Some(Duel { shape: self.shape, old: pace(rival)?, new: pace(0)? })
    }
}

/// Checks and times all contests, whose shapes differ. `done` hears of each finished shape.
pub fn run(
    contests: &mut [Contest],
    bench: &mut Bench,
    device: &Limits,
    workloads: &[Workload],
    done: impl Fn(),
) -> Result<()> {
    for contest in contests.iter_mut() {
        let obstacle = |config: &Config| obstacle(contest.shape, config, device);
        let refusal =
            |config: &Option<Config>| Some(Outcome::failed(Status::LaunchError, obstacle(&(*config)?)?.to_string()));
        contest.outcomes = contest.configs.iter().map(refusal).collect();
        let mut configs: Vec<Config> =
            contest.configs.iter().flatten().copied().filter(|config| obstacle(config).is_none()).collect();
        configs.sort();
        configs.dedup();
        let picks = Pick::each(configs, Reason::Listed);
        bench.submit(Job { shape: contest.shape, picks, workloads: workloads.to_vec(), rounds: ROUNDS })?;
    }
    let mut waiting: HashMap<Shape, &mut Contest> =
        contests.iter_mut().map(|contest| (contest.shape, contest)).collect();
    while !waiting.is_empty() {
        let (job, rows) = bench.wait()?;
        let Some(contest) = waiting.remove(&job.shape) else { continue };
        for (config, outcome) in contest.configs.iter().zip(&mut contest.outcomes) {
            if let Some(row) = rows.iter().find(|row| Some(row.config) == *config) {
                *outcome = Some(row.outcome.clone());
            }
        }
        done();
    }
    Ok(())
}

/// A ratio, summed up over shapes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The shapes that have the ratio.
    pub shapes: usize,
    /// Its geometric mean.
    pub geometric_mean: f64,
    /// A 95% interval for that mean, by the bootstrap over shapes.
    pub interval: Option<[f64; 2]>,
    /// The lowest ratio.
    pub worst: f64,
    /// The shape that has it.
    pub worst_shape: String,
    /// The share of the shapes where it is 1 or more.
    pub at_least_one: f64,
}

impl Comparison {
    /// The names of [`Self::cells`].
    pub const HEADER: [&str; 5] = ["shapes", "geometric mean", "95% interval", "worst", "at 1 or more"];

    /// As a row of a table.
    pub fn cells(&self) -> [String; 5] {
        let Self { shapes, geometric_mean, interval, worst, worst_shape, at_least_one } = self;
        [
            shapes.to_string(),
            format!("{geometric_mean:.3}"),
            interval.map_or("-".into(), |[low, high]| format!("{low:.3}..{high:.3}")),
            format!("{worst:.3} ({worst_shape})"),
            format!("{:.0}%", 100.0 * at_least_one),
        ]
    }

    /// Sums up the ratios that the contests have; `None` if none has one.
    pub fn over(contests: &[Contest], ratio: impl Fn(&Contest) -> Option<f64>, seed: u64) -> Option<Self> {
        let (shapes, ratios): (Vec<Shape>, Vec<f64>) =
            contests.iter().filter_map(|c| Some((c.shape, ratio(c)?))).unzip();
        let (worst_shape, &worst) = shapes.iter().zip(&ratios).min_by(|a, b| a.1.total_cmp(b.1))?;
        let Ratio { geometric_mean, interval } = Ratio::of(&ratios, seed)?;
        Some(Self {
            shapes: shapes.len(),
            geometric_mean,
            interval,
            worst,
            worst_shape: worst_shape.to_string(),
            at_least_one: ratios.iter().filter(|ratio| **ratio >= 1.0).count() as f64 / ratios.len() as f64,
        })
    }
}

fn seconds_per_flop(shape: Shape, workload: Workload, us: f64) -> f64 {
    1e-9 / shape.gflops(workload.stack_size, us)
}

/// The time of one operation, as the model expects it on a blend; `None` if the kernel cannot launch.
pub fn estimated_seconds_per_flop(estimator: Estimator, shape: Shape, config: Config, blend: &Blend) -> Option<f64> {
    let part = |&(workload, weight): &(Workload, f32)| {
        seconds_per_flop(shape, workload, estimator.us(shape, &[config], workload)[0]).powf(weight.into())
    };
    obstacle(shape, &config, estimator.device).is_none().then(|| blend.parts().iter().map(part).product())
}

/// One shape's kernel before and after a change, each in seconds for one operation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Duel {
    shape: Shape,
    old: f64,
    new: f64,
}

impl Duel {
    /// As the model expects it; `None` if a kernel cannot launch.
    pub fn estimated(estimator: Estimator, shape: Shape, old: Config, new: Config, blend: &Blend) -> Option<Self> {
        let pace = |config| estimated_seconds_per_flop(estimator, shape, config, blend);
        Some(Self { shape, old: pace(old)?, new: pace(new)? })
    }

    /// How many times as fast the new kernel is.
    pub fn gain(&self) -> f64 {
        self.old / self.new
    }
}

/// A change's gain for a run, in which shapes count by their flops.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Weighted {
    /// The weighted geometric mean of the gains.
    pub geometric_mean: f64,
    /// The run's old kernel time over its new one. Slow shapes count for more here than their flops.
    pub kernel_time_ratio: f64,
    /// The part of the flops whose shapes were compared.
    pub flops_share: f64,
}

impl Weighted {
    /// Sums up the duels of shapes that have `flops`; `None` if there is none.
    pub fn over(duels: impl IntoIterator<Item = Duel>, flops: &HashMap<Shape, f64>) -> Option<Self> {
        let duels = Vec::from_iter(duels.into_iter().filter_map(|duel| Some((duel, *flops.get(&duel.shape)?))));
        let sum = |term: fn(&Duel) -> f64| duels.iter().map(|(duel, flops)| flops * term(duel)).sum::<f64>();
        // Whole numbers add up alike in any order of the map.
        let all = flops.values().map(|flops| *flops as u128).fold(0, u128::saturating_add) as f64;
        (!duels.is_empty()).then(|| Self {
            geometric_mean: (sum(|duel| duel.gain().ln()) / sum(|_| 1.0)).exp(),
            kernel_time_ratio: sum(|duel| duel.old) / sum(|duel| duel.new),
            flops_share: (sum(|_| 1.0) / all).min(1.0),
        })
    }
}

impl fmt::Display for Weighted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { geometric_mean, kernel_time_ratio, flops_share } = self;
        write!(
            f,
            "{geometric_mean:.3}x weighted by flops, {kernel_time_ratio:.3}x in kernel time ({:.1}% of the flops compared)",
            100.0 * flops_share
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gains_are_weighted_by_flops_and_times_add_up() {
        let [heavy, light, absent] = [4, 5, 6].map(|k| Shape { m: 4, n: 4, k });
        let duels = [Duel { shape: heavy, old: 1.0, new: 1.0 }, Duel { shape: light, old: 16.0, new: 1.0 }];
        let weighted = Weighted::over(duels, &[(heavy, 3.0), (light, 1.0), (absent, 4.0)].into()).unwrap();
        // 16^(1/4) = 2, and (3 + 16) / (3 + 1).
        assert!((weighted.geometric_mean - 2.0).abs() < 1e-12);
        assert_eq!((weighted.kernel_time_ratio, weighted.flops_share), (4.75, 0.5));
    }
}
