//! CSV files of shapes and configurations, as programs write them and spreadsheets save them.
//!
//! The header is the first line that names the columns `m`, `n` and `k`, and it shows the
//! separator. Letter case, blanks around cells, empty rows and the order of columns do not matter.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use kernelseer_core::files::Lines;

use crate::formats::{Dimensions, Kind, kind_of};
use crate::kernel::{Config, Shape};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How much may stand above the header.
const MAX_TITLE_LINES: usize = 50;
const MAX_ROWS: usize = 50_000_000;

/// An open CSV file.
pub struct Sheet {
    path: PathBuf,
    reader: csv::Reader<Box<dyn Read>>,
    header: StringRecord,
    columns: HashMap<String, usize>,
    /// The fields that a row must have, and may have.
    widths: (usize, usize),
    lines_above: u64,
    decimal_commas: bool,
}

/// One row of a [`Sheet`].
pub struct Row<'a> {
    sheet: &'a Sheet,
    record: &'a StringRecord,
    line: u64,
}

fn reader<R: Read>(separator: u8, text: R) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).trim(Trim::Headers).from_reader(text)
}

fn header_in(line: &[u8]) -> Option<(u8, StringRecord)> {
    // Making a reader takes far longer than reading a line.
    SEPARATORS.into_iter().filter(|separator| line.contains(separator)).find_map(|separator| {
        let mut cells = StringRecord::from_byte_record_lossy(reader(separator, line).byte_records().next()?.ok()?);
        cells.trim();
        let has = |name: &&str| cells.iter().any(|cell| cell.eq_ignore_ascii_case(name));
        ["m", "n", "k"].iter().all(has).then_some((separator, cells))
    })
}

impl Sheet {
    /// Opens a file, plain or gzipped, and finds its header.
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(kind_of(path)? == Kind::Lines, "{}: this is JSON, where a CSV file is needed", path.display());
        Self::from_text(path, kernelseer_core::files::open(path)?)
    }

    pub(crate) fn from_text(path: &Path, text: impl Read + 'static) -> Result<Self> {
        let mut text = BufReader::new(Lines::new(text).chain(&b"\n"[..]));
        for lines_above in 0..MAX_TITLE_LINES as u64 {
            let mut line = Vec::new();
            text.read_until(b'\n', &mut line).with_context(|| format!("{}: cannot read it", path.display()))?;
            let Some((separator, header)) = header_in(&line) else { continue };
            let mut columns = HashMap::new();
            for (index, name) in header.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
                let repeated = columns.insert(name.to_lowercase().replace(' ', "_"), index).is_some();
                ensure!(!repeated, "{}, line {}: the column {name} occurs twice", path.display(), lines_above + 1);
            }
            let reader = reader(separator, Box::new(Cursor::new(line).chain(text)) as Box<dyn Read>);
            return Ok(Self {
                path: path.into(),
                reader,
                widths: (columns.values().max().map_or(0, |last| last + 1), header.len()),
                header,
                columns,
                lines_above,
                decimal_commas: separator != b',',
            });
        }
        bail!("{}: none of the first {MAX_TITLE_LINES} lines is a header with the columns m, n and k", path.display())
    }

    /// Lets rows have one more field than the header names, and calls that `column`.
    pub fn with_unnamed_last(mut self, column: &str) -> Self {
        if !self.has(column) {
            self.columns.insert(column.into(), self.widths.0);
            self.widths.1 = self.widths.1.max(self.widths.0 + 1);
        }
        self
    }

    /// The names of the columns, as written.
    pub fn header(&self) -> impl Iterator<Item = &str> {
        self.header.iter()
    }

    /// Whether there is a column of this lower-case name.
    pub fn has(&self, column: &str) -> bool {
        self.columns.contains_key(column)
    }

    /// Gives each row that is not empty to `visit`, and adds file and line to its errors.
    pub fn for_each_row(self, visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let path = self.path.clone();
        ensure!(self.for_any_rows(visit)? > 0, "{}: there is no row below the header", path.display());
        Ok(())
    }

    /// As [`Self::for_each_row`] for a file that may have none. Returns their number.
    pub fn for_any_rows(mut self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<usize> {
        let (mut record, mut rows) = (csv::ByteRecord::new(), 0);
        loop {
            let more = self.reader.read_byte_record(&mut record);
            let place = |line: u64| format!("{}, line {}", self.path.display(), line + self.lines_above);
            if !more.with_context(|| format!("{}: damaged or cut short", place(self.reader.position().line())))? {
                break;
            }
            // A record's own position lies before any empty lines above it, so this goes by its end.
            let line = self.reader.position().line() - 1;
            let cells = StringRecord::from_byte_record_lossy(record);
            let row = Row { sheet: &self, record: &cells, line: line + self.lines_above };
            let is_header = row.text("m").is_some_and(|cell| cell.eq_ignore_ascii_case("m"));
            let is_comment = cells.get(0).is_some_and(|cell| cell.starts_with('#')) && row.text("k").is_none();
            if !is_header && !is_comment && cells.iter().any(|cell| !cell.trim().is_empty()) {
                rows += 1;
                ensure!(rows <= MAX_ROWS, "{}: more rows than the limit of {MAX_ROWS}", place(line));
                row.check_width().and_then(|()| visit(&row)).with_context(|| place(line))?;
            }
            record = cells.into_byte_record();
        }
        Ok(rows)
    }
}

impl Row<'_> {
    fn check_width(&self) -> Result<()> {
        let (found, (named, most)) = (self.record.len(), self.sheet.widths);
        ensure!(found >= named, "{found} fields where the header has {named}; is the file cut short?");
        let surplus = self.record.iter().skip(most).any(|cell| !cell.trim().is_empty());
        ensure!(!surplus, "{found} fields where the header has {named}; does a number hold a comma?");
        Ok(())
    }

    /// Its line in the file, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// One cell for each column of the header.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.sheet.header.len()).map(|index| self.record.get(index).unwrap_or("").trim())
    }

    /// A cell, unless it is empty or there is no such column.
    pub fn text(&self, column: &str) -> Option<&str> {
        let cell = self.record.get(*self.sheet.columns.get(column)?)?.trim();
        (!cell.is_empty()).then_some(cell)
    }

    fn missing(&self, column: &str) -> String {
        if self.sheet.has(column) { format!("{column} is empty") } else { format!("there is no column {column}") }
    }

    /// A cell that must be there.
    pub fn required(&self, column: &str) -> Result<&str> {
        self.text(column).with_context(|| self.missing(column))
    }

    /// A finite number. `NA` and `NaN`, which R and pandas write for an empty cell, are none.
    pub fn number(&self, column: &str) -> Result<Option<f64>> {
        let is_gap = |cell: &&str| cell.eq_ignore_ascii_case("na") || cell.eq_ignore_ascii_case("nan");
        let Some(cell) = self.text(column).filter(|cell| !is_gap(cell)) else { return Ok(None) };
        let parsed = cell.parse().or_else(|error| match cell.split_once(',') {
            // In a comma-separated file, "1,234" is as likely to be over a thousand as to be near 1.
            Some((_, decimals)) if self.sheet.decimal_commas || decimals.len() != 3 => cell.replace(',', ".").parse(),
            _ => Err(error),
        });
        let number = parsed.ok().filter(|number: &f64| number.is_finite());
        number.map(Some).with_context(|| format!("{column} is {cell:?}, not a plain number"))
    }

    /// A whole number that must be there. `3.0` counts as whole.
    pub fn whole(&self, column: &str) -> Result<u32> {
        let number = self.number(column)?.with_context(|| self.missing(column))?;
        ensure!(f64::from(number as u32) == number, "{column} is {number}, not a whole number from 0 to {}", u32::MAX);
        Ok(number as u32)
    }

    /// As [`Self::whole`] where thousands are usual, so that a spreadsheet's 30.000 is not read as 30.
    pub fn count(&self, column: &str) -> Result<u32> {
        let cell = self.required(column)?;
        let grouped = cell.rsplit_once(['.', ',']).is_some_and(|(_, digits)| digits.len() == 3);
        ensure!(!grouped, "{column} is {cell:?}; save the table without thousands separators");
        self.whole(column)
    }

    /// The columns `m`, `n` and `k`.
    pub fn shape(&self) -> Result<Shape> {
        Shape::new(self.whole("m")?, self.whole("n")?, self.whole("k")?)
    }

    /// As [`Self::shape`], of any size.
    pub fn dimensions(&self) -> Result<Dimensions> {
        Dimensions::new([self.whole("m")?, self.whole("n")?, self.whole("k")?])
    }

    /// The column `algorithm`, and those of its parameters.
    pub fn config(&self) -> Result<Config> {
        Config::read(self.required("algorithm")?.parse()?, |name| self.whole(name))
    }
}
