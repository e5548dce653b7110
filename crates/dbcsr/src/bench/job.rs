//! The interface to whatever says what a configuration really does.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::kernel::{Config, Outcome, Setup, Shape, Workload};

/// Configurations of one shape, to be checked and then timed in turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The submitter's number for it.
    pub id: usize,
    /// The problem.
    pub shape: Shape,
    /// Legal configurations.
    pub configs: Vec<Config>,
    /// The stacks to check and time each on.
    pub workloads: Vec<Workload>,
    /// How often each takes its turn. The median is reported.
    pub rounds: u32,
}

/// Something that a bench has to say.
#[derive(Debug)]
pub enum Report {
    /// A job, with one outcome for each of its configurations.
    Finished(Job, Vec<Outcome>),
    /// Something that may distort the times.
    Warning(String),
}

/// A live GPU, or a record of one. Jobs may finish in any order.
pub trait Bench {
    /// What it measures.
    fn setup(&self) -> Arc<Setup>;

    /// How many unfinished jobs keep it busy.
    fn capacity(&self) -> usize;

    /// Queues a job.
    fn submit(&mut self, job: Job);

    /// The next report, or `None` if there is none within `patience`.
    fn receive(&mut self, patience: Duration) -> Result<Option<Report>>;

    /// For a record, the only configurations of this shape that it can answer for. `None` if live.
    fn recorded(&self, _shape: Shape) -> Option<Vec<Config>> {
        None
    }

    /// Whether it measures anew, as opposed to replaying a record.
    fn is_live(&self) -> bool {
        true
    }
}
