//! The device and the library that a command measures with.

use std::time::Duration;

use anyhow::Result;

use super::library::Library;
use super::opencl::{DeviceIndex, LocalDevice};
use super::service::Setup;
use super::workers::Workers;
use crate::space::Version;

/// Where and how rows are run.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The device.
    pub device: DeviceIndex,
    /// How long one row may take to compile and run.
    pub timeout: Duration,
}

pub(crate) struct Testbed {
    pub local: LocalDevice,
    /// The installed library's release, if that can be told.
    pub version: Option<Version>,
    pub workers: Workers,
}

impl Testbed {
    /// Finds the device and the library, and says which they are. `seed` fixes the routines' inputs.
    pub fn open(settings: Settings, seed: u64) -> Result<Self> {
        let local = LocalDevice::find(settings.device)?;
        let version = Library::load()?.version();
        match version {
            Some(version) => log::info!("Measuring on {}, with CLBlast {version}.", local.device),
            None => log::info!("Measuring on {}, with an unknown release of CLBlast.", local.device),
        }
        let workers = Workers::new(Setup { device: settings.device, seed }, settings.timeout);
        Ok(Self { local, version, workers })
    }
}
