//! From two files, of either kind, to their summary.

use std::path::Path;

use anyhow::{Result, bail};
use serde::Serialize;

use super::options::Options;
use super::runs::RunSummary;
use super::summary::Summary;
use super::tables;
use crate::formats::{Log, Table, read_if_log};
use crate::kernel::Blend;
use crate::request::ShapeSource;

/// How a table or a run has changed.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Difference {
    /// As the model estimates it.
    Tables(Box<Summary>),
    /// As their logs have it.
    Runs(Box<RunSummary>),
}

impl Difference {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        match self {
            Self::Tables(summary) => summary.lines(),
            Self::Runs(summary) => summary.lines(),
        }
    }
}

/// Compares two tables, or two CP2K logs.
pub fn diff(options: &Options) -> Result<Difference> {
    match (read_if_log(&options.old)?, read_if_log(&options.new)?) {
        (None, None) => Ok(Difference::Tables(tables::compare(options)?.into())),
        (Some(old), Some(new)) => Ok(Difference::Runs(compare_runs(options, &old, &new)?.into())),
        (Some(_), None) => refuse_pair(&options.old, &options.new),
        (None, Some(_)) => refuse_pair(&options.new, &options.old),
    }
}

fn refuse_pair(log: &Path, other: &Path) -> Result<Difference> {
    if Table::read_any(other).is_err() {
        bail!("{} is a CP2K log, but {} has no DBCSR STATISTICS block", log.display(), other.display());
    }
    bail!(
        "{} is a CP2K log, but {} is a table; diff compares two tables or two logs. \
         `kernelseer coverage LOG --table TABLE` says what a table does for a run",
        log.display(),
        other.display()
    )
}

fn compare_runs(options: &Options, old: &Log, new: &Log) -> Result<RunSummary> {
    let names_shapes = !matches!(options.shapes, ShapeSource::Unnamed);
    let names_model = options.model.path.is_some() || options.model.device.is_some();
    if names_shapes || names_model || options.workload.blend()? != Blend::standard() {
        log::warn!("two logs are compared by their measured times, so shapes, a model and a workload have no effect");
    }
    let summary = RunSummary::new(&options.old, old, &options.new, new);
    for warning in old.warnings().chain(new.warnings()).chain(summary.warnings.iter().cloned()) {
        log::warn!("{warning}");
    }
    Ok(summary)
}
