//! The kernels that a table or a CSV file lists, with the rows that they came from.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use csv::StringRecord;
use kernelseer_core::bulk;
use kernelseer_core::terminal::{printable, silently};
use serde_json::{Map, Number, Value};

use super::cell::as_text;
use super::kind::{FileKind, kind_of};
use super::observations::open_any_sheet;
use super::table::{Entry, Table};
use crate::kernel::{Config, Device, Parameter, Shape};

/// A file's kernels, in its order.
#[derive(Debug)]
pub struct Listing {
    /// One for each row.
    pub kernels: Vec<(Shape, Config)>,
    header: StringRecord,
    rows: Rows,
}

#[derive(Debug)]
enum Rows {
    Table(Table),
    /// It is read again when its cells are needed, since they take many times the memory of its kernels.
    Sheet(PathBuf),
}

/// Last columns, which take the place of any others of their names.
pub struct AddedColumns<'a> {
    /// Their names.
    pub names: &'a [&'a str],
    /// Their cells, for each row.
    pub cells: &'a mut dyn Iterator<Item = Vec<String>>,
}

impl Listing {
    /// Reads a table, a kernel list, or a CSV file with columns for shape, algorithm and parameters.
    pub fn read(path: &Path) -> Result<Self> {
        match kind_of(path)? {
            FileKind::Table => Ok(Self::of_table(Table::read_any(path)?)),
            FileKind::Lines => Self::of_sheet(path),
        }
    }

    /// Whether any of its kernels runs on tensor cores.
    pub fn has_tensor_kernels(&self) -> bool {
        self.kernels.iter().any(|(_, config)| config.algorithm.is_tensor())
    }

    /// The GPU that a kernel list states.
    pub fn list_for(&self) -> Option<&Device> {
        match &self.rows {
            Rows::Table(table) => table.list_for.as_ref(),
            Rows::Sheet(_) => None,
        }
    }

    fn of_table(table: Table) -> Self {
        let mut header = kernel_columns();
        header.push("perf");
        Self {
            kernels: table.entries.iter().map(|entry| (entry.shape, entry.config)).collect(),
            header: header.into(),
            rows: Rows::Table(table),
        }
    }

    fn of_sheet(path: &Path) -> Result<Self> {
        let sheet = open_any_sheet(path)?;
        let header = sheet.header().names.clone();
        let mut kernels = Vec::new();
        sheet.for_each_row(|row| {
            bulk::push(&mut kernels, (row.shape()?, row.config()?));
            Ok(())
        })?;
        Ok(Self { kernels, header, rows: Rows::Sheet(path.into()) })
    }

    /// Those of a row's `own` cells that stay, and then the `added` ones.
    fn joined<'a>(
        &self,
        own: impl IntoIterator<Item = &'a str>,
        added_names: &[&str],
        added: impl IntoIterator<Item = &'a str>,
    ) -> StringRecord {
        let stays = |column: &str| !added_names.iter().any(|name| column.eq_ignore_ascii_case(name));
        let kept = own.into_iter().zip(&self.header).filter(|(_, column)| stays(column));
        kept.map(|(cell, _)| cell).chain(added).collect()
    }

    fn header_with(&self, names: &[&str]) -> StringRecord {
        self.joined(&self.header, names, names.iter().copied())
    }

    /// Stops at the first error of `write`, and returns it as it is.
    fn write_rows(&self, added: AddedColumns, mut write: impl FnMut(&StringRecord) -> Result<()>) -> Result<()> {
        let mut written = Ok(());
        let mut visit = |own: Vec<&str>| {
            // A running `tune` may have added rows meanwhile.
            if let (Ok(()), Some(cells)) = (&written, added.cells.next()) {
                written = write(&self.joined(own, added.names, cells.iter().map(String::as_str)));
            }
        };
        match &self.rows {
            Rows::Table(table) => table.entries.iter().for_each(|entry| visit(entry_cells(entry).iter().collect())),
            Rows::Sheet(path) => silently(|| {
                open_any_sheet(path)?.for_each_row(|row| {
                    visit(row.cells().collect());
                    Ok(())
                })
            })?,
        }
        written
    }

    /// Writes the rows as CSV.
    pub fn write_csv(&self, out: impl Write, added: AddedColumns) -> Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        let mut write = |row: &StringRecord| {
            let written = writer.write_record(row.iter().map(|cell| printable(&as_text(cell))));
            // The caller tells a closed pipe by the error beneath.
            written.map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause.into(),
                other => anyhow::anyhow!("{other:?}"),
            })
        };
        write(&self.header_with(added.names))?;
        self.write_rows(added, write)?;
        Ok(writer.flush()?)
    }

    /// Writes the rows as a JSON array, with an object on each line.
    pub fn write_json(&self, mut out: impl Write, added: AddedColumns) -> Result<()> {
        let header = self.header_with(added.names);
        let mut separator = "";
        write!(out, "[")?;
        self.write_rows(added, |row| {
            let named = header.iter().zip(row).filter(|(column, _)| !column.is_empty());
            let object: Map<String, Value> = named.map(|(column, cell)| (column.into(), json_of(cell))).collect();
            write!(out, "{separator}\n{}", printable(&Value::Object(object).to_string()))?;
            separator = ",";
            Ok(())
        })?;
        writeln!(out, "\n]")?;
        Ok(out.flush()?)
    }
}

fn json_of(cell: &str) -> Value {
    match cell.parse::<Number>() {
        Ok(number) => number.into(),
        Err(_) if cell.is_empty() => Value::Null,
        Err(_) => cell.into(),
    }
}

/// The columns that name a kernel.
pub(crate) fn kernel_columns() -> Vec<&'static str> {
    ["m", "n", "k", "algorithm"].into_iter().chain(Parameter::all().map(Parameter::name)).collect()
}

/// One for each parameter, and empty for those that the algorithm lacks.
pub(crate) fn parameter_cells(config: &Config) -> Vec<String> {
    let cell =
        |parameter| if config.algorithm.has(parameter) { config.get(parameter).to_string() } else { String::new() };
    Parameter::all().map(cell).collect()
}

/// A kernel's cells in the [`kernel_columns`].
pub(crate) fn kernel_cells(Shape { m, n, k }: Shape, config: &Config) -> Vec<String> {
    let mut cells = vec![m.to_string(), n.to_string(), k.to_string(), config.algorithm.to_string()];
    cells.extend(parameter_cells(config));
    cells
}

/// An entry as a row. Whatever it lacks is empty.
fn entry_cells(entry: &Entry) -> StringRecord {
    let mut cells = kernel_cells(entry.shape, &entry.config);
    cells.push(entry.perf.map(|perf| perf.to_string()).unwrap_or_default());
    cells.into()
}
