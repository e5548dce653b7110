//! Writing a device's rows into headers and override code.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::device::Device;
use crate::formats::{ChosenRow, DeviceRows, Language, Origin};
use crate::gate::{self, Planned};
use crate::knowledge::Knowledge;
use crate::merge::Additions;
use crate::model::Census;
use crate::space::{Slot, Version};

/// Where a device's rows go.
#[derive(Clone, Debug, Default)]
pub struct Destinations {
    /// The folder for the updated headers.
    pub headers: Option<PathBuf>,
    /// Files of override code, each in the language of its name's ending.
    pub code: Vec<PathBuf>,
}

/// The headers and the code of one device.
pub(crate) struct Outputs<'a> {
    pub device: &'a Device,
    pub destinations: &'a Destinations,
    pub knowledge: &'a Knowledge,
    /// The release that the rows are for.
    pub version: Version,
}

impl Outputs<'_> {
    /// Fails now if writing the rows of these tables would, or writing the command's `other` files.
    pub fn prepare(&self, slots: &[Slot], other: impl IntoIterator<Item = Planned>) -> Result<()> {
        let mut planned = Vec::new();
        if let Some(folder) = &self.destinations.headers {
            self.device.table_name()?;
            let tables = slots.iter().filter_map(|&slot| self.knowledge.tables.table(slot));
            planned.extend(tables.map(|table| Planned::header(folder, table)));
            ensure!(
                !planned.is_empty(),
                "there is no header to update for these families; name CLBlast's with --merge"
            );
        }
        planned.extend(other);
        for path in &self.destinations.code {
            Language::of(path)?;
            planned.push(Planned::file(path));
        }
        gate::prepare(&planned, &self.knowledge.model.corpus.files)
    }

    /// Writes the headers of these rows with the rows in them, and those of the `kept` tables as they are.
    fn write_tables(&self, folder: &Path, rows: &[ChosenRow], kept: &[Slot]) -> Result<()> {
        let release = self.knowledge.tables.release();
        let device = self.device.seen_by(release);
        if device != *self.device {
            log::warn!("the release of these headers does not tell Adrenos apart, so the rows are for {device}");
        }
        let corpus = &self.knowledge.model.corpus;
        // Only tuner files give defaults, or record a fault.
        let has_timings = !corpus.tuner_files.is_empty() || !corpus.exclusions.is_empty();
        let known = if has_timings { Census::of(corpus)?.devices } else { Vec::new() };
        let additions = Additions::new(corpus, &known, self.version, release);
        let mut written = 0;
        for ChosenRow { slot, row, origin } in rows {
            let Some(mut table) = self.knowledge.tables.table(*slot).cloned() else { continue };
            let is_changed = table.insert(&device, row, *origin)?;
            if is_changed && *origin == Origin::Tuned {
                additions.compute_defaults(&mut table);
            }
            if !is_changed && let Some(kept) = table.own_entry(&device).filter(|kept| kept.row != *row) {
                match additions.objection(self.device, *slot, &kept.row) {
                    Some(fault) => {
                        log::warn!("{slot}: the header keeps the device's row, although {fault}; use --code")
                    }
                    None => log::warn!("{slot}: the header keeps the device's row, which was better tested"),
                }
            }
            table.write_into(folder)?;
            written += 1;
        }
        for table in kept.iter().filter_map(|&slot| self.knowledge.tables.table(slot)) {
            table.clone().write_into(folder)?;
            written += 1;
        }
        log::info!("Wrote {written} headers to {}.", folder.display());
        Ok(())
    }

    pub fn write(&self, rows: &[ChosenRow]) -> Result<()> {
        self.write_beside_kept(rows, &[])
    }

    /// The same, with the headers of the tables in which the library's row is `kept`.
    pub fn write_beside_kept(&self, rows: &[ChosenRow], kept: &[Slot]) -> Result<()> {
        if let Some(folder) = &self.destinations.headers {
            self.write_tables(folder, rows, kept)?;
        }
        for path in &self.destinations.code {
            Language::of(path)?.write(path, &[DeviceRows { device: self.device, rows, version: self.version }])?;
            log::info!("Wrote {}.", path.display());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::Corpus;
    use crate::model::Model;
    use crate::space::Family;
    use crate::testing::{arm, table_of};

    const GEMV: Slot = Slot::single(Family::Xgemv);

    fn knowledge() -> Knowledge {
        let tables = Corpus { tables: vec![table_of(&[(arm("Maple"), [32, 1])])], ..Corpus::default() };
        Knowledge { model: Model::train(tables.clone(), 0).unwrap(), tables }
    }

    #[test]
    fn a_measured_row_goes_into_the_code_but_leaves_a_tuned_one_in_the_header() {
        let folder = tempfile::tempdir().unwrap();
        let code = folder.path().join("rows.py");
        let destinations = Destinations { headers: Some(folder.path().into()), code: vec![code.clone()] };
        let knowledge = knowledge();
        let outputs = Outputs {
            device: &arm("Maple"),
            destinations: &destinations,
            knowledge: &knowledge,
            version: Version::NEWEST,
        };
        outputs.prepare(&[GEMV], []).unwrap();
        outputs.write(&[ChosenRow { slot: GEMV, row: vec![64, 2], origin: Origin::Measured }]).unwrap();

        let header = std::fs::read_to_string(folder.path().join("xgemv/xgemv_32.hpp")).unwrap();
        assert_eq!(header, knowledge.tables.tables[0].text());
        let call =
            "        pyclblast.override_parameters(device, \"Xgemv\", 32, {\"WGS1\": 64, \"WPT1\": 2})  # measured\n";
        assert!(std::fs::read_to_string(code).unwrap().ends_with(call));
    }

    #[test]
    fn headers_are_refused_for_families_that_have_none() {
        let destinations = Destinations { headers: Some("unused".into()), code: Vec::new() };
        let outputs = Outputs {
            device: &arm("Maple"),
            destinations: &destinations,
            knowledge: &knowledge(),
            version: Version::NEWEST,
        };
        let refusal = outputs.prepare(&[Slot::single(Family::Copy)], []).unwrap_err();
        assert!(refusal.to_string().starts_with("there is no header to update"));
    }
}
