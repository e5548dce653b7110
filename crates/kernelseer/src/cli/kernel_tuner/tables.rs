//! Writing the best configurations as a table.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kernelseer_kernel_tuner::formats::{self, Format};
use kernelseer_kernel_tuner::{Objective, Results, Run};

use super::inputs;

pub fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.map(Format::name))
        .try_map(|name| Format::ALL.into_iter().find(|format| format.name() == name).context("no such format"))
}

#[derive(Args)]
pub struct TableFlags {
    /// The table's format: results, header or wisdom [default: by its extension, or results]
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(), hide_possible_values = true)]
    format: Option<Format>,
    /// Start from this table. What it has measured is kept in place of a prediction
    #[arg(long, value_name = "TABLE")]
    pub merge: Option<PathBuf>,
}

/// A table that is about to be written.
pub struct Table<'a> {
    path: &'a Path,
    pub format: Format,
    objective: Objective,
    results: Results,
}

impl TableFlags {
    /// Checks what can be checked before the work. `empty` names the kernel and its parameters.
    pub fn open<'a>(&self, path: &'a Path, empty: &Results, objective: &Objective) -> Result<Table<'a>> {
        let format = self.format.or(Format::of_extension(path)).unwrap_or(Format::Results);
        ensure!(
            format.is_table(),
            "a {} file holds measurements, which `tune -o` and `convert` write; a table is results, header or wisdom",
            format.name()
        );
        let mut results = Results { runs: Vec::new(), ..empty.clone() };
        if let Some(earlier) = &self.merge {
            let (found, place) = (inputs::read(earlier)?.results, || earlier.display().to_string());
            let own = found.objective(None, None).with_context(place)?;
            ensure!(own == *objective, "{}: its objective is {}, not {}", place(), own.name, objective.name);
            results.join(found).with_context(place)?;
        }
        Ok(Table { path, format, objective: objective.clone(), results })
    }
}

impl Table<'_> {
    /// Writes it with these runs, and returns how many of them gave way to what it had measured.
    pub fn write(mut self, runs: Vec<Run>) -> Result<usize> {
        let mut kept = 0;
        for run in runs {
            let is_measured = |run: &Run| run.entries.iter().any(|entry| !entry.is_predicted());
            match self.results.runs.iter_mut().find(|own| own.matches(&run)) {
                Some(own) if is_measured(own) && !is_measured(&run) => kept += 1,
                Some(own) => *own = run,
                None => self.results.runs.push(run),
            }
        }
        formats::write(self.path, self.format, &self.results, &self.objective).map(|()| kept)
    }
}
