//! The lines of a user's file, whatever ends them.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::cancel::checkpoint;

/// No line of a streamed file comes near this.
pub const MAX_LINE_BYTES: usize = 1 << 20;
/// What Git puts at the start of the line above the two sides of a conflict.
const CONFLICT_MARKER: &[u8] = b"<<<<<<< ";
const CONFLICT: &str = "this is the marker of a merge conflict; resolve that first";

/// How many line ends a text has. A line may end in CR, LF or both.
pub fn count_line_ends(text: &[u8]) -> usize {
    let is_alone = |place: &usize| text.get(place + 1) != Some(&b'\n');
    memchr::memchr_iter(b'\n', text).count() + memchr::memchr_iter(b'\r', text).filter(is_alone).count()
}

/// A text whose lines all end in LF.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Refuses the text of a file that Git has left with a conflict.
pub(crate) fn refuse_merge_conflict(path: &Path, text: &[u8]) -> Result<()> {
    let starts_a_line = |place: &usize| matches!(text[..*place].last(), None | Some(b'\n' | b'\r'));
    match memchr::memmem::find_iter(text, CONFLICT_MARKER).find(starts_a_line) {
        Some(place) => bail!("{}, line {}: {CONFLICT}", path.display(), count_line_ends(&text[..place]) + 1),
        None => Ok(()),
    }
}

/// One line of a file.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// From 1.
    pub number: u64,
    /// Without its end.
    pub bytes: &'a [u8],
    /// Only a file's last line can lack one, which may mean that it was cut short.
    pub has_end: bool,
}

/// Goes through a file's lines in a stream. It refuses one that is longer than [`MAX_LINE_BYTES`], so that a file
/// without line ends cannot fill memory, and the marker of a merge conflict.
pub struct Lines {
    name: String,
    text: BufReader<Box<dyn Read>>,
    line: Vec<u8>,
    number: u64,
    after_return: bool,
}

impl Lines {
    /// Of `text` that comes from the file at `path`.
    pub fn new(path: &Path, text: impl Read + 'static) -> Self {
        let name = path.display().to_string();
        Self { name, text: BufReader::new(Box::new(text)), line: Vec::new(), number: 0, after_return: false }
    }

    /// The file and a line of it, to begin a message with.
    pub fn place(&self, line: u64) -> String {
        format!("{}, line {line}", self.name)
    }

    /// `None` after the last one.
    pub fn next_line(&mut self) -> Result<Option<Line<'_>>> {
        checkpoint();
        let number = self.number + 1;
        let has_end = self.read_line().with_context(|| self.place(number))?;
        if !has_end && self.line.is_empty() {
            return Ok(None);
        }
        self.number = number;
        ensure!(!self.line.starts_with(CONFLICT_MARKER), "{}: {CONFLICT}", self.place(number));
        Ok(Some(Line { number, bytes: &self.line, has_end }))
    }

    /// Whether the line has an end.
    fn read_line(&mut self) -> Result<bool> {
        self.line.clear();
        if self.after_return && buffer_of(&mut self.text)?.starts_with(b"\n") {
            self.text.consume(1);
        }
        loop {
            let buffer = buffer_of(&mut self.text)?;
            if buffer.is_empty() {
                return Ok(false);
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let length = end.unwrap_or(buffer.len());
            self.line.extend_from_slice(&buffer[..length]);
            ensure!(self.line.len() <= MAX_LINE_BYTES, "it is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20);
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            self.text.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}

fn buffer_of(text: &mut impl BufRead) -> Result<&[u8]> {
    text.fill_buf().map_err(|error: io::Error| anyhow::Error::new(error).context("damaged or cut short"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Read one byte at a time, so that a pair of CR and LF is split.
    fn lines_of(text: &'static str) -> Result<String> {
        let trickle = text
            .as_bytes()
            .chunks(1)
            .fold(Box::new(io::empty()) as Box<dyn Read>, |all, byte| Box::new(all.chain(byte)));
        let mut lines = Lines::new(Path::new("f"), trickle);
        let mut found = String::new();
        while let Some(Line { number, bytes, has_end }) = lines.next_line()? {
            found += &format!("{number}{}{}", bytes.escape_ascii(), if has_end { " " } else { "" });
        }
        Ok(found)
    }

    #[test]
    fn any_line_end_counts_once() {
        let text = "a\r\nb\rc\n\n\r\r\nd";
        assert_eq!(lines_of(text).unwrap(), "1a 2b 3c 4 5 6 7d");
        assert_eq!(count_line_ends(text.as_bytes()), 6);
        assert_eq!(lines_of("a\r\n").unwrap(), "1a ");
    }

    #[test]
    fn a_merge_conflict_is_named_with_its_line() {
        let text = "a <<<<<<< b\r<<<<<<<<<\r\n<<<<<<< HEAD\n";
        let expected = format!("f, line 3: {CONFLICT}");
        assert_eq!(lines_of(text).unwrap_err().to_string(), expected);
        assert_eq!(refuse_merge_conflict(Path::new("f"), text.as_bytes()).unwrap_err().to_string(), expected);
    }
}
