//! One shape's entry beside its rivals.

use super::schema::{Kernel, ShapeResult};
use crate::bench::{Job, Pick};
use crate::kernel::{Limits, Observation, Outcome, Shape, Status, Workload, obstacle};

/// How often each kernel takes its turn: the fewest whose median ignores two disturbed rounds.
const ROUNDS: usize = 5;

/// The kernels that are compared on one shape. Those of a kernel list are [`Pick::is_own`].
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Lineup {
    pub shape: Shape,
    pub entry: Pick,
    /// `None` where a rival has no kernel for this shape.
    pub rivals: Vec<Option<Pick>>,
}

impl Lineup {
    /// Times each of its kernels that can launch, once however many tables have it.
    pub fn job(&self, device: &Limits, workloads: &[Workload]) -> Job {
        let mut picks: Vec<Pick> = self.rivals.iter().flatten().chain([&self.entry]).cloned().collect();
        picks.retain(|pick| obstacle(self.shape, &pick.config, device).is_none());
        picks.sort_by_key(|pick| (pick.config, pick.is_own()));
        picks.dedup();
        Job { shape: self.shape, picks, workloads: workloads.to_vec(), rounds: ROUNDS }
    }

    /// What became of its kernels, given the rows of its job. Speeds are on the workload `main`.
    pub fn result(&self, rows: &[Observation], device: &Limits, main: Workload) -> ShapeResult {
        let kernel = |pick: &Pick| {
            let is_its_row = |row: &&Observation| row.config == pick.config && row.origin.has(pick.reason.clone());
            let outcome = match obstacle(self.shape, &pick.config, device) {
                Some(rule) => Outcome::failed(Status::LaunchError, rule.to_string()),
                None => rows.iter().find(is_its_row)?.outcome.clone(),
            };
            let us = outcome.timings.iter().map(|timing| timing.us).collect();
            Some(Kernel { configuration: pick.config, status: outcome.status, us, detail: outcome.detail })
        };
        let entry = kernel(&self.entry);
        let us = entry.as_ref().and_then(|entry| entry.us_on(0));
        ShapeResult {
            shape: self.shape,
            gflops: us.map(|us| self.shape.gflops(main.stack_size, us)),
            estimated_gflops: None,
            limit: None,
            entry,
            rivals: self.rivals.iter().map(|rival| rival.as_ref().and_then(kernel)).collect(),
        }
    }
}
