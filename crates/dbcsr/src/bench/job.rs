//! What is asked of a bench.

use std::sync::Arc;

use crate::kernel::{Blend, Config, Observation, Outcome, Reason, Setup, Shape, Workload};

/// Any bench of DBCSR's kernels.
pub type Bench<'a> = dyn kernelseer_core::Bench<Job = Job, Record = Observation> + 'a;

/// A configuration to measure.
#[derive(Clone, Debug, PartialEq)]
pub struct Pick {
    /// It is legal.
    pub config: Config,
    /// Why.
    pub reason: Reason,
}

impl Pick {
    /// Each of these configurations, for one reason.
    pub fn each(configs: impl IntoIterator<Item = Config>, reason: Reason) -> Vec<Self> {
        configs.into_iter().map(|config| Self { config, reason: reason.clone() }).collect()
    }

    /// Whether it runs on this program's kernels, whatever others the bench has.
    pub fn is_own(&self) -> bool {
        self.reason == Reason::Own
    }
}

/// Configurations of one shape, to be checked and then timed in turns.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    /// The problem.
    pub shape: Shape,
    /// The configurations.
    pub picks: Vec<Pick>,
    /// The stacks to check and time each on.
    pub workloads: Vec<Workload>,
    /// How often each takes its turn. The median is reported.
    pub rounds: usize,
}

impl Job {
    /// One round on what is timed for this blend.
    pub fn new(shape: Shape, picks: Vec<Pick>, blend: &Blend) -> Self {
        Self { shape, picks, workloads: blend.workloads_to_time(), rounds: 1 }
    }

    /// Its configurations, in order.
    pub fn configs(&self) -> Vec<Config> {
        self.picks.iter().map(|pick| pick.config).collect()
    }

    /// Its records, given an outcome for each configuration.
    pub fn observations(&self, setup: &Arc<Setup>, outcomes: Vec<Outcome>) -> Vec<Observation> {
        let observe = |(pick, outcome): (&Pick, Outcome)| Observation {
            setup: setup.clone(),
            shape: self.shape,
            config: pick.config,
            outcome,
            origin: [pick.reason.clone()].into(),
            elapsed_s: 0.0,
        };
        self.picks.iter().zip(outcomes).map(observe).collect()
    }
}

impl kernelseer_core::Job for Job {
    fn measurements(&self) -> usize {
        self.picks.len()
    }
}
