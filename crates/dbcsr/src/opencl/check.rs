//! `check`: whether DBCSR loads a table, and what is worth knowing about one that it does.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::loader::first_problem;
use super::precision::Precision;
use super::row::TableRow;
use super::table::PartialTable;

/// What a table holds, as far as it can be read.
#[derive(Debug, Serialize)]
pub struct CheckSummary {
    #[serde(skip)]
    path: PathBuf,
    rows: usize,
    double: usize,
    single: usize,
    devices: Vec<String>,
    /// Rows whose shape and precision an earlier row has.
    repeated: usize,
    values_outside_tuned_ranges: usize,
    /// Whether DBCSR loads all of it.
    pub ok: bool,
    /// What keeps it from that, with its place. There is at most one, since the loader stops there.
    pub problems: Vec<String>,
}

/// Fails only if the file is no such table at all.
pub fn check(path: &Path) -> Result<CheckSummary> {
    let read = PartialTable::read(path)?;
    let problem = first_problem(path, &read)?;
    let table = &read.table;
    let rows_in = |precision| table.rows.iter().filter(|row| row.precision == precision).count();
    Ok(CheckSummary {
        path: path.into(),
        rows: table.rows.len(),
        double: rows_in(Precision::Double),
        single: rows_in(Precision::Single),
        devices: table.devices().into_iter().map(String::from).collect(),
        repeated: table.rows.len() - table.keys().len(),
        values_outside_tuned_ranges: table.rows.iter().map(TableRow::values_outside_ranges).sum(),
        ok: problem.is_none(),
        problems: problem.into_iter().collect(),
    })
}

impl CheckSummary {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        if !self.ok {
            return self.problems.iter().map(|problem| format!("{problem}.")).collect();
        }
        let Self { path, rows, double, single, devices, repeated, values_outside_tuned_ranges: outside, .. } = self;
        let mut lines = Vec::new();
        if *outside > 0 {
            lines.push(format!("{outside} values lie outside the ranges that DBCSR's tuner tries, which it accepts."));
        }
        if *repeated > 0 {
            lines.push(format!("{repeated} rows repeat a shape; DBCSR uses the faster, or else the first."));
        }
        if devices.len() > 1 {
            lines.push(format!("It names {} devices; loaded at run time, all rows apply to any.", devices.len()));
        }
        lines.push(format!("{}: {rows} rows ({double} double, {single} single); DBCSR loads all.", path.display()));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opencl::fixture::{row, table_file};

    #[test]
    fn what_dbcsr_accepts_is_remarked_on_and_passes() {
        // A second device repeats the shape, with a BS above 64. The third row is in single precision.
        let repeat = row("Other", 5).replace(";12;", ";65;");
        let single = row("Card", 5).replace(";3;", ";1;");
        let file = table_file(&[row("Card", 5), repeat, single]);
        let summary = check(file.path()).unwrap();
        assert!(summary.ok);
        let expected = [
            "1 values lie outside the ranges that DBCSR's tuner tries, which it accepts.",
            "1 rows repeat a shape; DBCSR uses the faster, or else the first.",
            "It names 2 devices; loaded at run time, all rows apply to any.",
            &format!("{}: 3 rows (2 double, 1 single); DBCSR loads all.", file.path().display()),
        ];
        assert_eq!(summary.lines(), expected);
    }

    #[test]
    fn only_the_first_problem_is_named() {
        let file = table_file(&[row("Card", 5), String::new(), row("Card", 6), "damage".into()]);
        let summary = check(file.path()).unwrap();
        assert!(!summary.ok);
        assert_eq!(summary.rows, 2);
        let [line] = &summary.lines()[..] else { panic!("{summary:?}") };
        assert!(line.contains("line 3: this line is empty or no row"), "{line}");
    }
}
