//! One of the library's table headers: its blocks, its lookup, and where a new device goes.

mod read;
mod write;

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::device::DEFAULT;
use crate::{Device, DeviceType, Row, Slot};

/// Where a row comes from. Only tuned rows are learnt from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Never run on its device.
    Predicted,
    /// The fastest of a few candidates.
    Measured,
    /// The winner of the library's own search.
    Tuned,
}

impl Origin {
    /// The word for it.
    pub fn name(self) -> &'static str {
        ["predicted", "measured", "tuned"][self as usize]
    }

    /// The comment that marks a row.
    fn comment(self) -> String {
        if self == Self::Tuned { String::new() } else { format!("// {} by kernelseer", self.name()) }
    }
}

/// A device's row, or a default row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// Without its padding.
    pub name: String,
    pub row: Row,
    /// The comment at the end of its line.
    pub comment: String,
    /// Whole lines of comment before it.
    pub remarks: Vec<String>,
    #[serde(skip)]
    pub line: usize,
}

impl Entry {
    fn new(name: &str, row: &[u32], origin: Origin) -> Self {
        Self { name: name.into(), row: row.into(), comment: origin.comment(), remarks: Vec::new(), line: 0 }
    }

    pub fn is_default(&self) -> bool {
        self.name == DEFAULT
    }

    pub fn origin(&self) -> Origin {
        let comment = self.comment.to_lowercase();
        let marks = |origin: &Origin| comment.contains(&origin.comment()[3..]);
        [Origin::Predicted, Origin::Measured].into_iter().find(marks).unwrap_or(Origin::Tuned)
    }

    pub fn set(&mut self, row: &[u32], origin: Origin) {
        if (&self.row[..], self.origin()) != (row, origin) {
            (self.row, self.comment) = (row.into(), origin.comment());
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Architecture {
    pub name: String,
    pub entries: Vec<Entry>,
}

/// Every row of these architectures, with the one that it is in.
fn entries_of(architectures: &[Architecture]) -> impl Iterator<Item = (&Architecture, &Entry)> {
    architectures.iter().flat_map(|one| one.entries.iter().map(move |entry| (one, entry)))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Block {
    pub vendor: String,
    pub kind: DeviceType,
    pub comment: String,
    pub architectures: Vec<Architecture>,
}

impl Block {
    pub fn is_global(&self) -> bool {
        self.vendor == DEFAULT && self.kind == DeviceType::Other
    }

    /// Whether devices without an architecture form one of their own, which sorts first. For these
    /// two vendors they are listed with the vendor's default.
    pub fn has_empty_architecture(&self) -> bool {
        !["AMD", "NVIDIA"].contains(&self.vendor.as_str())
    }

    pub fn device(&self, architecture: &Architecture, entry: &Entry) -> Device {
        let architecture = if architecture.name == DEFAULT { String::new() } else { architecture.name.clone() };
        Device { vendor: self.vendor.clone(), kind: self.kind, architecture, name: entry.name.clone() }
    }

    /// The architecture of this name, which is made with `default` as its only row if it is new.
    fn architecture(&mut self, name: &str, default: &Entry) -> &mut Architecture {
        let name = if name.is_empty() && !self.has_empty_architecture() { DEFAULT } else { name };
        let printed = if name.is_empty() { DEFAULT } else { name };
        let index = self.architectures.iter().position(|old| old.name == printed).unwrap_or_else(|| {
            let is_empty = |old: &Architecture| {
                old.name == DEFAULT && self.has_empty_architecture() && !old.entries.iter().all(Entry::is_default)
            };
            let later = |old: &Architecture| !is_empty(old) && old.name.as_str() > name;
            let index = self.architectures.iter().position(later).unwrap_or(self.architectures.len());
            self.architectures.insert(index, Architecture { name: printed.into(), entries: vec![default.clone()] });
            index
        });
        &mut self.architectures[index]
    }
}

/// The step of the lookup that gave a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LookupStep {
    /// The device's own row.
    Device,
    /// Its architecture's default.
    Architecture,
    /// The row of a device with the same name and no architecture, which is probably another one.
    Namesake,
    /// The default of its vendor and type.
    Vendor,
    /// The default of all devices.
    Global,
}

impl LookupStep {
    /// A few words for it.
    pub fn name(self) -> &'static str {
        ["own row", "architecture default", "namesake's row", "vendor default", "global default"][self as usize]
    }
}

/// The rows of all devices for one family and precision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// What it is for.
    pub slot: Slot,
    /// The lines before the definition, and those after it.
    preamble: Vec<String>,
    ending: Vec<String>,
    crlf: bool,
    pub(crate) blocks: Vec<Block>,
    /// The file that it was read from, and that file's place within the folder that was named.
    #[serde(skip)]
    pub(crate) source: Option<(PathBuf, PathBuf)>,
}

impl Table {
    /// Where it goes within a folder of tables.
    pub fn place(&self) -> PathBuf {
        let usual = || format!("{}/{}.hpp", self.slot.family, self.slot).into();
        self.source.as_ref().map_or_else(usual, |(_, place)| place.clone())
    }

    /// Whether its layout is that of the releases up to 1.6.3.
    pub fn is_old(&self) -> bool {
        !self.preamble.iter().any(|line| line.trim_start().starts_with("#include"))
    }

    /// Every row, defaults included, with the device that its place spells.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (Device, &Entry)> {
        self.blocks.iter().flat_map(|block| {
            entries_of(&block.architectures).map(|(architecture, entry)| (block.device(architecture, entry), entry))
        })
    }

    /// The place of each default row, with the tuned devices whose timings it is computed from.
    pub(crate) fn defaults(&self) -> Vec<([usize; 3], Vec<Device>)> {
        let members = |block: &Block, architectures: &[Architecture]| {
            let tuned =
                entries_of(architectures).filter(|(_, entry)| !entry.is_default() && entry.origin() == Origin::Tuned);
            Vec::from_iter(tuned.map(|(one, entry)| block.device(one, entry)))
        };
        let mut defaults = Vec::new();
        for (first, block) in self.blocks.iter().enumerate() {
            for (second, architecture) in block.architectures.iter().enumerate() {
                let own = members(block, std::slice::from_ref(architecture));
                let group = if block.is_global() {
                    self.blocks.iter().flat_map(|block| members(block, &block.architectures)).collect()
                } else if architecture.name == DEFAULT && (own.is_empty() || !block.has_empty_architecture()) {
                    members(block, &block.architectures)
                } else {
                    own
                };
                let third = architecture.entries.iter().position(Entry::is_default);
                defaults.extend(third.map(|third| ([first, second, third], group)));
            }
        }
        defaults
    }

    /// The row that the library gives a device, as if the rows of `absent` devices were not there.
    /// An architecture whose devices are all absent has no default either, nor has such a vendor.
    pub fn lookup(&self, device: &Device, absent: &[&Device]) -> Option<(&Row, LookupStep)> {
        let is_absent = |block: &Block, architecture: &Architecture, entry: &Entry| {
            !absent.is_empty() && absent.iter().any(|gone| gone.is(&block.device(architecture, entry)))
        };
        let is_emptied = |block: &Block, architectures: &[Architecture]| {
            let mut rows = entries_of(architectures).filter(|(_, entry)| !entry.is_default()).peekable();
            rows.peek().is_some() && rows.all(|(one, entry)| is_absent(block, one, entry))
        };
        let own = self.blocks.iter().find(|block| block.vendor == device.vendor && block.kind == device.kind);
        let own = own.filter(|block| !is_emptied(block, &block.architectures));
        let named = if device.architecture.is_empty() { LookupStep::Device } else { LookupStep::Namesake };
        let steps = [
            (own, device.architecture.as_str(), [LookupStep::Device, LookupStep::Architecture]),
            (own, DEFAULT, [named, LookupStep::Vendor]),
            (self.blocks.iter().find(|block| block.is_global()), DEFAULT, [named, LookupStep::Global]),
        ];
        steps.into_iter().find_map(|(block, name, [by_name, by_default])| {
            let (block, architecture) = (block?, block?.architectures.iter().find(|one| one.name == name)?);
            if name != DEFAULT && is_emptied(block, std::slice::from_ref(architecture)) {
                return None;
            }
            let entries = || architecture.entries.iter();
            let own = entries().find(|e| e.name.as_bytes() == device.key() && !is_absent(block, architecture, e));
            let default = || entries().find(|entry| entry.is_default()).map(|entry| (&entry.row, by_default));
            own.map(|entry| (&entry.row, by_name)).or_else(default)
        })
    }

    /// The block of a vendor and type, which is made if it is new.
    fn block(&mut self, vendor: &str, kind: DeviceType) -> &mut Block {
        let index = self.blocks.iter().position(|old| old.vendor == vendor && old.kind == kind).unwrap_or_else(|| {
            let later = |old: &Block| (old.vendor.as_str(), old.kind) > (vendor, kind);
            let index = self.blocks.iter().position(later).unwrap_or(self.blocks.len());
            let comment = if vendor == DEFAULT { "// Default".into() } else { format!("// {vendor} {}s", kind.name()) };
            self.blocks.insert(index, Block { vendor: vendor.into(), kind, comment, architectures: Vec::new() });
            index
        });
        &mut self.blocks[index]
    }

    /// Gives a device its row, where the library's script would put it, and says whether that changed
    /// anything. A row is never replaced by one of a lesser origin. Defaults are kept, but a level
    /// that has none takes this row, and so does a default that was copied from the row replaced.
    pub fn insert(&mut self, device: &Device, row: &[u32], origin: Origin) -> Result<bool> {
        let name = device.table_name()?;
        let old = self.entries().find(|(other, entry)| other.is(device) && entry.name == name);
        let old = old.map(|(_, entry)| (entry.row.clone(), entry.origin()));
        if old.as_ref().is_some_and(|old| old.1 > origin || (&old.0[..], old.1) == (row, origin)) {
            return Ok(false);
        }
        let default = Entry::new(DEFAULT, row, origin);
        let follow = |architecture: &mut Architecture| {
            let is_copy = |entry: &&mut Entry| {
                entry.is_default()
                    && entry.origin() != Origin::Tuned
                    && (entry.origin() < origin || old == Some((entry.row.clone(), entry.origin())))
            };
            architecture.entries.iter_mut().filter(is_copy).for_each(|entry| entry.set(row, origin));
        };
        let block = self.block(&device.vendor, device.kind);
        let architecture = block.architecture(&device.architecture, &default);
        follow(architecture);
        let entries = &mut architecture.entries;
        if let Some(entry) = entries.iter_mut().find(|entry| entry.name == name) {
            entry.set(row, origin);
        } else {
            // Names were sorted with their leading blanks and then trimmed, so some come early.
            let sorted = entries.windows(2).rposition(|pair| pair[0].name > pair[1].name).map_or(0, |last| last + 1);
            let index = sorted + entries[sorted..].partition_point(|entry| entry.name.as_str() < name);
            entries.insert(index, Entry::new(name, row, origin));
        }
        follow(block.architecture(DEFAULT, &default));
        follow(self.block(DEFAULT, DeviceType::Other).architecture(DEFAULT, &default));
        Ok(true)
    }
}
