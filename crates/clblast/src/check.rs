//! What is wrong with tables and tuner files.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::known::{Copies, Known};
use crate::{Corpus, Device, Limits, Origin, Slot, Table, Version};

/// A row or block that should not be there.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// The header, or the kind of tuner file.
    pub file: String,
    /// The line in a header.
    pub line: Option<usize>,
    /// Whose row it is; a default row has the name `default`.
    pub device: Device,
    /// What is wrong.
    pub reason: String,
}

/// The result of a check.
#[derive(Debug, Default, Serialize)]
pub struct Check {
    /// The headers read.
    pub tables: usize,
    /// The tuner files read.
    pub tuner_files: usize,
    /// The headers' rows for named devices.
    pub device_rows: usize,
    /// Those of them that are marked as predicted.
    pub predicted_rows: usize,
    /// The headers' default rows.
    pub default_rows: usize,
    /// Rows that break a rule or a limit, and global defaults that are missing.
    pub illegal: Vec<Finding>,
    /// Rows and blocks that the lookup never reaches, because an equal key comes first.
    pub duplicates: Vec<Finding>,
    /// Devices that were not both tuned.
    pub copies: Vec<Copies>,
}

impl Check {
    /// Checks every row against its family's rules, these limits and this release.
    pub fn new(corpus: &Corpus, limits: Limits, version: Version) -> Self {
        let mut check = Self { tables: corpus.tables.len(), tuner_files: corpus.runs.len(), ..Self::default() };
        let objection = |slot: Slot, row: &[u32]| {
            let reason = limits.objection(slot, row).or_else(|| version.objection(slot.family, row))?;
            Some(format!("{reason}: {}", slot.family.spell(row)))
        };
        for table in &corpus.tables {
            check.table(table, objection);
        }
        // A stage of xdot has only half a row.
        for run in corpus.runs.iter().filter(|run| run.slot.family != crate::Family::Xdot || !run.best.contains(&0)) {
            let (file, device) = (format!("a tuner file for {}", run.slot), run.device.clone());
            check.illegal.extend(objection(run.slot, &run.best).map(|reason| Finding {
                file,
                line: None,
                device,
                reason,
            }));
        }
        let known = Known::all(corpus);
        for (index, one) in known.iter().enumerate() {
            check.copies.extend(known[index + 1..].iter().filter_map(|other| one.copy_of(other)));
        }
        check
    }

    fn table(&mut self, table: &Table, objection: impl Fn(Slot, &[u32]) -> Option<String>) {
        let file = table.source.as_ref().map_or_else(|| table.place(), |(file, _)| file.clone()).display().to_string();
        let finding = |line, device, reason| Finding { file: file.clone(), line, device, reason };
        let mut blocks = BTreeSet::new();
        for block in &table.blocks {
            let (new_block, mut architectures) = (blocks.insert((&block.vendor, block.kind)), BTreeSet::new());
            for architecture in &block.architectures {
                let (new_architecture, mut names) = (architectures.insert(&architecture.name), BTreeSet::new());
                for entry in &architecture.entries {
                    let here = |reason| finding(Some(entry.line), block.device(architecture, entry), reason);
                    *(if entry.is_default() { &mut self.default_rows } else { &mut self.device_rows }) += 1;
                    self.predicted_rows += usize::from(!entry.is_default() && entry.origin() == Origin::Predicted);
                    self.illegal.extend(objection(table.slot, &entry.row).map(here));
                    let levels = [
                        (new_block, "vendor"),
                        (new_architecture, "architecture"),
                        (names.insert(&entry.name), "name"),
                    ];
                    let repeated = levels.iter().find(|(new, _)| !new);
                    self.duplicates.extend(repeated.map(|(_, key)| here(format!("never used: its {key} came before"))));
                }
            }
        }
        let stranger = Device::new("default", crate::DeviceType::Other, "", "default");
        if table.lookup(&stranger, &[]).is_none() {
            self.illegal.push(finding(None, stranger, "the global default row is missing".into()));
        }
    }
}
