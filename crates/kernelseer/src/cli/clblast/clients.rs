//! `kernelseer clblast propose` and `import`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::space::Version;
use kernelseer_clblast::tune::{import, propose};

use super::flags::{DeviceFlags, SelectionFlags, SourceFlags, WorkloadFlags};
use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

/// What both halves of a round have to agree on.
#[derive(Args)]
struct RoundFlags {
    /// What `clinfo` printed on the device
    #[arg(long, value_name = "FILE")]
    clinfo: PathBuf,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    workload: WorkloadFlags,
}

#[derive(Args)]
#[command(after_help = "Without --precisions, only precision 32 is taken. For a further round, name the folder that \
    `import` has written with --known.")]
pub struct ProposeFlags {
    #[command(flatten)]
    round: RoundFlags,
    #[command(flatten)]
    sources: SourceFlags,
    #[command(flatten)]
    selection: SelectionFlags,
    /// The new candidates for each table
    #[arg(long, default_value_t = 8, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=200))]
    top: u16,
    /// The device's release of CLBlast [default: only rows that are right in every release since 1.5.0]
    #[arg(long, value_name = "VERSION")]
    clblast_version: Option<Version>,
    /// The folder for the candidates and their script, which goes to the device
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
}

#[derive(Args)]
pub struct ImportFlags {
    /// What the benchmark clients printed
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    round: RoundFlags,
    /// The folder of tuner files to write the timings to, or to continue
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
}

pub fn run_propose(flags: ProposeFlags, common: Common) -> Result<Ending> {
    let RoundFlags { clinfo, device, workload } = flags.round;
    let summary = propose::propose(&propose::Options {
        sources: flags.sources.into(),
        clinfo: device.in_clinfo(clinfo),
        selection: flags.selection.into(),
        workload: workload.workload()?,
        count: flags.top.into(),
        version: flags.clblast_version,
        output: flags.output,
        seed: common.seed,
    })?;
    console::summary(common.json, &summary, || summary.lines())?;
    let purpose = format!("{}. Then read that file here", summary.errand());
    let next = Next::command(purpose, "kernelseer clblast import times.txt").flag("output", [unused("timings")]);
    Ok(Ending::done(next.repeating(&["clinfo"]).repeating(&next::CALL_FLAGS)))
}

pub fn run_import(flags: ImportFlags, common: Common) -> Result<Ending> {
    let RoundFlags { clinfo, device, workload } = flags.round;
    let summary = import::import(&import::Options {
        paths: flags.paths,
        clinfo: device.in_clinfo(clinfo),
        workload: workload.workload()?,
        output: flags.output.clone(),
    })?;
    console::summary(common.json, &summary, || summary.lines())?;
    let purpose = "give this folder to `propose --known` for a further round, or write its rows as code";
    Ok(Ending::done(
        Next::command(purpose, "kernelseer clblast code").files([flags.output]).flag("output", [unused("override.h")]),
    ))
}
