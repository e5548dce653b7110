//! Reading and writing a file of results, whatever its format.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files::{read_whole, write_whole};

use super::document::{Document, without_nan};
use super::kind::Format;
use super::{cache, header, store, t4, wisdom};
use crate::results::{Entry, Objective, RecordedRun, Results};

/// What a file holds.
#[derive(Debug)]
pub struct Contents {
    pub(crate) format: Format,
    pub(crate) results: Results,
    /// Whether it is a cache whose run did not end.
    pub(crate) is_unfinished: bool,
    /// Whether it ends within an entry, which is left out.
    pub(crate) is_torn: bool,
}

impl Contents {
    fn whole(format: Format, results: Results) -> Self {
        Self { format, results, is_unfinished: false, is_torn: false }
    }
}

/// Reads a file of results in any format, plain or gzipped.
pub fn read(path: &Path) -> Result<Contents> {
    parse(&read_whole(path)?).with_context(|| path.display().to_string())
}

/// As [`read`], from the file's text.
pub(super) fn parse(text: &str) -> Result<Contents> {
    let text = without_nan(text);
    ensure!(!text.trim().is_empty(), "the file is empty");
    if wisdom::has_heading(&text) {
        return Ok(Contents::whole(Format::Wisdom, wisdom::read(&text)?));
    }
    let document = Document::parse(&text)?;
    if document.cache.is_some() {
        let results = cache::read(&document)?;
        let is_torn = document.is_torn();
        Ok(Contents { format: Format::Cache, results, is_unfinished: document.is_unfinished, is_torn })
    } else if document.has("results") {
        Ok(Contents::whole(Format::T4, t4::read(&document)?))
    } else if document.has("data") {
        Ok(Contents::whole(Format::Results, store::read(&document)?))
    } else if document.has("ConfigurationSpace") {
        bail!("this is a T1 problem description, which holds no results; it goes after --problem")
    } else {
        bail!("this is no Kernel Tuner cache, T4 file, store_results file or wisdom file")
    }
}

/// The run for a format that holds the measurements of one.
fn measured_run(format: Format, results: &Results) -> Result<&RecordedRun> {
    ensure!(!results.entries().any(Entry::is_predicted), "a {format} file holds measurements, not predictions");
    let count = results.runs.len();
    results.only_run().with_context(|| format!("a {format} file holds one GPU and one size, and here are {count}"))
}

fn check_kernel_name(results: &Results) -> Result<()> {
    ensure!(!results.kernel.is_empty(), "the kernel has no name; give one with --kernel");
    Ok(())
}

/// Refuses results that lack what a table of this format is looked up by.
fn check_table(format: Format, results: &Results, objective: &Objective) -> Result<()> {
    ensure!(results.runs.iter().any(|run| run.has_values(objective)), "no configuration ran");
    check_kernel_name(results)?;
    let has_sizes = results.runs.iter().all(|run| run.size.is_known());
    ensure!(has_sizes || format == Format::Header, "the problem size is unknown; give it with --size");
    Ok(())
}

/// The text of a file of this format.
pub(super) fn render(format: Format, results: &Results, objective: &Objective) -> Result<String> {
    if format.is_table() {
        check_table(format, results, objective)?;
    }
    match format {
        Format::Cache => {
            let run = measured_run(format, results)?;
            check_kernel_name(results)?;
            Ok(cache::render(results, run, objective))
        }
        Format::T4 => Ok(t4::render(results, measured_run(format, results)?, objective)),
        Format::Results => Ok(store::render(results, objective)),
        Format::Header => header::render(results, objective),
        Format::Wisdom => wisdom::render(results, objective),
    }
}

/// Writes a file of this format, whole or not at all.
pub(crate) fn write(path: &Path, format: Format, results: &Results, objective: &Objective) -> Result<()> {
    let text = render(format, results, objective).with_context(|| path.display().to_string())?;
    write_whole(path, text)
}
