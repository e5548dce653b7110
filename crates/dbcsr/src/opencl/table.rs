//! A table's file: read by its header however a spreadsheet saved it, and written as DBCSR needs it.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::formats::{Dimensions, Sheet};
use crate::opencl::row::{COLUMNS, KEYS, XF};
use crate::opencl::{Precision, Row};

/// All 512,000 shapes in both precisions, and room to spare.
const MAX_ROWS: usize = 1_100_000;

/// Rows in the file's order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The rows.
    pub rows: Vec<Row>,
}

fn header() -> impl Iterator<Item = &'static str> {
    KEYS.into_iter().chain(COLUMNS.into_iter().take(XF))
}

impl Table {
    /// Reads a table, which may have no row.
    pub fn read(path: &Path) -> Result<Self> {
        let (table, _, end) = Self::read_up_to_fault(path)?;
        end.map(|()| table)
    }

    /// The rows before the first that cannot be read, the line of each, and what is wrong with that one.
    pub(crate) fn read_up_to_fault(path: &Path) -> Result<(Self, Vec<u64>, Result<()>)> {
        let sheet = Sheet::open(path)?.with_unnamed_last("xf");
        let missing = Vec::from_iter(header().filter(|name| !sheet.has(&name.to_lowercase())));
        ensure!(
            missing.is_empty(),
            "{}: not an OpenCL table, as its header lacks {}",
            path.display(),
            missing.join(", ")
        );
        let (mut rows, mut lines) = (Vec::new(), Vec::new());
        let end = sheet.for_any_rows(|cells| {
            ensure!(rows.len() < MAX_ROWS, "more rows than the limit of {MAX_ROWS}");
            rows.push(Row::read(cells)?);
            lines.push(cells.line());
            Ok(())
        });
        Ok((Self { rows }, lines, end.map(drop)))
    }

    /// The devices that it names, in the order of their first rows.
    pub fn devices(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        self.rows.iter().map(|row| row.device.as_str()).filter(|device| seen.insert(*device)).collect()
    }

    /// The problems that have a row. DBCSR ignores the device in a table that it loads at run time.
    pub fn problems(&self) -> HashSet<(Precision, Dimensions)> {
        self.rows.iter().map(|row| (row.precision, row.dimensions())).collect()
    }

    /// Adds rows in the order of precision and shape. The old ones keep their order.
    pub fn insert(&mut self, mut new: Vec<Row>) {
        let key = |row: &Row| (row.precision, row.dimensions());
        new.sort_by_key(key);
        let mut new = new.into_iter().peekable();
        for old in std::mem::take(&mut self.rows) {
            self.rows.extend(std::iter::from_fn(|| new.next_if(|row| key(row) < key(&old))));
            self.rows.push(old);
        }
        self.rows.extend(new);
    }

    /// Writes the table as DBCSR's tuner does.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", Vec::from_iter(header()).join(";"))?;
        self.rows.iter().try_for_each(|row| writeln!(out, "{row}"))
    }
}
