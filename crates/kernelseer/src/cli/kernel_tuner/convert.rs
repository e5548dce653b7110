//! `kernelseer convert`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_kernel_tuner::formats::{self, Format};
use serde_json::json;

use super::inputs::Inputs;
use super::tables::format_parser;
use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    inputs: Inputs,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Its format, unless its extension is .h or .wisdom
    #[arg(long, value_name = "FORMAT", value_parser = format_parser())]
    format: Option<Format>,
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    check_output(&flags.output, &flags.inputs.files)?;
    let format = flags.format.or(Format::of_extension(&flags.output));
    let format = format.context("say what to write with --format cache, t4, results, header or wisdom")?;
    let (results, objective) = flags.inputs.read()?;
    formats::write(&flags.output, format, &results, &objective)?;
    let (name, entries, runs) = (format.name(), results.entries().count(), results.runs.len());
    let line =
        format!("Wrote {} as {name}, from {entries} entries for {runs} pairs of GPU and size.", flags.output.display());
    console::summary(common.json, &json!({"format": name, "entries": entries, "runs": runs}), || vec![line])
}
