//! DBCSR's `parameters_<GPU>.json`: one entry on each line, kept as it was written.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files::read_whole;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::formats::{Kind, kind_of};
use crate::kernel::{Algorithm, Config, Limits, Shape, violations};

/// One shape's kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The problem.
    pub shape: Shape,
    /// The kernel's parameters.
    pub config: Config,
    /// The measured GFLOP/s of an autotuned entry; `None` for a predicted one.
    pub perf: Option<f64>,
    /// The line and the text that it was read from, if it stood on one line.
    written: (usize, Option<Box<str>>),
}

impl Entry {
    /// An entry marked `autotuned` if it has a measured speed, else `predicted`.
    pub fn new(shape: Shape, config: Config, perf: Option<f64>) -> Self {
        Self { shape, config, perf, written: (0, None) }
    }

    /// The line that it was read from; 0 for a new entry.
    pub fn line(&self) -> usize {
        self.written.0
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = &self.written.1 {
            return f.write_str(text);
        }
        let Shape { m, n, k } = self.shape;
        write!(f, r#"{{"m": {m}, "n": {n}, "k": {k}"#)?;
        for (name, value) in self.config.parameters() {
            write!(f, r#", "{name}": {value}"#)?;
        }
        write!(f, r#", "algorithm": "{}""#, self.config.algorithm.name())?;
        match self.perf {
            // Six significant digits, as DBCSR's autotuner prints them.
            Some(perf) => {
                write!(f, r#", "perf": {:?}, "source": "autotuned"}}"#, format!("{perf:.5e}").parse().unwrap_or(perf))
            }
            None => f.write_str(r#", "source": "predicted"}"#),
        }
    }
}

/// What is wrong with an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It is none of these kernels: an unknown algorithm, or a dimension outside 1..80.
    Foreign,
    /// DBCSR's loader fails on it, and then builds with an empty table.
    Refused,
    /// The loader takes it, but the GPU does not.
    CannotLaunch,
    /// Its shape has an earlier entry.
    Repeated,
}

/// A fault and its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The line, from 1.
    pub line: usize,
    /// The entry's shape, if that could be read.
    pub shape: Option<Shape>,
    /// The kind of fault.
    pub fault: Fault,
    /// The cause, in words.
    pub cause: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: ", self.line)?;
        if let Some(shape) = self.shape {
            write!(f, "{shape}: ")?;
        }
        let consequence = match self.fault {
            Fault::Foreign | Fault::Repeated => "",
            Fault::Refused => "DBCSR's loader would refuse it: ",
            Fault::CannotLaunch => "cannot launch: ",
        };
        write!(f, "{consequence}{}", self.cause)
    }
}

/// A table's entries, in the file's order.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The entries.
    pub entries: Vec<Entry>,
}

impl Table {
    /// Reads a table, and fails at the first entry that is incomplete or repeats a shape.
    pub fn read(path: &Path) -> Result<Self> {
        let (table, problems) = Self::parse(path)?;
        match problems.first() {
            Some(problem) => bail!("{}, {problem}", path.display()),
            None => Ok(table),
        }
    }

    /// Reads what it can of a table, and lists everything that DBCSR or the device would not take.
    pub fn inspect(path: &Path, device: &Limits) -> Result<(Self, Vec<Problem>)> {
        let (table, mut problems) = Self::parse(path)?;
        let mut first = [0];
        std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut first))?;
        if !b"[{ \t\r\n".contains(&first[0]) {
            let cause = "the file is compressed or starts with a byte-order mark; save it as plain UTF-8".into();
            problems.push(Problem { line: 1, shape: None, fault: Fault::Refused, cause });
        }
        problems.extend(table.illegal(device));
        problems.sort_by_key(|problem| problem.line);
        Ok((table, problems))
    }

    /// Each rule of the loader or of the device that an entry breaks.
    pub fn illegal<'a>(&'a self, device: &'a Limits) -> impl Iterator<Item = Problem> + 'a {
        self.entries.iter().flat_map(|entry| {
            violations(entry.shape, &entry.config, device).map(|rule| Problem {
                line: entry.line(),
                shape: Some(entry.shape),
                fault: if rule.refused_by_loader { Fault::Refused } else { Fault::CannotLaunch },
                cause: rule.to_string(),
            })
        })
    }

    fn parse(path: &Path) -> Result<(Self, Vec<Problem>)> {
        let name = path.display();
        ensure!(
            kind_of(path)? == Kind::Table,
            "{name}, line 1: not a DBCSR table, which is a JSON array and starts with ["
        );
        let text = read_whole(path)?;
        // The file of a new GPU starts as an empty object.
        if text.chars().filter(|c| !c.is_whitespace()).eq("{}".chars()) {
            return Ok(Default::default());
        }
        let items: Vec<&RawValue> = serde_json::from_str(&text).map_err(|error| {
            let cause = if error.is_eof() { "the table is cut short" } else { "not a DBCSR table" };
            anyhow::Error::new(error).context(format!("{name}: {cause}"))
        })?;

        let (mut table, mut problems, mut seen) = (Self::default(), Vec::new(), HashMap::new());
        let (mut line, mut counted) = (1, 0);
        for item in items.into_iter().map(RawValue::get) {
            let offset = item.as_ptr() as usize - text.as_ptr() as usize;
            let between = &text[counted..offset];
            line += between.matches(['\n', '\r']).count() - between.matches("\r\n").count();
            counted = offset;
            match parse_entry(item, line) {
                Ok(entry) => {
                    if let Some(first) = seen.insert(entry.shape, line) {
                        let cause = format!("repeats the shape of line {first}");
                        problems.push(Problem { line, shape: Some(entry.shape), fault: Fault::Repeated, cause });
                    }
                    table.entries.push(entry);
                }
                Err(problem) => problems.push(problem),
            }
        }
        Ok((table, problems))
    }

    /// The entries by shape.
    pub fn by_shape(&self) -> HashMap<Shape, &Entry> {
        self.entries.iter().map(|entry| (entry.shape, entry)).collect()
    }

    /// Puts each new entry in the place of its shape's old one, or else in the order of shapes.
    /// The other entries keep their text and their order.
    pub fn update(&mut self, new: impl IntoIterator<Item = Entry>) {
        let places: HashMap<Shape, usize> =
            self.entries.iter().enumerate().map(|(i, entry)| (entry.shape, i)).collect();
        let mut added = Vec::new();
        for entry in new {
            match places.get(&entry.shape) {
                Some(&place) => self.entries[place] = entry,
                None => added.push(entry),
            }
        }
        added.sort_by_key(|entry| entry.shape);
        let mut added = added.into_iter().peekable();
        for old in std::mem::take(&mut self.entries) {
            self.entries.extend(std::iter::from_fn(|| added.next_if(|entry| entry.shape < old.shape)));
            self.entries.push(old);
        }
        self.entries.extend(added);
    }

    /// Writes the table in DBCSR's layout.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "[")?;
        for (index, entry) in self.entries.iter().enumerate() {
            writeln!(out, "{entry}{}", if index + 1 < self.entries.len() { "," } else { "" })?;
        }
        writeln!(out, "]")
    }
}

fn parse_entry(text: &str, line: usize) -> Result<Entry, Problem> {
    let problem = |shape, fault| move |error: anyhow::Error| Problem { line, shape, fault, cause: error.to_string() };
    let object = serde_json::from_str::<Map<String, Value>>(text).context("the entry is not a JSON object");
    let object = object.map_err(problem(None, Fault::Foreign))?;
    let get = |key: &str| object.get(key).with_context(|| format!("the key \"{key}\" is missing"));
    let whole = |key: &str| {
        let value = get(key)?;
        let number = value.as_u64().and_then(|number| u32::try_from(number).ok());
        number.with_context(|| format!("{key} is {value}, not a positive whole number"))
    };
    let word =
        |key: &str| get(key).and_then(|value| value.as_str().with_context(|| format!("{key} is {value}, not text")));

    let shape = (|| Shape::new(whole("m")?, whole("n")?, whole("k")?))().map_err(problem(None, Fault::Foreign))?;
    let refused = problem(Some(shape), Fault::Refused);
    let name = word("algorithm").map_err(refused)?;
    let algorithm: Algorithm = name.parse().map_err(problem(Some(shape), Fault::Foreign))?;
    let rest = || {
        ensure!(name == algorithm.name(), "the algorithm {name} must be spelt {}", algorithm.name());
        let config = Config::read(algorithm, whole)?;
        let perf =
            match word("source")? {
                "predicted" => None,
                source => {
                    let perf = object.get("perf").and_then(Value::as_f64);
                    Some(perf.with_context(|| {
                        format!("perf must be a number, as source is {source:?} and not \"predicted\"")
                    })?)
                }
            };
        Ok(Entry { shape, config, perf, written: (line, (!text.contains(['\n', '\r'])).then(|| text.into())) })
    };
    rest().map_err(refused)
}
