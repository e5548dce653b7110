//! A bench that answers from recorded observations.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::bench::{Bench, Job, Report};
use crate::kernel::{Config, Observation, Outcome, Setup, Shape, is_legal};

/// Recorded outcomes of one device and kernel set.
#[derive(Debug)]
pub struct Replay {
    setup: Arc<Setup>,
    outcomes: BTreeMap<Shape, BTreeMap<Config, Outcome>>,
    queue: VecDeque<Job>,
}

impl Replay {
    /// Keeps the first record of each legal configuration. The observations are of one setup.
    pub fn new(observations: Vec<Observation>) -> Result<Self> {
        let setup = observations.first().context("there is nothing to replay")?.setup.clone();
        let mut outcomes: BTreeMap<Shape, BTreeMap<Config, Outcome>> = BTreeMap::new();
        for row in observations {
            if is_legal(row.shape, &row.config, &setup.device.limits) {
                outcomes.entry(row.shape).or_default().entry(row.config).or_insert(row.outcome);
            }
        }
        Ok(Self { setup, outcomes, queue: VecDeque::new() })
    }

    /// The shapes that it has records of, sorted.
    pub fn shapes(&self) -> Vec<Shape> {
        self.outcomes.keys().copied().collect()
    }
}

impl Bench for Replay {
    fn setup(&self) -> Arc<Setup> {
        self.setup.clone()
    }

    fn capacity(&self) -> usize {
        1
    }

    fn submit(&mut self, job: Job) {
        self.queue.push_back(job);
    }

    fn receive(&mut self, _patience: Duration) -> Result<Option<Report>> {
        let Some(job) = self.queue.pop_front() else { return Ok(None) };
        let answer = |config: &Config| {
            let recorded = self.outcomes.get(&job.shape).and_then(|outcomes| outcomes.get(config));
            recorded.cloned().with_context(|| format!("{}: {config} was not recorded", job.shape))
        };
        let outcomes = job.configs.iter().map(answer).collect::<Result<_>>()?;
        Ok(Some(Report::Finished(job, outcomes)))
    }

    fn recorded(&self, shape: Shape) -> Option<Vec<Config>> {
        Some(self.outcomes.get(&shape).map(|outcomes| outcomes.keys().copied().collect()).unwrap_or_default())
    }

    fn is_live(&self) -> bool {
        false
    }
}
