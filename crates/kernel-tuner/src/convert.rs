//! `convert`: writing results in another format.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::formats::{self, Format};
use crate::inputs::{Dataset, Inputs};

/// What was written.
#[derive(Debug, Serialize)]
pub struct Summary {
    #[serde(skip)]
    output: PathBuf,
    format: Format,
    /// Those of the inputs, of which a table keeps only the best.
    entries: usize,
    /// Pairs of GPU and size.
    runs: usize,
}

impl Summary {
    /// For the terminal.
    pub fn lines(&self) -> Vec<String> {
        let Self { output, format, entries, runs } = self;
        let output = output.display();
        vec![format!("Wrote {output} as {format}, from {entries} entries for {runs} pairs of GPU and size.")]
    }
}

/// Writes all inputs as one file. Without a `format`, the output's extension has to tell it.
pub fn convert(inputs: &Inputs, output: &Path, format: Option<Format>) -> Result<Summary> {
    let format = format.or(Format::of_extension(output));
    let format = format.context("say what to write with --format cache, t4, results, header or wisdom")?;
    let Dataset { results, objective } = inputs.read()?;
    formats::write(output, format, &results, &objective)?;
    Ok(Summary { output: output.into(), format, entries: results.entries().count(), runs: results.runs.len() })
}
