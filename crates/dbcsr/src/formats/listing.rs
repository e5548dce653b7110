//! The kernels that a table or a CSV file lists, with the rows that they came from.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use csv::StringRecord;

use crate::formats::{Kind, Sheet, Table, kind_of};
use crate::kernel::{Config, PARAMETERS, Shape};

/// A file's kernels, in its order.
#[derive(Debug, Default)]
pub struct Listing {
    /// One for each row.
    pub kernels: Vec<(Shape, Config)>,
    header: StringRecord,
    rows: Vec<StringRecord>,
}

impl Listing {
    /// Reads a DBCSR table, or a CSV file with columns for shape, algorithm and parameters.
    pub fn read(path: &Path) -> Result<Self> {
        let mut listing = Self::default();
        if kind_of(path)? == Kind::Table {
            listing.header = [&["m", "n", "k", "algorithm"][..], &PARAMETERS, &["perf"]].concat().into();
            for entry in Table::read(path)?.entries {
                let mut row = kernel_cells(entry.shape, &entry.config);
                row.push(entry.perf.map(|perf| perf.to_string()).unwrap_or_default());
                listing.rows.push(row.into());
                listing.kernels.push((entry.shape, entry.config));
            }
        } else {
            let sheet = Sheet::open(path)?;
            listing.header = sheet.header().collect();
            sheet.for_each_row(|row| {
                listing.kernels.push((row.shape()?, row.config()?));
                listing.rows.push(row.cells().collect());
                Ok(())
            })?;
        }
        Ok(listing)
    }

    /// The rows as CSV, with last columns that take the place of any others of their names.
    pub fn with_columns(&self, names: &[&str], cells: impl Iterator<Item = Vec<String>>) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header = names.iter().map(|name| name.to_string()).collect();
        let is_kept = |column: &str| !names.iter().any(|name| column.eq_ignore_ascii_case(name));
        for (row, last) in [&self.header].into_iter().chain(&self.rows).zip([header].into_iter().chain(cells)) {
            for (cell, _) in row.iter().zip(&self.header).filter(|(_, column)| is_kept(column)) {
                writer.write_field(as_text(cell).as_bytes())?;
            }
            writer.write_record(last)?;
        }
        Ok(writer.into_inner()?)
    }
}

/// The shape, the algorithm and all parameters, those that it lacks being empty.
pub(crate) fn kernel_cells(shape: Shape, config: &Config) -> Vec<String> {
    let mut cells = Vec::from_iter([shape.m, shape.n, shape.k].map(|side| side.to_string()));
    cells.push(config.algorithm.name().into());
    cells.extend(config.values().map(|value| if value == 0 { String::new() } else { value.to_string() }));
    cells
}

/// Keeps a spreadsheet from running a cell as a formula.
fn as_text(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.len() > 1 && cell.starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
    if is_formula { format!("'{cell}").into() } else { cell.into() }
}
