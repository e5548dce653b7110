//! How an existing file spells its rows, so that new ones fit in after a spreadsheet has saved it.

use anyhow::{Result, ensure};
use csv::{ReaderBuilder, Terminator, WriterBuilder};

use super::columns::{ADDED, HEADER};
use super::writer::write_rows;
use crate::formats::sheet::Header;
use crate::kernel::Observation;

/// The separator, line end and columns of a file.
#[derive(Debug, PartialEq)]
pub(crate) struct Layout {
    separator: u8,
    line_end: &'static [u8],
    /// For each of its columns, which of ours it is. Those that the user added stay empty.
    columns: Vec<Option<usize>>,
}

fn our_columns() -> impl Iterator<Item = &'static str> {
    HEADER.trim_end().split(',')
}

/// That of the first line.
fn line_end_of(text: &[u8]) -> &'static [u8] {
    match memchr::memchr2(b'\n', b'\r', text).map(|end| &text[end..]) {
        Some([b'\r', b'\n', ..]) => b"\r\n",
        Some([b'\r', ..]) => b"\r",
        _ => b"\n",
    }
}

impl Default for Layout {
    fn default() -> Self {
        Self { separator: b',', line_end: b"\n", columns: (0..our_columns().count()).map(Some).collect() }
    }
}

impl Layout {
    /// Of a file with this header, which has to have all columns of version 1, and which starts with these bytes.
    pub fn of(header: &Header, start: &[u8]) -> Result<Self> {
        let mut columns = vec![None; header.names.len()];
        for (ours, name) in our_columns().enumerate() {
            match header.place_of(name) {
                Some(place) => columns[place] = Some(ours),
                None => ensure!(ADDED.contains(&name), "it lacks the column {name}"),
            }
        }
        Ok(Self { separator: header.separator, line_end: line_end_of(start), columns })
    }

    pub fn line_end(&self) -> &'static [u8] {
        self.line_end
    }

    /// The lines of these observations.
    pub fn lines(&self, observations: &[Observation]) -> Result<Vec<u8>> {
        let mut ours = Vec::new();
        write_rows(&mut ours, observations)?;
        let terminator = if let [end] = self.line_end { Terminator::Any(*end) } else { Terminator::CRLF };
        let mut writer = WriterBuilder::new().delimiter(self.separator).terminator(terminator).from_writer(Vec::new());
        let lacking: Vec<(usize, &str)> =
            our_columns().enumerate().filter(|(ours, _)| !self.columns.contains(&Some(*ours))).collect();
        for record in ReaderBuilder::new().has_headers(false).from_reader(&ours[..]).records() {
            let record = record?;
            for &(ours, name) in &lacking {
                ensure!(record[ours].is_empty(), "the output lacks the column {name}; name another one");
            }
            writer.write_record(self.columns.iter().map(|column| column.map_or("", |ours| &record[ours])))?;
        }
        Ok(writer.into_inner()?)
    }
}
