//! Writing a device's rows into headers and override code.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{check_output, write_whole};

use crate::device::Device;
use crate::formats::{ChosenRow, Language, Origin, Table};
use crate::knowledge::Knowledge;
use crate::merge::Additions;
use crate::space::{Slot, Version};

/// Makes the folders for these files, and refuses any file that is an input or cannot be written.
pub(crate) fn prepare_folder(
    folder: &Path,
    places: impl IntoIterator<Item = PathBuf>,
    inputs: &[PathBuf],
) -> Result<()> {
    for place in places {
        let path = folder.join(place);
        let parent = path.parent().unwrap_or(folder);
        std::fs::create_dir_all(parent).with_context(|| format!("{}: cannot make this folder", parent.display()))?;
        // A file that is not there yet is no input, and resolving a hundred inputs for each would be slow.
        let inputs = if path.exists() { inputs } else { &[] };
        check_output(&path, inputs)?;
    }
    Ok(())
}

/// Writes each header to its place in the folder.
pub(crate) fn write_tables(folder: &Path, tables: &[Table]) -> Result<()> {
    for table in tables {
        write_whole(&folder.join(table.place()), table.text())?;
    }
    log::info!("Wrote {} headers to {}.", tables.len(), folder.display());
    Ok(())
}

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
}

impl Outputs<'_> {
    /// The newest release that the headers to be written could be for, if they are old.
    pub fn old_release(&self) -> Option<Version> {
        let is_old = |slot| self.knowledge.tables.table(slot).is_some_and(Table::is_old);
        let writes_old_headers = self.destinations.headers.is_some() && Slot::all().any(is_old);
        writes_old_headers.then_some(Version::LAST_FAULTY)
    }

    /// Fails now if writing the rows of these tables would.
    pub fn prepare(&self, slots: &[Slot]) -> Result<()> {
        let inputs = &self.knowledge.model.corpus.files;
        for path in &self.destinations.code {
            Language::of(path)?;
            check_output(path, inputs)?;
        }
        if let Some(folder) = &self.destinations.headers {
            self.device.table_name()?;
            let tables = slots.iter().filter_map(|&slot| self.knowledge.tables.table(slot));
            let places: Vec<PathBuf> = tables.map(Table::place).collect();
            ensure!(!places.is_empty(), "there is no header to update for these families; name CLBlast's with --merge");
            prepare_folder(folder, places, inputs)?;
        }
        Ok(())
    }

    /// The headers of these rows, with the rows in them.
    fn updated_tables(&self, rows: &[ChosenRow]) -> Result<Vec<Table>> {
        let additions = Additions::new(&self.knowledge.model.corpus);
        let mut tables = Vec::new();
        for ChosenRow { slot, row, origin } in rows {
            let Some(mut table) = self.knowledge.tables.table(*slot).cloned() else { continue };
            let is_changed = table.insert(self.device, row, *origin)?;
            if is_changed && *origin == Origin::Tuned {
                additions.compute_defaults(&mut table);
            }
            if !is_changed && table.lookup(self.device, &[]).is_some_and(|kept| kept.row != row) {
                log::warn!("{slot}: the header keeps the device's row, which was better tested");
            }
            tables.push(table);
        }
        Ok(tables)
    }

    pub fn write(&self, rows: &[ChosenRow]) -> Result<()> {
        if let Some(folder) = &self.destinations.headers {
            write_tables(folder, &self.updated_tables(rows)?)?;
        }
        for path in &self.destinations.code {
            write_whole(path, Language::of(path)?.source(self.device, rows))?;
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
        let outputs = Outputs { device: &arm("Maple"), destinations: &destinations, knowledge: &knowledge };
        outputs.prepare(&[GEMV]).unwrap();
        outputs.write(&[ChosenRow { slot: GEMV, row: vec![64, 2], origin: Origin::Measured }]).unwrap();

        let header = std::fs::read_to_string(folder.path().join("xgemv/xgemv_32.hpp")).unwrap();
        assert_eq!(header, knowledge.tables.tables[0].text());
        let call =
            "    pyclblast.override_parameters(device, \"Xgemv\", 32, {\"WGS1\": 64, \"WPT1\": 2})  # measured\n";
        assert!(std::fs::read_to_string(code).unwrap().ends_with(call));
    }

    #[test]
    fn headers_are_refused_for_families_that_have_none() {
        let destinations = Destinations { headers: Some("unused".into()), code: Vec::new() };
        let outputs = Outputs { device: &arm("Maple"), destinations: &destinations, knowledge: &knowledge() };
        let refusal = outputs.prepare(&[Slot::single(Family::Copy)]).unwrap_err();
        assert!(refusal.to_string().starts_with("there is no header to update"));
    }
}
