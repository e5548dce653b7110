//! The shapes that a file names: a CP2K log's, a table's, a CSV file's, or those of a plain list.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{read_whole, start_of};
use serde::{Serialize, Serializer};

use crate::formats::{Kind, Log, Sheet, Table, kind_of};
use crate::kernel::{MAX_DIMENSION, Shape};

/// The m, n and k of a product, which may be too large for a [`Shape`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Dimensions(pub [u32; 3]);

impl Dimensions {
    /// `None` if DBCSR's kernels do not serve it.
    pub fn shape(self) -> Option<Shape> {
        let [m, n, k] = self.0;
        self.0.iter().all(|side| (1..=MAX_DIMENSION).contains(side)).then_some(Shape { m, n, k })
    }

    /// Refuses a dimension of 0.
    pub fn new(sides: [u32; 3]) -> Result<Self> {
        ensure!(!sides.contains(&0), "{} has a dimension 0", Self(sides));
        Ok(Self(sides))
    }
}

impl From<Shape> for Dimensions {
    fn from(Shape { m, n, k }: Shape) -> Self {
        Self([m, n, k])
    }
}

impl fmt::Display for Dimensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [m, n, k] = self.0;
        write!(f, "{m}x{n}x{k}")
    }
}

impl Serialize for Dimensions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What a file of shapes holds.
#[derive(Debug)]
pub enum Named {
    /// Shapes with their flops.
    Log(Log),
    /// Shapes alone; at least one.
    List(BTreeSet<Dimensions>),
}

/// The sorted shapes of a file that DBCSR's kernels serve.
pub fn read_shapes(path: &Path) -> Result<Vec<Shape>> {
    Ok(match read_named(path)? {
        Named::Log(log) => log.shapes.into_keys().filter_map(Dimensions::shape).collect(),
        Named::List(all) => all.into_iter().filter_map(Dimensions::shape).collect(),
    })
}

/// Reads a file of shapes, of any kind.
pub fn read_named(path: &Path) -> Result<Named> {
    let mut shapes = BTreeSet::new();
    if kind_of(path)? == Kind::Table && !starts_with_tag(path)? {
        shapes.extend(Table::read(path)?.entries.iter().map(|entry| Dimensions::from(entry.shape)));
    } else if let Ok(sheet) = Sheet::open(path) {
        let sheet = if sheet.has("typeid") { sheet.with_unnamed_last("xf") } else { sheet };
        sheet.for_each_row(|row| row.dimensions().map(|dimensions| shapes.extend([dimensions])))?;
    } else {
        let mut log = Log::default();
        log.add(path)?;
        if log.blocks > 0 {
            return Ok(Named::Log(log));
        }
        ensure!(!log.from_cp2k, Log::lacks_block(path));
        let neither = || format!("{}: no table, no log with a DBCSR STATISTICS block, and no list", path.display());
        shapes.extend(parse_list(&read_whole(path)?, listed).with_context(neither)?);
    }
    ensure!(!shapes.is_empty(), "{}: it names no shape", path.display());
    Ok(Named::List(shapes))
}

/// Whether an opening bracket is that of an MPI launcher's tag, such as `[node7:4711]`, and not JSON's.
fn starts_with_tag(path: &Path) -> Result<bool> {
    Ok(matches!(start_of(path)?.trim_ascii_start(), [b'[', next, ..] if next.is_ascii_alphanumeric()))
}

fn listed(sides: &[&str]) -> Result<Dimensions> {
    let sides_as_numbers: Option<Vec<u32>> = sides.iter().map(|side| side.parse().ok()).collect();
    let triple = sides_as_numbers.and_then(|numbers| numbers.try_into().ok());
    Dimensions::new(triple.with_context(|| format!("{:?} is not a shape such as 23x23x5", sides.join("x")))?)
}

/// Reads lines of one shape each, as `23x23x5` or `23 23 5`. `#` starts a comment.
pub fn parse_shape_list(text: &str) -> Result<Vec<Shape>> {
    parse_list(text, |sides| sides.join("x").parse())
}

fn parse_list<T>(text: &str, parse: impl Fn(&[&str]) -> Result<T>) -> Result<Vec<T>> {
    let mut shapes = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let content = line.split('#').next().unwrap_or("");
        let separates = |c: char| c.is_whitespace() || "xX×,;".contains(c);
        let sides: Vec<&str> = content.split(separates).filter(|side| !side.is_empty()).collect();
        for triple in sides.chunks(3) {
            shapes.push(parse(triple).with_context(|| format!("line {}", index + 1))?);
        }
    }
    Ok(shapes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_as_typed() {
        let shapes = parse_shape_list("# mine\r23x23x5\r\n\r\n 4 5\t6 # small\n7 X 8 X 9, 1x2x3").unwrap();
        assert_eq!(shapes.iter().map(Shape::to_string).collect::<Vec<_>>(), ["23x23x5", "4x5x6", "7x8x9", "1x2x3"]);
        assert!(
            format!("{:#}", parse_shape_list("4x4x4\n4x4").unwrap_err()).starts_with("line 2: \"4x4\" is not a shape")
        );
    }
}
