//! A whole table: reading, checking, updating and writing it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use kernelseer_core::files::{Holdings, count_line_ends, read_whole};

use super::entry::{Entry, NO_SHAPE};
use super::items::{array_items, of_no_known_kind};
use super::list;
use super::problem::{Fault, TableProblem};
use crate::formats::kind::{FileKind, kind_of};
use crate::formats::order::insert_in_order;
use crate::kernel::{Device, Limits, Shape, violations};

/// A table's entries, in the file's order.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The entries.
    pub entries: Vec<Entry>,
    /// The GPU of a kernel list; `None` for a table of DBCSR's, which never holds a tensor-core kernel.
    pub list_for: Option<Device>,
}

impl Table {
    /// Reads a table of DBCSR's, as [`Self::read_any`].
    pub fn read(path: &Path) -> Result<Self> {
        let table = Self::read_any(path)?;
        ensure!(!table.is_list(), "{}: this is a kernel list, and a table of DBCSR's is needed", path.display());
        Ok(table)
    }

    /// Reads a table or a kernel list, and fails at the first entry that is incomplete or repeats a shape.
    pub fn read_any(path: &Path) -> Result<Self> {
        let (table, problems) = Self::parse(path)?;
        let is_other_list =
            !table.is_list() && table.entries.is_empty() && problems.iter().all(|problem| problem.cause == NO_SHAPE);
        match problems.first() {
            Some(_) if is_other_list => bail!(of_no_known_kind(path)),
            Some(problem) => bail!("{}, {problem}", path.display()),
            None => Ok(table),
        }
    }

    /// Whether it is a kernel list.
    pub fn is_list(&self) -> bool {
        self.list_for.is_some()
    }

    /// The inventory of a table or a kernel list: its autotuned entries.
    pub fn holdings(path: &Path) -> Result<Holdings> {
        let entries = Self::read_any(path)?.entries.into_iter();
        Ok(entries.filter(|entry| entry.perf.is_some()).map(|entry| entry.to_string()).collect())
    }

    /// Reads what it can of a table or a kernel list, and lists what is wrong with it on any device.
    pub fn inspect(path: &Path) -> Result<(Self, Vec<TableProblem>)> {
        let (table, mut problems) = Self::parse(path)?;
        problems.extend(table.encoding_problem(path)?);
        Ok((table, problems))
    }

    /// Why DBCSR's loader would not read the file that this was read from.
    pub(crate) fn encoding_problem(&self, path: &Path) -> Result<Option<TableProblem>> {
        if self.is_list() || is_plain_json(path)? {
            return Ok(None);
        }
        let cause = "the file is compressed or starts with a byte-order mark; save it as plain UTF-8".into();
        Ok(Some(TableProblem { line: 1, shape: None, fault: Fault::Refused, cause }))
    }

    /// Each rule of the loader or of the device that an entry breaks.
    pub fn illegal<'a>(&'a self, device: &'a Limits) -> impl Iterator<Item = TableProblem> + 'a {
        self.entries.iter().flat_map(|entry| {
            violations(entry.shape, &entry.config, device).map(|violation| TableProblem {
                line: entry.line(),
                shape: Some(entry.shape),
                fault: if violation.refused_by_loader { Fault::Refused } else { Fault::CannotLaunch },
                cause: violation.to_string(),
            })
        })
    }

    /// The entries that can be read, and what is wrong with the others and with repeated ones.
    fn parse(path: &Path) -> Result<(Self, Vec<TableProblem>)> {
        let is_json = kind_of(path)? == FileKind::Table;
        ensure!(is_json, "{}, line 1: not a DBCSR table, which is a JSON array and starts with [", path.display());
        let text = read_whole(path)?;
        let mut lines = LineCounter::new(&text);
        let mut entries = Vec::new();
        let mut problems = Vec::new();
        let mut line_of_shape = HashMap::new();
        let (list_for, items) = match list::parse(path, &text)? {
            Some((device, items)) => (Some(device), items),
            None => (None, array_items(path, &text)?),
        };
        for item in items {
            let line = lines.line_of(item.get());
            match Entry::parse(item.get(), line) {
                Ok(entry) if list_for.is_none() && entry.config.algorithm.is_tensor() => {
                    let cause = not_dbcsrs(&entry);
                    problems.push(TableProblem { line, shape: Some(entry.shape), fault: Fault::Foreign, cause });
                }
                Ok(entry) => {
                    if let Some(earlier) = line_of_shape.insert(entry.shape, line) {
                        let cause = format!("repeats the shape of line {earlier}");
                        problems.push(TableProblem { line, shape: Some(entry.shape), fault: Fault::Repeated, cause });
                    }
                    entries.push(entry);
                }
                // DBCSR's loader has no say in a list.
                Err(problem) if list_for.is_some() => problems.push(TableProblem { fault: Fault::Foreign, ..problem }),
                Err(problem) => problems.push(problem),
            }
        }
        Ok((Self { entries, list_for }, problems))
    }

    /// The entries by shape.
    pub fn by_shape(&self) -> HashMap<Shape, &Entry> {
        self.entries.iter().map(|entry| (entry.shape, entry)).collect()
    }

    /// Puts each new entry in the place of its shape's old one, or else in the order of shapes.
    /// The other entries keep their text and their order.
    pub fn update(&mut self, new: impl IntoIterator<Item = Entry>) {
        let places: HashMap<Shape, usize> =
            self.entries.iter().enumerate().map(|(place, entry)| (entry.shape, place)).collect();
        let mut added = Vec::new();
        for entry in new {
            match places.get(&entry.shape) {
                Some(&place) => self.entries[place] = entry,
                None => added.push(entry),
            }
        }
        insert_in_order(&mut self.entries, added, |entry| entry.shape);
    }

    /// Writes a table in DBCSR's layout, or a kernel list. Over one tensor-core kernel DBCSR's loader would empty the
    /// whole table, so that is refused here, where every table passes.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(device) = &self.list_for {
            list::write_opening(out, device)?;
        } else if let Some(entry) = self.entries.iter().find(|entry| entry.config.algorithm.is_tensor()) {
            return Err(io::Error::other(format!("{}: {}", entry.shape, not_dbcsrs(entry))));
        }
        writeln!(out, "[")?;
        if let Some((last, others)) = self.entries.split_last() {
            for entry in others {
                writeln!(out, "{entry},")?;
            }
            writeln!(out, "{last}")?;
        }
        writeln!(out, "{}", if self.is_list() { "]}" } else { "]" })
    }
}

fn not_dbcsrs(entry: &Entry) -> String {
    format!("DBCSR has no algorithm {}; only a kernel list may hold it", entry.config.algorithm)
}

/// Whether the file's own first byte, before any unpacking or decoding, can start JSON.
fn is_plain_json(path: &Path) -> Result<bool> {
    let mut start = [0];
    File::open(path)?.read_exact(&mut start)?;
    Ok(matches!(start, [b'[' | b'{' | b' ' | b'\t' | b'\r' | b'\n']))
}

/// Finds the lines of parts of a text, in one pass over it.
struct LineCounter<'a> {
    /// The text from the last part on.
    rest: &'a str,
    line: usize,
}

impl<'a> LineCounter<'a> {
    fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    /// The line on which `part` starts. It is a slice of the text, and lies after those asked for before.
    fn line_of(&mut self, part: &str) -> usize {
        let offset = part.as_ptr().addr() - self.rest.as_ptr().addr();
        let (before, rest) = self.rest.split_at(offset);
        self.line += count_line_ends(before.as_bytes());
        self.rest = rest;
        self.line
    }
}
