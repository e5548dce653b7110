//! Opening a sheet, and going through its rows in a stream.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, StringRecord};
use kernelseer_core::files::{self, Lines};

use super::header::{Header, csv_reader};
use super::row::SheetRow;
use crate::formats::kind::{FileKind, kind_of};

/// The header is looked for in this many lines: room for any title, and a quick no for a file that is no sheet.
const MAX_TITLE_LINES: u64 = 50;
/// Five times the largest file of observations that `docs/benchmarks.md` times.
const MAX_ROWS: usize = 50_000_000;

/// An open CSV file.
pub(crate) struct Sheet {
    path: PathBuf,
    /// It starts at the header's line.
    reader: csv::Reader<Box<dyn Read>>,
    header: Header,
    lines_above: u64,
}

impl Sheet {
    /// Opens a file, plain or gzipped, and finds its header.
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(kind_of(path)? == FileKind::Lines, "{}: this is JSON, where a CSV file is needed", path.display());
        Self::from_text(path, files::open(path)?)
    }

    /// The same for text that came from the file at `path`.
    pub fn from_text(path: &Path, text: impl Read + 'static) -> Result<Self> {
        let name = path.display();
        // With a last line end, every record's line follows from where it ends.
        let mut text = BufReader::new(Lines::new(text).chain(&b"\n"[..]));
        for lines_above in 0..MAX_TITLE_LINES {
            let mut line = Vec::new();
            text.read_until(b'\n', &mut line).with_context(|| format!("{name}: cannot read it"))?;
            match Header::parse(&line) {
                Ok(Some(header)) => {
                    let from_header: Box<dyn Read> = Box::new(Cursor::new(line).chain(text));
                    let reader = csv_reader(header.separator, from_header);
                    return Ok(Self { path: path.into(), reader, header, lines_above });
                }
                Ok(None) => {}
                Err(cause) => bail!("{name}, line {}: {cause}", lines_above + 1),
            }
        }
        bail!("{name}: none of the first {MAX_TITLE_LINES} lines is a header with the columns m, n and k")
    }

    /// Lets rows have one more field than the header names, and calls that `column`.
    pub fn allow_unnamed_last(&mut self, column: &str) {
        self.header.allow_unnamed_last(column);
    }

    /// The names of the columns, as written.
    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.header.names.iter()
    }

    /// Whether there is a column of this lower-case name.
    pub fn has(&self, column: &str) -> bool {
        self.header.place_of(column).is_some()
    }

    /// Gives each row that is not empty to `visit`, and adds file and line to its errors.
    pub fn for_each_row(self, visit: impl FnMut(&SheetRow) -> Result<()>) -> Result<()> {
        let path = self.path.clone();
        let rows = self.for_any_rows(visit)?;
        ensure!(rows > 0, "{}: there is no row below the header", path.display());
        Ok(())
    }

    /// As [`Self::for_each_row`] for a file that may have none. Returns their number.
    pub fn for_any_rows(mut self, mut visit: impl FnMut(&SheetRow) -> Result<()>) -> Result<usize> {
        let mut record = ByteRecord::new();
        let mut rows = 0;
        while self.read_record(&mut record)? {
            // A record's own position lies before any empty lines above it, so this goes by its end.
            let line = self.present_line() - 1;
            let cells = StringRecord::from_byte_record_lossy(record);
            let row = SheetRow::new(&self.header, &cells, line);
            if row.has_data() {
                rows += 1;
                ensure!(rows <= MAX_ROWS, "{}: more rows than the limit of {MAX_ROWS}", self.place(line));
                row.check_width().and_then(|()| visit(&row)).with_context(|| self.place(line))?;
            }
            // One buffer serves all rows.
            record = cells.into_byte_record();
        }
        Ok(rows)
    }

    /// Whether there was another record.
    fn read_record(&mut self, record: &mut ByteRecord) -> Result<bool> {
        let read = self.reader.read_byte_record(record);
        read.with_context(|| format!("{}: damaged or cut short", self.place(self.present_line())))
    }

    /// The line of the file that the reader has reached.
    fn present_line(&self) -> u64 {
        self.lines_above + self.reader.position().line()
    }

    fn place(&self, line: u64) -> String {
        format!("{}, line {line}", self.path.display())
    }
}
