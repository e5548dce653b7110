//! A device, as the library's lookup names it.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// The word that stands for "any other" at each level of a table.
pub(crate) const DEFAULT: &str = "default";
/// The length of the library's array for a name, which is as much as its lookup compares.
pub(crate) const NAME_BYTES: usize = 50;

/// An OpenCL device type, in the order of a table's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, VariantArray)]
pub enum DeviceType {
    /// A CPU.
    #[serde(rename = "CPU")]
    #[strum(serialize = "CPU")]
    Cpu,
    /// A GPU.
    #[serde(rename = "GPU")]
    #[strum(serialize = "GPU")]
    Gpu,
    /// An accelerator.
    #[serde(rename = "accelerator")]
    #[strum(serialize = "accelerator")]
    Accelerator,
    /// Any other type, and the type of the global default.
    #[serde(rename = "default")]
    #[strum(serialize = "default")]
    Other,
}

impl DeviceType {
    /// Its name in the library's headers.
    pub(crate) fn constant(self) -> &'static str {
        match self {
            Self::Cpu => "kDeviceTypeCPU",
            Self::Gpu => "kDeviceTypeGPU",
            Self::Accelerator => "kDeviceTypeAccelerator",
            Self::Other => "kDeviceTypeAll",
        }
    }
}

impl FromStr for DeviceType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_meant = |device_type: &Self| device_type.to_string().eq_ignore_ascii_case(text.trim());
        let found = Self::VARIANTS.iter().copied().find(is_meant);
        found.with_context(|| format!("{text:?} is no device type; write CPU, GPU or accelerator"))
    }
}

/// The four keys of the library's lookup.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Device {
    /// As the library shortens it: `NVIDIA`, not `NVIDIA Corporation`.
    pub(crate) vendor: String,
    #[serde(rename = "type")]
    pub(crate) device_type: DeviceType,
    /// Empty where the library knows none.
    pub(crate) architecture: String,
    /// In full, with any blanks that the driver puts around it.
    pub(crate) name: String,
}

fn first_bytes(name: &str) -> &[u8] {
    &name.as_bytes()[..name.len().min(NAME_BYTES)]
}

impl Device {
    /// Renames what a driver reports, as the library does.
    pub fn new(vendor: &str, device_type: DeviceType, architecture: &str, name: &str) -> Self {
        let vendor = match vendor {
            "Intel(R) Corporation" | "GenuineIntel" => "Intel",
            "Advanced Micro Devices, Inc." => "AMD",
            "NVIDIA Corporation" => "NVIDIA",
            other => other,
        };
        let architecture = match architecture {
            "gfx803" => "Fiji",
            "gfx900" => "Vega",
            DEFAULT => "",
            other => other,
        };
        let name = name.replacen("pthread-", "", 1);
        Self { vendor: vendor.into(), device_type, architecture: architecture.into(), name }
    }

    /// The part of the name that the lookup compares.
    pub(crate) fn key(&self) -> &[u8] {
        first_bytes(&self.name)
    }

    /// The name that the library's script puts into a table, since it trims names before it cuts them.
    fn trimmed_key(&self) -> &[u8] {
        first_bytes(self.name.trim()).trim_ascii()
    }

    /// Whether the two are one device.
    pub fn is(&self, other: &Self) -> bool {
        self.is_in_architecture_of(other) && (self.key() == other.key() || self.trimmed_key() == other.trimmed_key())
    }

    /// Whether vendor and type agree.
    pub(crate) fn is_in_block_of(&self, other: &Self) -> bool {
        self.vendor == other.vendor && self.device_type == other.device_type
    }

    /// Whether vendor, type and architecture agree, even if that is the empty one.
    pub(crate) fn is_in_architecture_of(&self, other: &Self) -> bool {
        self.is_in_block_of(other) && self.architecture == other.architecture
    }

    /// The name to put into a table, or why the lookup could never find it there.
    pub(crate) fn table_name(&self) -> Result<&str> {
        let advice = "override code, which `--code` writes, works for any name";
        ensure!(!self.vendor.is_empty() && self.vendor != DEFAULT, "{:?} cannot be a vendor in a table", self.vendor);
        let texts = [&self.vendor, &self.architecture, &self.name];
        ensure!(!texts.iter().any(|text| text.contains(char::is_control)), "{self}: it has a control character");
        let Ok(name) = str::from_utf8(self.key()) else {
            bail!("{:?}: the library cuts names at {NAME_BYTES} bytes, here within a character; {advice}", self.name)
        };
        ensure!(!name.is_empty() && name != DEFAULT, "{name:?} cannot be a device's name in a table");
        ensure!(
            !name.ends_with(' '),
            "{name:?}: the library's lookup never matches a name whose first {NAME_BYTES} bytes end in a blank; \
             {advice}"
        );
        Ok(name)
    }
}

impl Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { vendor, device_type, architecture, name } = self;
        let comma = if architecture.is_empty() { "" } else { ", " };
        let text = format!("{} ({vendor} {device_type}{comma}{architecture})", name.trim());
        out.write_str(&text.replace(char::is_control, "?"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{arm, nvidia};

    #[test]
    fn names_are_the_same_if_their_first_fifty_bytes_are_with_or_without_blanks() {
        let long = "x".repeat(NAME_BYTES);
        assert!(arm(&format!("{long}A")).is(&arm(&format!("{long}B"))));
        assert!(arm(&format!("  {long}")).is(&arm(&long)));
        assert!(!arm("Maple 1").is(&arm("Maple 2")));
        assert!(!nvidia("SM7.0", "Nutmeg").is(&nvidia("SM8.0", "Nutmeg")));
    }
}
