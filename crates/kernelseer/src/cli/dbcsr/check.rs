//! `kernelseer check`

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use kernelseer_dbcsr::formats::{Fault, Problem, Table};
use kernelseer_dbcsr::gpu::Hints;
use kernelseer_dbcsr::kernel::Device;
use serde_json::json;

use super::devices::{device, device_help};
use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    /// A DBCSR table
    table: PathBuf,
    #[arg(long, value_name = "GPU", value_parser = device, help = device_help("The GPU"))]
    device: Option<Device>,
}

pub fn run(flags: Flags, common: Common) -> Result<bool> {
    let device = Hints { flag: flags.device.as_ref(), files: &[&flags.table], ..Hints::default() }.announce();
    let (table, problems) = Table::inspect(&flags.table, &device.limits)?;

    let (name, entries) = (flags.table.display(), table.entries.len());
    let autotuned = table.entries.iter().filter(|entry| entry.perf.is_some()).count();
    let loads = !problems.iter().any(|problem| matches!(problem.fault, Fault::Refused | Fault::Foreign));
    let describe = |Problem { line, shape, fault, cause }: &Problem| {
        let fault = ["foreign", "refused", "cannot_launch", "repeated"][*fault as usize];
        json!({ "line": line, "shape": shape.map(|shape| shape.to_string()), "fault": fault, "cause": cause })
    };
    let summary = json!({
        "device": device.name, "entries": entries, "autotuned": autotuned, "predicted": entries - autotuned,
        "ok": problems.is_empty(), "problems": Vec::from_iter(problems.iter().map(describe)),
    });
    console::summary(common.json, &summary, || {
        let verdict = match problems.len() {
            0 => format!("DBCSR loads all, and each can launch on the {}", device.name),
            count if loads => format!("problems: {count}"),
            count => format!("problems: {count}. Over one refused entry, DBCSR silently builds with an empty table"),
        };
        let total =
            format!("{name}: {entries} entries ({autotuned} autotuned, {} predicted); {verdict}.", entries - autotuned);
        problems.iter().map(|problem| format!("{name}, {problem}")).chain([total]).collect()
    })?;
    if let Some(problem) = problems.iter().find(|problem| problem.fault == Fault::Foreign) {
        bail!("{name}, {problem}");
    }
    Ok(problems.is_empty())
}
