//! The device and the library that a command measures with.

use std::thread::available_parallelism;
use std::time::Duration;

use anyhow::Result;

use super::library::Library;
use super::opencl::local_device;
use super::service::Setup;
use super::workers::Workers;
use crate::description::{Description, DeviceIndex, bytes_of};
use crate::selection::Selection;
use crate::space::{Slot, Version, Workload};

/// More would compile sooner, but NVIDIA's driver opens one context after the other, in a quarter of a second each, and
/// a search would choose more of its candidates before it has seen the times of the others.
const MAX_WORKERS: usize = 12;
/// A compiler spends part of its time waiting, so even one core is given two.
const MIN_WORKERS: usize = 2;
/// What a driver's context and the standard problems take of a device's memory, at most.
const BYTES_OF_WORKER: f64 = 600e6;
/// The workers leave the rest of that memory to other programs.
const FRACTION_OF_MEMORY: f64 = 0.5;
/// Each worker has the matrices on the host too, where the memory is not asked for.
const MAX_BYTES_OF_MATRICES: f64 = 4e9;

/// Where and how rows are run.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The device.
    pub device: DeviceIndex,
    /// How long one row may take to compile and run.
    pub timeout: Duration,
}

pub(crate) struct Testbed {
    pub local: Description,
    /// The selected tables that can be run there.
    pub slots: Vec<Slot>,
    /// The installed library's release, if that can be told.
    pub version: Option<Version>,
    pub workers: Workers,
}

/// How many workers have room, if each has matrices of so many bytes.
fn worker_count(cores: usize, device_bytes: u64, matrix_bytes: f64) -> usize {
    let on_device = FRACTION_OF_MEMORY * device_bytes as f64 / (BYTES_OF_WORKER + matrix_bytes);
    let with_room = on_device.min(MAX_BYTES_OF_MATRICES / matrix_bytes) as usize;
    cores.clamp(MIN_WORKERS, MAX_WORKERS).min(with_room).max(1)
}

impl Testbed {
    /// Finds the device and the library, and says which they are. `seed` fixes the routines' inputs.
    pub fn open(settings: Settings, selection: &Selection, workload: &Workload, seed: u64) -> Result<Self> {
        let local = local_device(settings.device)?;
        let version = Library::load()?.version();
        let slots = selection.runnable(&local, workload)?;
        match version {
            Some(version) => log::info!("Measuring on {}, with CLBlast {version}.", local.device),
            None => log::info!("Measuring on {}, with an unknown release of CLBlast.", local.device),
        }
        let matrix_bytes = slots.iter().map(|slot| bytes_of(workload, slot.precision)).fold(0.0, f64::max);
        let count = worker_count(available_parallelism().map_or(1, usize::from), local.memory.total, matrix_bytes);
        let workers = Workers::new(Setup { device: settings.device, seed }, count, settings.timeout);
        Ok(Self { local, slots, version, workers })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_workers_are_as_many_as_cores_and_memory_allow() {
        let count = |cores, gigabytes: u64, matrices| worker_count(cores, gigabytes * 1_000_000_000, matrices);
        assert_eq!([count(64, 80, 0.0), count(6, 80, 0.0), count(1, 80, 0.0)], [12, 6, 2]);
        // Half of 4 GB has room for three of 0.6, and the host for two of 1.5.
        assert_eq!([count(16, 4, 0.0), count(16, 80, 1.5e9), count(16, 1, 0.9e9)], [3, 2, 1]);
    }
}
