//! Whether DBCSR, given a file in `OPENCL_LIBSMM_SMM_PARAMS`, reads the rows that we do.
//!
//! Its loader skips one line, splits the others at every comma and semicolon, and goes by position.
//! It stops without a message at the first line that it cannot read, and clamps the values later.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};

use crate::opencl::{Row, Table};

/// The loader's buffer for a line.
const LINE_BYTES: u64 = 8 << 10;
const STOPS: &str = "DBCSR's loader stops here, and silently drops the rest";

/// A table, and what keeps DBCSR from loading it.
#[derive(Debug)]
pub struct Inspection {
    /// The rows that could be read.
    pub table: Table,
    /// The first fault, with its place. The loader would not get further.
    pub problem: Option<String>,
}

impl Inspection {
    /// Fails only if the file is no such table at all.
    pub fn of(path: &Path) -> Result<Self> {
        let (table, lines, end) = Table::read_up_to_fault(path)?;
        let misread =
            first_misread(path, &table, &lines).with_context(|| format!("{}: cannot read it", path.display()))?;
        let misread = misread.map(|(line, cause)| {
            format!(
                "{}, line {line}: {cause}. `kernelseer predict --merge` writes the rows as it needs them",
                path.display()
            )
        });
        Ok(Self { table, problem: misread.or(end.err().map(|error| format!("{error:#}; {STOPS}"))) })
    }
}

fn first_misread(path: &Path, table: &Table, lines: &[u64]) -> Result<Option<(u64, String)>> {
    let mut file = BufReader::new(File::open(path)?);
    let mut next_line = || -> Result<String> {
        let mut bytes = Vec::new();
        file.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).trim_end().into())
    };
    let header = next_line()?.to_lowercase();
    if !header.contains("device") || !header.contains("gflops") {
        return Ok(Some((1, "DBCSR's loader needs the header here, neither compressed nor in UTF-16".into())));
    }
    if header.contains('\r') {
        return Ok(Some((1, "lines end in a bare carriage return, so DBCSR's loader sees only one".into())));
    }
    for ((number, row), line) in (2..).zip(&table.rows).zip(lines) {
        let text = next_line()?;
        let cause = match () {
            () if number != *line => format!("this line is empty or no row; {STOPS}"),
            () if reads_as(&text, row) => continue,
            () if text.contains(';') && text.contains(',') => {
                "DBCSR's loader splits a number at its decimal comma".into()
            }
            () if text.contains('"') => format!("a number is in quotes, as one with a decimal comma is; {STOPS}"),
            () if !text.contains([';', ',']) => format!("the separator is no semicolon or comma; {STOPS}"),
            () => "DBCSR's loader goes by position, and the columns are not in its order".into(),
        };
        return Ok(Some((number, cause)));
    }
    Ok(None)
}

fn reads_as(text: &str, row: &Row) -> bool {
    let numbers = |line: &str| {
        let fields = line.split([';', ',']).filter(|field| !field.is_empty()).skip(1);
        Vec::from_iter(fields.map(|field| field.trim().parse::<f64>().ok()))
    };
    let (theirs, ours) = (numbers(text), numbers(&row.to_string()));
    // One more number would be taken for XF.
    theirs.starts_with(&ours) && (row.tuning.has_xf || theirs.get(ours.len()).is_none_or(Option::is_none))
}
