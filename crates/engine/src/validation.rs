//! Running a table's entries beside their rivals, and summing up how they compare.

use std::time::Duration;

use anyhow::Result;
use kernelseer_learn::stats::{geometric_interval, geometric_mean};
use kernelseer_smm::{Bench, Config, Job, Outcome, Report, Shape, Status, Workload, obstacle};
use serde::Serialize;

/// How often each kernel takes its turn.
const ROUNDS: u32 = 5;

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

    /// How many times as fast the entry is as a rival.
    pub fn speedup(&self, rival: usize, workload: Workload) -> Option<f64> {
        Some(self.us(rival, workload)? / self.us(0, workload)?)
    }
}

/// Checks and times all contests. `warn` hears the bench's warnings, and `done` of each finished shape.
pub fn run(
    contests: &mut [Contest],
    bench: &mut dyn Bench,
    workloads: &[Workload],
    warn: impl Fn(&str),
    done: impl Fn(),
) -> Result<()> {
    let device = bench.setup().device.limits;
    for (id, contest) in contests.iter_mut().enumerate() {
        let obstacle = |config: &Config| obstacle(contest.shape, config, &device);
        let refusal =
            |config: &Option<Config>| Some(Outcome::failed(Status::LaunchError, obstacle(&(*config)?)?.to_string()));
        contest.outcomes = contest.configs.iter().map(refusal).collect();
        let mut configs: Vec<Config> =
            contest.configs.iter().flatten().copied().filter(|config| obstacle(config).is_none()).collect();
        configs.sort();
        configs.dedup();
        bench.submit(Job { id, shape: contest.shape, configs, workloads: workloads.to_vec(), rounds: ROUNDS });
    }
    let mut left = contests.len();
    while left > 0 {
        match bench.receive(Duration::from_secs(1))? {
            Some(Report::Finished(job, outcomes)) => {
                let Contest { configs, outcomes: slots, .. } = &mut contests[job.id];
                for (config, outcome) in job.configs.into_iter().zip(outcomes) {
                    for (_, slot) in configs.iter().zip(&mut *slots).filter(|(own, _)| **own == Some(config)) {
                        *slot = Some(outcome.clone());
                    }
                }
                left -= 1;
                done();
            }
            Some(Report::Warning(warning)) => warn(&warning),
            None => {}
        }
    }
    Ok(())
}

/// A ratio, summed up over shapes.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    /// Sums up the ratios that the contests have; `None` if none has one.
    pub fn over(contests: &[Contest], ratio: impl Fn(&Contest) -> Option<f64>, seed: u64) -> Option<Self> {
        let (shapes, ratios): (Vec<Shape>, Vec<f64>) =
            contests.iter().filter_map(|c| Some((c.shape, ratio(c)?))).unzip();
        let (worst_shape, &worst) = shapes.iter().zip(&ratios).min_by(|a, b| a.1.total_cmp(b.1))?;
        Some(Self {
            shapes: shapes.len(),
            geometric_mean: geometric_mean(&ratios)?,
            interval: geometric_interval(&ratios, seed),
            worst,
            worst_shape: worst_shape.to_string(),
            at_least_one: ratios.iter().filter(|ratio| **ratio >= 1.0).count() as f64 / ratios.len() as f64,
        })
    }
}
