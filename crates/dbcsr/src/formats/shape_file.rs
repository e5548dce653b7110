//! The shapes that a file names: a CP2K log's, a table's, a CSV file's, or those of a plain list.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files::{read_whole, start_of};

use super::cp2k::Log;
use super::dimensions::Dimensions;
use super::kind::{FileKind, kind_of};
use super::observations::has_times;
use super::shape_list::parse_dimension_list;
use super::sheet::Sheet;
use super::table::Table;
use crate::kernel::Shape;

/// What files of shapes hold.
#[derive(Debug)]
pub enum ShapeFile {
    /// Shapes with their flops.
    Log(Box<Log>),
    /// Shapes alone; at least one of each file.
    List(BTreeSet<Dimensions>),
}

impl ShapeFile {
    /// Reads files of shapes as one: either logs, whose flops add up, or files of the other kinds.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut log = Log::default();
        let mut listed = BTreeSet::new();
        let mut a_log = None;
        let mut a_list = None;
        for path in paths.iter().map(AsRef::as_ref) {
            let shapes = if is_table(path)? {
                Table::read_any(path)?.entries.iter().map(|entry| entry.shape.into()).collect()
            } else if let Ok(sheet) = Sheet::open(path) {
                shapes_in_sheet(sheet)?
            } else if log.add_if_log(path)? {
                a_log = Some(path);
                continue;
            } else {
                shapes_in_list(path)?
            };
            ensure!(!shapes.is_empty(), "{}: it names no shape", path.display());
            listed.extend(shapes);
            a_list = Some(path);
        }
        match (a_log, a_list) {
            (Some(a_log), Some(a_list)) => bail!(
                "{} is a CP2K log, but {} is none and has no flops to weigh its shapes by; \
                 take the shapes from logs only, or from no log",
                a_log.display(),
                a_list.display()
            ),
            (Some(_), None) => Ok(Self::Log(log.into())),
            (None, _) => Ok(Self::List(listed)),
        }
    }
}

/// The sorted shapes of a file that DBCSR's kernels serve.
pub fn read_shapes(path: &Path) -> Result<Vec<Shape>> {
    Ok(match ShapeFile::read(&[path])? {
        ShapeFile::Log(log) => log.shapes.into_keys().filter_map(Dimensions::shape).collect(),
        ShapeFile::List(all) => all.into_iter().filter_map(Dimensions::shape).collect(),
    })
}

/// A file that is a CP2K log; `None` for any other that may be a table.
pub(crate) fn read_if_log(path: &Path) -> Result<Option<Log>> {
    let mut log = Log::default();
    Ok((!is_table(path)? && log.add_if_log(path)?).then_some(log))
}

fn is_table(path: &Path) -> Result<bool> {
    Ok(kind_of(path)? == FileKind::Table && !starts_with_launcher_tag(path)?)
}

/// Whether an opening bracket is that of an MPI launcher's tag, such as `[node7:4711]`, and not JSON's.
fn starts_with_launcher_tag(path: &Path) -> Result<bool> {
    Ok(matches!(start_of(path)?.trim_ascii_start(), [b'[', next, ..] if next.is_ascii_alphanumeric()))
}

fn shapes_in_sheet(mut sheet: Sheet) -> Result<BTreeSet<Dimensions>> {
    // The rows of an OpenCL table may have one more field than its header.
    if sheet.has("typeid") {
        sheet.allow_unnamed_last("xf");
    }
    if has_times(&sheet) {
        sheet.allow_torn_end();
    }
    let mut shapes = BTreeSet::new();
    sheet.for_each_row(|row| {
        shapes.insert(row.dimensions()?);
        Ok(())
    })?;
    Ok(shapes)
}

/// A list is what is tried last, so its error speaks for all kinds.
fn shapes_in_list(path: &Path) -> Result<BTreeSet<Dimensions>> {
    let none_of_them = || format!("{}: no table, no log with a DBCSR STATISTICS block, and no list", path.display());
    let shapes = parse_dimension_list(&read_whole(path)?).with_context(none_of_them)?;
    Ok(shapes.into_iter().collect())
}
