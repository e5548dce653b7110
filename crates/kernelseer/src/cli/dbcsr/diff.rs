//! `kernelseer diff`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::diff::{Difference, Options, diff};

use super::devices::ModelFlags;
use super::request::ShapeFlags;
use super::workload::WorkloadFlags;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

#[derive(Args)]
#[command(after_help = "Two CP2K logs are compared by their times, and by where their products ran. Of two tables, \
    all entries are compared unless --shapes names some; with --shapes-from a log, the effect is also weighted by flops.")]
pub struct Flags {
    /// The DBCSR table, or the CP2K log, before the change
    old: PathBuf,
    /// The one after it
    new: PathBuf,
    #[command(flatten)]
    shapes: ShapeFlags,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    workload: WorkloadFlags,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let summary = diff(&Options {
        old: flags.old.clone(),
        new: flags.new.clone(),
        shapes: flags.shapes.source(),
        model: flags.model.options(),
        workload: flags.workload.options(),
    })?;
    console::summary(common.json, &summary, || summary.lines())?;
    let next = match summary {
        Difference::Tables(_) => Next::command("put the change on a page", "kernelseer report")
            .files([flags.new])
            .flag("against", [flags.old])
            .flag("output", [unused("report.html")]),
        Difference::Runs(_) => Next::command("see what is left to gain", "kernelseer coverage").files([flags.new]),
    };
    Ok(Ending::done(next.repeating(&["model", "device"])))
}
