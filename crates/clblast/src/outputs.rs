//! Writing a device's rows: as headers, tuner files and override code.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernelseer_clblast::{Additions, Corpus, Device, Language, Origin, Row, Run, Slot, Table, Version};
use kernelseer_core::files::{check_output, write_whole};

use crate::cli::console::note;

/// Makes the folders for these files, and refuses any file that is an input or cannot be written.
pub fn prepare(folder: &Path, places: impl IntoIterator<Item = PathBuf>, inputs: &[PathBuf]) -> Result<()> {
    for path in places.into_iter().map(|place| folder.join(place)) {
        let parent = path.parent().unwrap_or(folder);
        std::fs::create_dir_all(parent).with_context(|| format!("{}: cannot make this folder", parent.display()))?;
        check_output(&path, inputs.iter().filter(|input| path.exists() && input.exists()))?;
    }
    Ok(())
}

pub fn write_tables(folder: &Path, tables: &[Table]) -> Result<()> {
    tables.iter().try_for_each(|table| write_whole(&folder.join(table.place()), table.text()))?;
    note(format!("Wrote {} headers to {}.", tables.len(), folder.display()));
    Ok(())
}

/// Where a device's rows go.
pub struct Outputs<'a> {
    pub device: &'a Device,
    pub headers: Option<&'a Path>,
    pub tuner_files: Option<&'a Path>,
    pub code: &'a [PathBuf],
    /// The tables to update.
    pub tables: &'a Corpus,
    /// All that was read.
    pub read: &'a Corpus,
}

impl Outputs<'_> {
    /// The newest release that the headers to be written could be for, if they are old.
    pub fn old_release(&self) -> Option<Version> {
        let is_old = |slot| self.tables.table(slot).is_some_and(Table::is_old);
        (self.headers.is_some() && Slot::all().any(is_old)).then_some(Version::LAST_FAULTY)
    }

    /// Fails now if writing would.
    pub fn prepare(&self, slots: &[Slot]) -> Result<()> {
        for path in self.code {
            Language::of(path)?;
            check_output(path, &self.read.files)?;
        }
        if let Some(folder) = self.headers {
            self.device.table_name()?;
            let places = Vec::from_iter(slots.iter().filter_map(|&slot| self.tables.table(slot)).map(Table::place));
            ensure!(!places.is_empty(), "there is no header to update for these families; name CLBlast's with --merge");
            prepare(folder, places, &self.read.files)?;
        }
        self.tuner_files.map_or(Ok(()), |folder| {
            prepare(folder, slots.iter().map(|&slot| Run::file_name(slot).into()), &self.read.files)
        })
    }

    pub fn write_run(&self, slot: Slot, run: &Run) -> Result<()> {
        self.tuner_files.map_or(Ok(()), |folder| write_whole(&folder.join(Run::file_name(slot)), run.text()))
    }

    /// Writes the headers and the code.
    pub fn write(&self, rows: &[(Slot, Row, Origin)]) -> Result<()> {
        if let Some(folder) = self.headers {
            let (additions, mut tables) = (Additions::new(self.read), Vec::new());
            for (slot, row, origin) in rows {
                let Some(mut table) = self.tables.table(*slot).cloned() else { continue };
                if !table.insert(self.device, row, *origin)? {
                    if table.lookup(self.device, &[]).is_some_and(|(kept, _)| kept != row) {
                        note(format!("warning: {slot}: the header keeps the device's row, which was better tested"));
                    }
                } else if *origin == Origin::Tuned {
                    additions.compute_defaults(&mut table);
                }
                tables.push(table);
            }
            write_tables(folder, &tables)?;
        }
        for path in self.code {
            write_whole(path, Language::of(path)?.source(self.device, rows))?;
            note(format!("Wrote {}.", path.display()));
        }
        Ok(())
    }
}
