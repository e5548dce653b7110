//! `merge`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::{Additions, Corpus, Merged, Slot, Table, prepare_folder, write_tables};

use crate::cli::console::summary;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Merge {
    /// Tuner files, or headers, with the rows to add
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// CLBlast's table headers; without them, new ones are made
    #[arg(long, value_name = "FOLDER")]
    into: Option<PathBuf>,
    /// Write the headers into this folder
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
}

impl Merge {
    pub fn run(self, common: Common) -> Result<()> {
        let new = Corpus::from_paths(&self.paths)?;
        let Corpus { mut tables, files, .. } = match &self.into {
            Some(path) => Corpus::tables_to_update(path)?,
            None => Corpus::default(),
        };
        let (additions, mut merged) = (Additions::new(&new), Merged::default());
        let missing = |slot: &Slot| tables.iter().all(|table| table.slot != *slot);
        let missing = Vec::from_iter(Slot::all().filter(|&slot| additions.has(slot)).filter(missing));
        if self.into.is_none() {
            tables.extend(missing.into_iter().map(Table::empty));
        } else if !missing.is_empty() {
            let names = Vec::from_iter(missing.iter().map(Slot::to_string)).join(", ");
            crate::cli::console::note(format!("warning: there is no header for the rows of {names}"));
        }
        tables.iter_mut().try_for_each(|table| additions.merge_into(table, &mut merged))?;
        prepare_folder(&self.output, tables.iter().map(Table::place), &[files, new.files.clone()].concat())?;
        write_tables(&self.output, &tables)?;
        summary(common.json, &merged, || {
            vec![format!(
                "{} device rows added or changed; {} default rows computed from timings.",
                merged.rows, merged.defaults_computed
            )]
        })
    }
}
