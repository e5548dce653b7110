//! `devices`: GPUs with their limits.

use kernelseer_core::table;
use serde::{Serialize, Serializer};

use super::description::{limit_names, to_json};
use crate::kernel::Device;

/// GPUs to list. As JSON each is a description that `--device` takes.
#[derive(Clone, Debug)]
pub enum DeviceList {
    /// All that are known by name, as an array.
    Catalogue,
    /// This one, as an object.
    Only(Device),
}

impl DeviceList {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let header = [vec!["name"], limit_names(), vec!["DBCSR's file"]].concat();
        match self {
            Self::Catalogue => table::with_header(&header, Device::catalogue().map(|device| cells(&device))),
            Self::Only(device) => table::with_header(&header, [cells(device)]),
        }
    }
}

fn cells(device: &Device) -> Vec<String> {
    let mut cells = vec![device.name.clone()];
    cells.extend(device.limits.named_values().map(|(_, value)| value.to_string()));
    cells.push(device.dbcsr_file());
    cells
}

impl Serialize for DeviceList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Catalogue => serializer.collect_seq(Device::catalogue().map(|device| to_json(&device))),
            Self::Only(device) => to_json(device).serialize(serializer),
        }
    }
}
