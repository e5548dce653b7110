//! A kind of GPU: finding it by name, and the table of DBCSR's that serves it.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::catalogue::{CATALOGUE, KnownGpu};
use super::limits::Limits;

/// A kind of GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// Its name in the catalogue, or else the driver's.
    pub name: String,
    /// What it offers.
    pub limits: Limits,
}

impl Device {
    fn of(known: &KnownGpu) -> Self {
        Self { name: known.name.into(), limits: known.limits }
    }

    /// The devices that are known by name.
    pub fn catalogue() -> impl Iterator<Item = Self> {
        CATALOGUE.iter().map(Self::of)
    }

    /// The catalogue's device of this name, in any letter case.
    pub fn named(name: &str) -> Result<Self> {
        let is_wanted = |spelling: &str| spelling.eq_ignore_ascii_case(name.trim());
        let found = CATALOGUE.iter().find(|known| is_wanted(known.name) || known.alias.is_some_and(is_wanted));
        let Some(known) = found else {
            let names: Vec<&str> = CATALOGUE.iter().map(|known| known.name).collect();
            bail!("unknown device {name:?}; known are {}", names.join(", "));
        };
        Ok(Self::of(known))
    }

    /// The catalogue's device that a text such as `parameters_H100.json` has as one of its words.
    pub fn mentioned_in(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_alphanumeric()).find_map(|word| Self::named(word).ok())
    }

    /// The device that a driver describes. Variants with fewer multiprocessors keep their own name.
    pub fn reported(name: &str, limits: Limits) -> Self {
        let is_same_chip = |known: &Self| {
            known.limits.capability == limits.capability && known.limits.multiprocessors == limits.multiprocessors
        };
        Self::mentioned_in(name).filter(is_same_chip).unwrap_or_else(|| Self { name: name.into(), limits })
    }

    /// Each of these once, in the order in which they first appear.
    pub fn distinct<'a>(devices: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut distinct = Vec::new();
        for device in devices {
            if !distinct.contains(device) {
                distinct.push(device.clone());
            }
        }
        distinct
    }

    fn in_catalogue(&self) -> Option<&'static KnownGpu> {
        CATALOGUE.iter().find(|known| known.name == self.name && known.limits == self.limits)
    }

    /// Whether its name alone says what it is.
    pub fn is_in_catalogue(&self) -> bool {
        self.in_catalogue().is_some()
    }

    /// The one of DBCSR's ten table files that serves this device.
    pub fn dbcsr_file(&self) -> String {
        let name = match self.in_catalogue() {
            Some(known) if known.has_dbcsr_file => known.name,
            _ => self.relative_in_dbcsr(),
        };
        format!("parameters_{name}.json")
    }

    fn relative_in_dbcsr(&self) -> &'static str {
        match self.limits.capability {
            90.. => "H100",
            80.. => "A100",
            70.. => "V100",
            60.. => "P100",
            1.. => "K80",
            0 => "Mi250",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_found_by_its_alias_too() {
        assert_eq!(Device::named(" mi300x ").unwrap().name, "Mi300");
    }

    #[test]
    fn a_variant_keeps_its_name_and_finds_its_relative() {
        let h100 = Device::named("H100").unwrap();
        assert_eq!(Device::reported("NVIDIA H100 80GB HBM3", Limits { bandwidth_gbs: 3352, ..h100.limits }), h100);
        let pcie = Device::reported("NVIDIA H100 PCIe", Limits { multiprocessors: 114, ..h100.limits });
        assert_eq!(pcie.name, "NVIDIA H100 PCIe");
        assert_eq!(pcie.dbcsr_file(), "parameters_H100.json");
        let consumer = Device::reported("GeForce RTX 4090", Limits { capability: 89, ..h100.limits });
        assert_eq!(consumer.dbcsr_file(), "parameters_A100.json");
        assert_eq!(Device::named("H200").unwrap().dbcsr_file(), "parameters_H100.json");
    }
}
