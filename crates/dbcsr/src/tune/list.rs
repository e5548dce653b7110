//! Measuring the configurations of a given list.

use std::collections::BTreeMap;

use anyhow::Result;
use kernelseer_core::{Room, Strategy};

use super::history::History;
use crate::bench::{Job, Pick};
use crate::kernel::{Blend, Config, Observation, Reason, Shape};

/// Configurations compiled as one program: as many as in a visit of the active learning, so that times compare.
const PER_JOB: usize = 12;

/// The strategy that measures each listed configuration once.
pub struct Listed {
    jobs: Vec<Job>,
}

impl Listed {
    /// Plans those of these launchable kernels that are not in the history yet.
    pub fn new(kernels: &[(Shape, Config)], blend: &Blend, history: &History) -> Self {
        let mut by_shape: BTreeMap<Shape, Vec<Config>> = BTreeMap::new();
        for (shape, config) in kernels {
            let planned = by_shape.entry(*shape).or_default();
            if !history.tried(*shape).any(|tried| tried == *config) && !planned.contains(config) {
                planned.push(*config);
            }
        }
        let mut jobs = Vec::new();
        for (shape, configs) in by_shape {
            for configs in configs.chunks(PER_JOB) {
                jobs.push(Job::new(shape, Pick::each(configs.iter().copied(), Reason::Listed), blend));
            }
        }
        Self { jobs }
    }

    /// How many configurations are left.
    pub fn left(&self) -> usize {
        self.jobs.iter().map(|job| job.picks.len()).sum()
    }
}

impl Strategy for Listed {
    type Job = Job;
    type Record = Observation;

    fn propose(&mut self, room: Room) -> Result<Vec<Job>> {
        let job = self.jobs.pop_if(|job| room.admits(job));
        Ok(job.into_iter().collect())
    }

    fn observe(&mut self, _: &Job, _: &[Observation]) {}

    fn describe(&self, row: &Observation) -> String {
        row.kernel()
    }
}
