//! Whether DBCSR, given a file in `OPENCL_LIBSMM_SMM_PARAMS`, reads the rows that we do.
//!
//! Its loader skips one line, splits the others at every comma and semicolon, and goes by position.
//! It stops without a message at the first line that it cannot read, and clamps the values later.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};

use super::row::TableRow;
use super::table::PartialTable;

/// The loader's buffer for a line.
const LINE_BYTES: u64 = 8 << 10;
/// It splits a line at both, whichever the file uses.
const SEPARATORS: [char; 2] = [';', ','];
/// What follows from most faults.
const STOPS: &str = "DBCSR's loader stops here, and silently drops the rest";

/// A line that the loader does not read as we do.
struct Misread {
    line: u64,
    cause: String,
}

/// The first thing that keeps DBCSR from loading what we `read` of a file, with its place.
/// The loader would not get further.
pub(super) fn first_problem(path: &Path, read: &PartialTable) -> Result<Option<String>> {
    let name = path.display();
    if let Some(Misread { line, cause }) =
        first_misread(path, read).with_context(|| format!("{name}: cannot read it"))?
    {
        let remedy = "`kernelseer predict --merge` writes the rows as it needs them";
        return Ok(Some(format!("{name}, line {line}: {cause}. {remedy}")));
    }
    Ok(read.fault.as_ref().map(|error| format!("{error:#}; {STOPS}")))
}

fn first_misread(path: &Path, read: &PartialTable) -> io::Result<Option<Misread>> {
    let mut file = BufReader::new(File::open(path)?);
    if let Some(cause) = header_fault(&next_line(&mut file)?) {
        return Ok(Some(Misread { line: 1, cause: cause.into() }));
    }
    for (line, (row, &line_of_row)) in (2..).zip(read.table.rows.iter().zip(&read.lines)) {
        let text = next_line(&mut file)?;
        if line != line_of_row {
            return Ok(Some(Misread { line, cause: format!("this line is empty or no row; {STOPS}") }));
        }
        if !reads_as(&text, row) {
            return Ok(Some(Misread { line, cause: why_misread(&text) }));
        }
    }
    Ok(None)
}

/// As the loader gets it: neither unpacked nor decoded.
fn next_line(file: &mut impl BufRead) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.take(LINE_BYTES).read_until(b'\n', &mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim_end().into())
}

fn header_fault(first_line: &str) -> Option<&'static str> {
    let header = first_line.to_lowercase();
    if !header.contains("device") || !header.contains("gflops") {
        Some("DBCSR's loader needs the header here, neither compressed nor in UTF-16")
    } else if header.contains('\r') {
        Some("lines end in a bare carriage return, so DBCSR's loader sees only one")
    } else {
        None
    }
}

/// The fields after the device, each `None` unless it is a number.
fn numbers(line: &str) -> Vec<Option<f64>> {
    let fields = line.split(SEPARATORS).filter(|field| !field.is_empty());
    fields.skip(1).map(|field| field.trim().parse().ok()).collect()
}

fn reads_as(text: &str, row: &TableRow) -> bool {
    let loaded = numbers(text);
    let meant = numbers(&row.to_string());
    match loaded.strip_prefix(meant.as_slice()) {
        // One more number would be taken for XF.
        Some([Some(_), ..]) => row.spec.has_xf,
        Some(_) => true,
        None => false,
    }
}

fn why_misread(text: &str) -> String {
    if text.contains(';') && text.contains(',') {
        "DBCSR's loader splits a number at its decimal comma".into()
    } else if text.contains('"') {
        format!("a number is in quotes, as one with a decimal comma is; {STOPS}")
    } else if !text.contains(SEPARATORS) {
        format!("the separator is no semicolon or comma; {STOPS}")
    } else {
        "DBCSR's loader goes by position, and the columns are not in its order".into()
    }
}
