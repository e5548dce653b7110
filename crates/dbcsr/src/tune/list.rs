//! Measuring the configurations of a given list.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{History, Proposal, Room, Strategy, workloads_with};
use crate::bench::Bench;
use crate::kernel::{Config, Shape, Workload};

/// Configurations compiled as one program.
const PER_JOB: usize = 12;

/// The strategy that measures each listed configuration once.
pub struct Listed {
    jobs: Vec<Proposal>,
}

impl Listed {
    /// Plans those of these launchable kernels that are not in the history yet.
    pub fn new(kernels: &[(Shape, Config)], extra: Workload, history: &History) -> Self {
        let mut by_shape: BTreeMap<Shape, Vec<(Config, &str)>> = BTreeMap::new();
        for &(shape, config) in kernels {
            let planned = by_shape.entry(shape).or_default();
            if !history.tried(shape).contains(&config) && !planned.contains(&(config, "listed")) {
                planned.push((config, "listed"));
            }
        }
        let mut jobs = Vec::new();
        for (&shape, configs) in &by_shape {
            let job = |configs: &[_]| Proposal {
                shape,
                configs: configs.to_vec(),
                workloads: workloads_with(extra),
                rounds: 1,
            };
            jobs.extend(configs.chunks(PER_JOB).map(job));
        }
        Self { jobs }
    }

    /// How many configurations are left.
    pub fn left(&self) -> usize {
        self.jobs.iter().map(|job| job.configs.len()).sum()
    }
}

impl Strategy for Listed {
    fn propose(&mut self, _: &History, _: &dyn Bench, room: Room) -> Result<Option<Proposal>> {
        Ok(self.jobs.pop_if(|job| !room.exact || job.configs.len() <= room.measurements))
    }
}
