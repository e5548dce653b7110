//! Recorded observations, which a replay answers from.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use kernelseer_core::Replay;

use super::job::Job;
use crate::kernel::{Config, Observation, Outcome, Reason, Setup, Shape, is_legal};

/// Recorded outcomes of one device and kernel set.
#[derive(Debug)]
pub struct Recording {
    pub(super) setup: Arc<Setup>,
    outcomes: BTreeMap<Shape, BTreeMap<Config, Outcome>>,
}

impl Recording {
    /// Keeps the first outcome of each legal configuration. The observations are of one setup.
    pub fn new(observations: Vec<Observation>) -> Result<Self> {
        let setup = observations.first().context("there is nothing to replay")?.setup.clone();
        let mut outcomes: BTreeMap<Shape, BTreeMap<Config, Outcome>> = BTreeMap::new();
        for row in observations {
            if is_legal(row.shape, &row.config, &setup.device.limits) {
                outcomes.entry(row.shape).or_default().entry(row.config).or_insert(row.outcome);
            }
        }
        Ok(Self { setup, outcomes })
    }

    /// The shapes that it has, sorted.
    pub fn shapes(&self) -> Vec<Shape> {
        self.outcomes.keys().copied().collect()
    }

    /// The configurations that it has of a shape, sorted.
    pub fn configs(&self, shape: Shape) -> Vec<Config> {
        self.outcomes.get(&shape).into_iter().flat_map(BTreeMap::keys).copied().collect()
    }

    /// A bench that answers from it.
    pub fn replay(&self) -> Replay<'_, Job, Observation> {
        Replay::new(|job| self.look_up(job))
    }

    fn look_up(&self, job: &Job) -> Result<Vec<Observation>> {
        let recorded = |config: Config| {
            let outcome = self.outcomes.get(&job.shape).and_then(|outcomes| outcomes.get(&config));
            outcome.cloned().with_context(|| format!("{}: {config} was not recorded", job.shape))
        };
        let outcomes = job.configs().into_iter().map(recorded).collect::<Result<_>>()?;
        let mut rows = job.observations(&self.setup, outcomes);
        for (row, pick) in rows.iter_mut().zip(&job.picks) {
            row.origin = [Reason::Replay, pick.reason.clone()].into();
        }
        Ok(rows)
    }
}
