//! A device, as the library's lookup names it.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};

/// The word that stands for "any other" at each level of a table.
pub(crate) const DEFAULT: &str = "default";
/// The lookup compares this many bytes of a name.
pub(crate) const NAME_BYTES: usize = 50;

/// An OpenCL device type, in the order of a table's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DeviceType {
    /// A CPU.
    #[serde(rename = "CPU")]
    Cpu,
    /// A GPU.
    #[serde(rename = "GPU")]
    Gpu,
    /// An accelerator.
    #[serde(rename = "accelerator")]
    Accelerator,
    /// Any other type, and the type of the global default.
    #[serde(rename = "default")]
    Other,
}

impl DeviceType {
    pub(crate) const ALL: [Self; 4] = [Self::Cpu, Self::Gpu, Self::Accelerator, Self::Other];

    pub(crate) fn name(self) -> &'static str {
        ["CPU", "GPU", "accelerator", DEFAULT][self as usize]
    }

    pub(crate) fn constant(self) -> &'static str {
        ["kDeviceTypeCPU", "kDeviceTypeGPU", "kDeviceTypeAccelerator", "kDeviceTypeAll"][self as usize]
    }
}

impl FromStr for DeviceType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text.trim()));
        found.with_context(|| format!("{text:?} is no device type; write CPU, GPU or accelerator"))
    }
}

/// The four keys of the library's lookup.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Device {
    /// As the library shortens it: `NVIDIA`, not `NVIDIA Corporation`.
    pub vendor: String,
    /// The OpenCL device type.
    #[serde(rename = "type")]
    pub kind: DeviceType,
    /// Empty where the library knows none.
    pub architecture: String,
    /// In full, with any blanks that the driver puts around it.
    pub name: String,
}

impl Device {
    /// Renames what a driver reports, as the library does.
    pub fn new(vendor: &str, kind: DeviceType, architecture: &str, name: &str) -> Self {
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
        Self { vendor: vendor.into(), kind, architecture: architecture.into(), name: name.replacen("pthread-", "", 1) }
    }

    /// The part of the name that the lookup compares.
    pub(crate) fn key(&self) -> &[u8] {
        &self.name.as_bytes()[..self.name.len().min(NAME_BYTES)]
    }

    /// Whether the two are one device. The library's script trims names before it cuts them.
    pub fn is(&self, other: &Self) -> bool {
        let trimmed = |name: &'_ str| name.trim().bytes().take(NAME_BYTES).collect::<Vec<_>>().trim_ascii().to_vec();
        self.shares_block(other)
            && self.architecture == other.architecture
            && (self.key() == other.key() || trimmed(&self.name) == trimmed(&other.name))
    }

    /// Whether vendor and type agree.
    pub(crate) fn shares_block(&self, other: &Self) -> bool {
        self.vendor == other.vendor && self.kind == other.kind
    }

    /// The name to put into a table, or why the lookup could never find it there.
    pub fn table_name(&self) -> Result<&str> {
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
            "{name:?}: the library's lookup never matches a name whose first {NAME_BYTES} bytes end in a blank; {advice}"
        );
        Ok(name)
    }
}

impl Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let comma = if self.architecture.is_empty() { "" } else { ", " };
        let text = format!("{} ({} {}{comma}{})", self.name.trim(), self.vendor, self.kind.name(), self.architecture);
        out.write_str(&text.replace(char::is_control, "?"))
    }
}

/// Text as a string literal of C and C++, in ASCII.
pub(crate) fn literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        // Two question marks begin a trigraph.
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", String::from_iter(text.bytes().map(escape)))
}
