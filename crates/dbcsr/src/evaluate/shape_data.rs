//! What is known of one shape on one device.

use std::collections::BTreeMap;

use super::finding::Evidence;
use crate::kernel::features::Kernel;
use crate::kernel::{Config, Device, Limits, Observation, Shape, Space, Workload};
use crate::training::Winner;

pub(super) struct ShapeData<'a> {
    pub device: &'a Limits,
    pub shape: Shape,
    pub evidence: Evidence,
    /// The measured configurations; or a table's entry, and then candidates that it beat.
    pub configs: Vec<Config>,
    /// Microseconds on the tuning workload: of each configuration, or of the entry alone.
    pub times: Vec<f64>,
}

/// The times of one configuration.
#[derive(Default)]
struct Repeats {
    total_us: f64,
    count: u32,
}

impl<'a> ShapeData<'a> {
    /// The device's measured shapes, and then its tuned ones.
    pub fn gather(device: &'a Device, observations: &[Observation], winners: &[Winner]) -> Vec<Self> {
        let mut measured: BTreeMap<Shape, BTreeMap<Config, Repeats>> = BTreeMap::new();
        for row in observations.iter().filter(|row| row.setup.device == *device) {
            let Some(us) = row.outcome.us(Workload::TUNING) else { continue };
            let repeats = measured.entry(row.shape).or_default().entry(row.config).or_default();
            repeats.total_us += f64::from(us);
            repeats.count += 1;
        }
        let measured = measured.iter().map(|(&shape, configs)| Self::measured(&device.limits, shape, configs));
        let tuned = winners.iter().filter(|winner| *winner.device == *device);
        measured.chain(tuned.map(|winner| Self::tuned(&device.limits, winner))).collect()
    }

    /// A configuration that was timed more than once has the mean of its times.
    fn measured(device: &'a Limits, shape: Shape, configs: &BTreeMap<Config, Repeats>) -> Self {
        Self {
            device,
            shape,
            evidence: Evidence::Measurements,
            configs: configs.keys().copied().collect(),
            times: configs.values().map(|repeats| repeats.total_us / f64::from(repeats.count)).collect(),
        }
    }

    fn tuned(device: &'a Limits, winner: &Winner) -> Self {
        Self {
            device,
            shape: winner.shape,
            evidence: Evidence::Winners,
            configs: winner.among_rivals(),
            times: vec![winner.us()],
        }
    }

    pub fn space(&self) -> Space<'a> {
        Space { shape: self.shape, device: self.device }
    }

    pub fn kernel(&self, place: usize) -> Kernel<'a> {
        Kernel { shape: self.shape, config: self.configs[place], device: self.device }
    }

    /// The place of the fastest configuration, which for a tuned shape is its entry.
    pub fn best_place(&self) -> usize {
        (0..self.times.len()).min_by(|&a, &b| self.times[a].total_cmp(&self.times[b])).unwrap_or(0)
    }

    pub fn best_config(&self) -> Config {
        self.configs[self.best_place()]
    }

    /// The speed of each timed configuration over that of the fastest.
    pub fn relative_speeds(&self) -> Vec<f64> {
        let best_us = self.times[self.best_place()];
        self.times.iter().map(|us| best_us / us).collect()
    }
}
