//! One shape's entry beside its rivals.

use super::schema::{Kernel, ShapeResult};
use crate::bench::{Job, Pick};
use crate::kernel::{Config, Limits, Observation, Outcome, Reason, Shape, Status, Workload, obstacle};

/// How often each kernel takes its turn: the fewest whose median ignores two disturbed rounds.
const ROUNDS: usize = 5;

/// The kernels that are compared on one shape.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Lineup {
    pub shape: Shape,
    pub entry: Config,
    /// `None` where a rival has no kernel for this shape.
    pub rivals: Vec<Option<Config>>,
}

impl Lineup {
    /// Times each of its kernels that can launch, once however many tables have it.
    pub fn job(&self, device: &Limits, workloads: &[Workload]) -> Job {
        let mut configs: Vec<Config> = self.rivals.iter().flatten().copied().chain([self.entry]).collect();
        configs.retain(|config| obstacle(self.shape, config, device).is_none());
        configs.sort();
        configs.dedup();
        Job {
            shape: self.shape,
            picks: Pick::each(configs, Reason::Listed),
            workloads: workloads.to_vec(),
            rounds: ROUNDS,
        }
    }

    /// What became of its kernels, given the rows of its job. Speeds are on the workload `main`.
    pub fn result(&self, rows: &[Observation], device: &Limits, main: Workload) -> ShapeResult {
        let kernel = |configuration: Config| {
            let outcome = match obstacle(self.shape, &configuration, device) {
                Some(rule) => Outcome::failed(Status::LaunchError, rule.to_string()),
                None => rows.iter().find(|row| row.config == configuration)?.outcome.clone(),
            };
            let us = outcome.timings.iter().map(|timing| timing.us).collect();
            Some(Kernel { configuration, status: outcome.status, us, detail: outcome.detail })
        };
        let entry = kernel(self.entry);
        let us = entry.as_ref().and_then(|entry| entry.us_on(0));
        ShapeResult {
            shape: self.shape,
            gflops: us.map(|us| self.shape.gflops(main.stack_size, us)),
            estimated_gflops: None,
            entry,
            rivals: self.rivals.iter().map(|rival| rival.and_then(kernel)).collect(),
        }
    }
}
