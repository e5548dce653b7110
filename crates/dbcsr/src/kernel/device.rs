//! GPUs: their limits, and the ones known by name.
//!
//! The catalogue's limits are those of the CUDA programming guide's table of compute capabilities
//! and of AMD's ISA guides; its rates are the vendors' peak figures for one die.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::kernel::Observation;

/// What a GPU offers a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Compute capability times ten (90 for sm_90); 0 on AMD.
    pub capability: u32,
    /// Threads in a warp or wavefront.
    pub warp: u32,
    /// Multiprocessors or compute units.
    pub multiprocessors: u32,
    /// Resident threads on one multiprocessor.
    pub threads: u32,
    /// Resident blocks on one multiprocessor.
    pub blocks: u32,
    /// 32-bit registers of one multiprocessor.
    pub registers: u32,
    /// Shared memory of one multiprocessor.
    pub shared_bytes: u32,
    /// Peak memory bandwidth.
    pub bandwidth_gbs: u32,
    /// Peak double-precision rate without matrix units.
    pub fp64_gflops: u32,
}

/// Each limit's name, with the least and the greatest value that is taken for a GPU's.
const FIELDS: [(&str, u32, u32); 9] = [
    ("capability", 0, 1000),
    ("warp", 32, 64),
    ("multiprocessors", 1, 10_000),
    ("threads", 1024, 16_384),
    ("blocks", 1, 256),
    ("registers", 32_768, 1 << 20),
    ("shared_bytes", 49_152, 1 << 24),
    ("bandwidth_gbs", 1, 1_000_000),
    ("fp64_gflops", 1, 10_000_000),
];

const CATALOGUE: [(&str, [u32; 9]); 15] = [
    ("K20X", [35, 32, 14, 2048, 16, 65_536, 49_152, 250, 1310]),
    ("K40", [35, 32, 15, 2048, 16, 65_536, 49_152, 288, 1430]),
    ("K80", [37, 32, 13, 2048, 16, 131_072, 114_688, 240, 1455]),
    ("P100", [60, 32, 56, 2048, 32, 65_536, 65_536, 732, 4700]),
    ("V100", [70, 32, 80, 2048, 32, 65_536, 98_304, 900, 7800]),
    ("A100", [80, 32, 108, 2048, 32, 65_536, 167_936, 1555, 9700]),
    ("H100", [90, 32, 132, 2048, 32, 65_536, 233_472, 3350, 33_500]),
    ("H200", [90, 32, 132, 2048, 32, 65_536, 233_472, 4800, 33_500]),
    ("GH200", [90, 32, 132, 2048, 32, 65_536, 233_472, 4000, 33_500]),
    ("B200", [100, 32, 148, 2048, 32, 65_536, 233_472, 7700, 37_000]),
    ("Mi50", [0, 64, 60, 2560, 16, 65_536, 65_536, 1024, 6600]),
    ("Mi100", [0, 64, 120, 2560, 32, 65_536, 65_536, 1229, 11_500]),
    ("Mi250", [0, 64, 104, 2048, 32, 131_072, 65_536, 1638, 22_600]),
    ("Mi300", [0, 64, 304, 2048, 32, 131_072, 65_536, 5300, 81_700]),
    ("Mi300A", [0, 64, 228, 2048, 32, 131_072, 65_536, 5300, 61_300]),
];
/// Names under which devices of the catalogue are sold too.
const ALIASES: [(&str, &str); 1] = [("Mi300X", "Mi300")];
/// Those for which DBCSR has a table's file.
const IN_DBCSR: [&str; 10] = ["K20X", "K40", "K80", "P100", "V100", "A100", "H100", "Mi50", "Mi100", "Mi250"];

/// A multiprocessor's registers are split among four schedulers, and a warp lives on one of them.
const SCHEDULERS: u32 = 4;

impl Limits {
    fn from_values(values: [u32; 9]) -> Self {
        let [capability, warp, multiprocessors, threads, blocks, registers, shared_bytes, bandwidth_gbs, fp64_gflops] =
            values;
        Self { capability, warp, multiprocessors, threads, blocks, registers, shared_bytes, bandwidth_gbs, fp64_gflops }
    }

    fn values(&self) -> [u32; 9] {
        [
            self.capability,
            self.warp,
            self.multiprocessors,
            self.threads,
            self.blocks,
            self.registers,
            self.shared_bytes,
            self.bandwidth_gbs,
            self.fp64_gflops,
        ]
    }

    /// Each limit's name and value.
    pub fn named_values(&self) -> [(&'static str, u32); 9] {
        std::array::from_fn(|index| (FIELDS[index].0, self.values()[index]))
    }

    /// Refuses limits that no GPU has.
    pub fn checked(self) -> Result<Self> {
        for ((name, low, high), value) in FIELDS.into_iter().zip(self.values()) {
            ensure!((low..=high).contains(&value), "the device limit {name} is {value}, outside {low}..{high}");
        }
        ensure!(self.warp.is_power_of_two(), "a warp has 32 or 64 threads, not {}", self.warp);
        Ok(self)
    }

    /// How unlike two devices are: 0 for equal limits, else the sum of their log ratios.
    pub fn distance(&self, other: &Self) -> f64 {
        let pairs = self.values().into_iter().zip(other.values());
        pairs.map(|(ours, theirs)| (f64::from(ours + 1) / f64::from(theirs + 1)).ln().abs()).sum()
    }

    /// The most registers that a thread may use if `blocks` blocks of `threads` are to be resident.
    pub fn register_cap(&self, threads: u32, blocks: u32) -> u32 {
        let warps = (threads.div_ceil(self.warp) * blocks).div_ceil(SCHEDULERS);
        (self.registers / (SCHEDULERS * self.warp * warps) / 8 * 8).clamp(8, 255)
    }

    /// Blocks that one multiprocessor holds at once.
    pub fn resident_blocks(&self, threads: u32, registers: u32, shared_bytes: u32) -> u32 {
        self.occupancy_limit(threads, registers, shared_bytes).1
    }

    /// What a multiprocessor runs out of first, and how many blocks it then holds.
    pub fn occupancy_limit(&self, threads: u32, registers: u32, shared_bytes: u32) -> (&'static str, u32) {
        let warps = self.registers / (SCHEDULERS * self.warp * registers.max(1).next_multiple_of(8)) * SCHEDULERS;
        // From sm_80 on, the driver keeps a kilobyte of shared memory for each block.
        let reserved = if self.capability >= 80 { 1024 } else { 0 };
        let by_shared = self.shared_bytes / (shared_bytes + reserved).next_multiple_of(128);
        let others = [
            ("threads", self.threads / threads),
            ("shared memory", by_shared),
            ("registers", warps / threads.div_ceil(self.warp)),
        ];
        let (limit, blocks) =
            others.into_iter().fold(("its limit of blocks", self.blocks), |a, b| if b.1 < a.1 { b } else { a });
        (limit, blocks.max(1))
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.named_values().map(|(name, value)| format!("{name}={value}")).join(" "))
    }
}

impl FromStr for Limits {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut values = [0; 9];
        for (slot, (name, ..)) in values.iter_mut().zip(FIELDS) {
            let mut pairs = text.split_whitespace().filter_map(|pair| pair.split_once('='));
            let value = pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).and_then(|(_, value)| value.parse().ok());
            *slot = value.with_context(|| format!("the device limits lack {name}=NUMBER"))?;
        }
        Self::from_values(values).checked()
    }
}

/// A kind of GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// Its name in the catalogue, or else the driver's.
    pub name: String,
    /// What it offers.
    pub limits: Limits,
}

impl Device {
    /// The devices that are known by name.
    pub fn catalogue() -> impl Iterator<Item = Self> {
        CATALOGUE.into_iter().map(|(name, values)| Self { name: name.into(), limits: Limits::from_values(values) })
    }

    /// The catalogue's device of this name, in any letter case.
    pub fn named(name: &str) -> Result<Self> {
        let alias = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name.trim()));
        let wanted = alias.map_or(name.trim(), |(_, known)| known);
        match Self::catalogue().find(|device| device.name.eq_ignore_ascii_case(wanted)) {
            Some(device) => Ok(device),
            None => bail!("unknown device {name:?}; known are {}", CATALOGUE.map(|(name, _)| name).join(", ")),
        }
    }

    /// The catalogue's device that a text such as `parameters_H100.json` has as one of its words.
    pub fn mentioned_in(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_alphanumeric()).find_map(|word| Self::named(word).ok())
    }

    /// The device that a driver describes. Variants with fewer multiprocessors keep their own name.
    pub fn reported(name: &str, limits: Limits) -> Self {
        let same_chip = |known: &Self| {
            (known.limits.capability, known.limits.multiprocessors) == (limits.capability, limits.multiprocessors)
        };
        Self::mentioned_in(name).filter(same_chip).unwrap_or_else(|| Self { name: name.into(), limits })
    }

    /// The devices of these rows and then the others, each once.
    pub fn of_data<'a>(
        rows: impl IntoIterator<Item = &'a Observation>,
        others: impl Iterator<Item = &'a Self>,
    ) -> Vec<Self> {
        let mut devices = Vec::new();
        for device in rows.into_iter().map(|row| &row.setup.device).chain(others) {
            if !devices.contains(device) {
                devices.push(device.clone());
            }
        }
        devices
    }

    /// Whether its name alone says what it is.
    pub fn is_in_catalogue(&self) -> bool {
        Self::catalogue().any(|known| known == *self)
    }

    /// The one of DBCSR's ten table files that serves this device.
    pub fn dbcsr_file(&self) -> String {
        let relative = match self.limits.capability {
            _ if self.is_in_catalogue() && IN_DBCSR.contains(&self.name.as_str()) => &self.name,
            90.. => "H100",
            80.. => "A100",
            70.. => "V100",
            60.. => "P100",
            1.. => "K80",
            0 => "Mi250",
        };
        format!("parameters_{relative}.json")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_survive_their_text_form() {
        for device in Device::catalogue() {
            assert_eq!(device.limits.to_string().parse::<Limits>().unwrap(), device.limits);
        }
        assert!("warp=32".parse::<Limits>().unwrap_err().to_string().contains("lack capability"));
    }

    #[test]
    fn registers_are_shared_out_by_scheduler() {
        let h100 = Device::named("h100").unwrap().limits;
        // 13 to 16 warps put four on a scheduler: 16,384 / (4 * 32) = 128.
        assert_eq!([8, 9, 13, 16, 17].map(|blocks| h100.register_cap(32, blocks)), [255, 168, 128, 128, 96]);
        assert_eq!(h100.resident_blocks(32, 159, 7096), 12);
        assert_eq!(h100.resident_blocks(32, 32, 40_000), 5);
    }

    #[test]
    fn a_variant_keeps_its_name_and_finds_its_relative() {
        let h100 = Device::named("H100").unwrap();
        assert_eq!(Device::reported("NVIDIA H100 80GB HBM3", Limits { bandwidth_gbs: 3352, ..h100.limits }), h100);
        let pcie = Device::reported("NVIDIA H100 PCIe", Limits { multiprocessors: 114, ..h100.limits });
        assert_eq!((pcie.name.as_str(), pcie.dbcsr_file().as_str()), ("NVIDIA H100 PCIe", "parameters_H100.json"));
        let consumer = Device::reported("GeForce RTX 4090", Limits { capability: 89, ..h100.limits });
        assert_eq!(consumer.dbcsr_file(), "parameters_A100.json");
        assert_eq!(Device::named("H200").unwrap().dbcsr_file(), "parameters_H100.json");
    }
}
