//! The files that a report is made from, told apart by their contents.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files::{file_name, read_whole, start_of};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::evaluate::Finding;
use crate::formats::{Table, TableProblem, is_kernel_list};
use crate::kernel::{Config, Device, Limits, Shape};
use crate::validate::{Compilation, Validation};

#[derive(Clone, Copy)]
pub(super) struct Chosen {
    pub config: Config,
    pub is_autotuned: bool,
}

/// A table's entries.
pub(super) struct TableFile {
    pub path: PathBuf,
    pub entries: BTreeMap<Shape, Chosen>,
    /// As it was read.
    table: Table,
    /// Why DBCSR's loader would not read the file at all.
    unreadable: Option<TableProblem>,
}

impl TableFile {
    pub fn read(path: &Path) -> Result<Self> {
        let mut entries = BTreeMap::new();
        let table = Table::read_any(path)?;
        for entry in &table.entries {
            entries.insert(entry.shape, Chosen { config: entry.config, is_autotuned: entry.perf.is_some() });
        }
        Ok(Self { path: path.into(), entries, unreadable: table.encoding_problem(path)?, table })
    }

    /// The GPU of a kernel list.
    pub fn list_for(&self) -> Option<&Device> {
        self.table.list_for.as_ref()
    }

    /// What DBCSR's loader or the GPU would not take.
    pub fn problems(&self, device: &Limits) -> Vec<TableProblem> {
        self.unreadable.iter().cloned().chain(self.table.illegal(device)).collect()
    }

    pub fn name(&self) -> String {
        file_name(&self.path)
    }

    pub fn config(&self, shape: Shape) -> Option<Config> {
        self.entries.get(&shape).map(|chosen| chosen.config)
    }
}

pub(super) struct ValidationFile {
    pub path: PathBuf,
    pub validation: Validation,
}

/// The keys that tell the kinds of summary apart, and their version.
#[derive(Deserialize)]
struct Outline {
    format: Option<u32>,
    findings: Option<IgnoredAny>,
    speedups: Option<IgnoredAny>,
    compiled: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Evaluation {
    findings: Vec<Finding>,
}

#[derive(Default)]
pub(super) struct Inputs {
    pub table: Option<TableFile>,
    pub validations: Vec<ValidationFile>,
    /// What `validate --compile-only` found.
    pub compilations: Vec<Compilation>,
    /// What `evaluate` found.
    pub findings: Vec<Finding>,
}

impl Inputs {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut inputs = Self::default();
        for path in paths {
            let is_object = start_of(path)?.trim_ascii_start().starts_with(b"{");
            match is_object.then(|| read_whole(path)).transpose()?.filter(|json| !is_kernel_list(json)) {
                Some(json) => inputs.add_summary(path, &json).with_context(|| path.display().to_string())?,
                None => inputs.add_table(path)?,
            }
        }
        Ok(inputs)
    }

    /// Whether the table is a kernel list, or a validation is of one.
    pub fn have_a_list(&self) -> bool {
        let is_list = self.table.as_ref().is_some_and(|table| table.list_for().is_some());
        is_list || self.validations.iter().any(|file| file.validation.setup.kernel_set.is_tensor())
    }

    fn add_table(&mut self, path: &Path) -> Result<()> {
        let table = TableFile::read(path)?;
        ensure!(!table.entries.is_empty(), "{}: the table has no entry", path.display());
        ensure!(self.table.is_none(), "{}: a report is on one table; give the old one with --against", path.display());
        self.table = Some(table);
        Ok(())
    }

    fn add_summary(&mut self, path: &Path, json: &str) -> Result<()> {
        let outline: Outline = serde_json::from_str(json)?;
        let format = outline.format.unwrap_or(1);
        ensure!(format <= Validation::FORMAT, "this has format {format}, which needs a newer kernelseer");
        if outline.findings.is_some() {
            let evaluation: Evaluation = serde_json::from_str(json)?;
            self.findings.extend(evaluation.findings);
        } else if outline.speedups.is_some() {
            self.validations.push(ValidationFile { path: path.into(), validation: Validation::parse(json)? });
        } else if outline.compiled.is_some() {
            self.compilations.push(serde_json::from_str(json)?);
        } else {
            bail!("this is no table with entries, and not the JSON of `validate` or `evaluate`");
        }
        Ok(())
    }
}
