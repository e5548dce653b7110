//! Merging files into a folder of headers.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::additions::Additions;
use crate::formats::{Corpus, Table};
use crate::outputs::{prepare_folder, write_tables};
use crate::space::Slot;

/// What a merge changed.
#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// Device rows that are new or different.
    rows: usize,
    /// Default rows that were computed from timings, whether or not they changed.
    defaults_computed: usize,
}

impl Summary {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let Self { rows, defaults_computed } = self;
        vec![format!("{rows} device rows added or changed; {defaults_computed} default rows computed from timings.")]
    }
}

/// Puts the rows of the files at `paths` into the headers at `into`, or into new ones, and writes those to `output`.
pub fn merge(paths: &[PathBuf], into: Option<&Path>, output: &Path) -> Result<Summary> {
    let new = Corpus::from_paths(paths)?;
    let old = into.map(Corpus::tables_to_update).transpose()?.unwrap_or_default();
    let additions = Additions::new(&new);
    let without_header: Vec<Slot> =
        Slot::all().filter(|&slot| additions.has(slot) && old.table(slot).is_none()).collect();
    let mut tables = old.tables;
    if into.is_none() {
        tables.extend(without_header.into_iter().map(Table::empty));
    } else if !without_header.is_empty() {
        log::warn!("there is no header for the rows of {}", Slot::list(&without_header));
    }

    let mut summary = Summary::default();
    for table in &mut tables {
        summary.rows += additions.insert_rows(table)?;
        summary.defaults_computed += additions.compute_defaults(table);
    }
    let inputs = [old.files, new.files].concat();
    prepare_folder(output, tables.iter().map(Table::place), &inputs)?;
    write_tables(output, &tables)?;
    Ok(summary)
}
