//! What is known of one shape on one device.

use std::collections::BTreeMap;

use super::Evidence;
use crate::kernel::features::Kernel;
use crate::kernel::{Config, Device, Limits, Observation, Shape, Workload};
use crate::model::Winner;

pub(super) struct Case<'a> {
    pub device: &'a Limits,
    pub shape: Shape,
    pub evidence: Evidence,
    /// The measured configurations; or a table's entry, and then candidates that it beat.
    pub configs: Vec<Config>,
    /// Microseconds on the tuning workload: of each configuration, or of the entry alone.
    pub times: Vec<f64>,
}

impl<'a> Case<'a> {
    /// The device's cases. A configuration that was timed more than once has the mean of its times.
    pub fn gather(device: &'a Device, observations: &[Observation], winners: &[Winner]) -> Vec<Self> {
        let mut measured: BTreeMap<Shape, BTreeMap<Config, (f64, f64)>> = BTreeMap::new();
        for row in observations.iter().filter(|row| row.setup.device == *device) {
            if let Some(us) = row.outcome.us(Workload::TUNING) {
                let (total, count) = measured.entry(row.shape).or_default().entry(row.config).or_default();
                (*total, *count) = (*total + f64::from(us), *count + 1.0);
            }
        }
        let of_rows = |(shape, rows): (Shape, BTreeMap<Config, (f64, f64)>)| {
            let (configs, times) = rows.into_iter().map(|(config, (total, count))| (config, total / count)).unzip();
            Self { device: &device.limits, shape, evidence: Evidence::Measurements, configs, times }
        };
        let of_winner = |winner: &Winner| Self {
            device: &device.limits,
            shape: winner.shape,
            evidence: Evidence::Winners,
            configs: winner.among_rivals(),
            times: vec![winner.us()],
        };
        let tuned = winners.iter().filter(|winner| *winner.device == *device);
        measured.into_iter().map(of_rows).chain(tuned.map(of_winner)).collect()
    }

    pub fn kernel(&self, place: usize) -> Kernel<'a> {
        Kernel { shape: self.shape, config: self.configs[place], device: self.device }
    }

    /// The place of the fastest configuration.
    pub fn best(&self) -> usize {
        (0..self.times.len()).min_by(|&a, &b| self.times[a].total_cmp(&self.times[b])).unwrap_or(0)
    }
}
