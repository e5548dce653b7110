//! `kernelseer report`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use kernelseer_core::files::{check_output, file_name, read_whole, write_whole};
use kernelseer_dbcsr::evaluate::Finding;
use kernelseer_dbcsr::formats::Table;
use kernelseer_dbcsr::formats::observations::Defaults;
use kernelseer_dbcsr::kernel::Device;
use kernelseer_dbcsr::model::Estimator;
use kernelseer_dbcsr::report::{Entries, Material, Validation};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::cli::console;
use crate::cli::dbcsr::devices::device;
use crate::cli::dbcsr::request::WorkloadFlags;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    /// A DBCSR table, and what `validate --json` and `evaluate --json` printed, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The page to write, or the Markdown summary if it ends in .md [default: that summary, on standard output]
    #[arg(short, long, value_name = "REPORT")]
    output: Option<PathBuf>,
    /// Also write the Markdown summary to this file
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// The table that it replaces [default: compare with the generic kernel]
    #[arg(long, value_name = "TABLE")]
    against: Option<PathBuf>,
    /// The model that predicted it [default: the built-in one nearest to the device]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// The GPU [default: the one in the table's name, the validation's, or the model's]
    #[arg(long, value_name = "GPU", value_parser = device)]
    device: Option<Device>,
    #[command(flatten)]
    workload: WorkloadFlags,
}

/// The version of the JSON of `validate` and `evaluate`, which users keep for a report.
pub const SUMMARY_FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Version {
    format: Option<u32>,
}

/// The keys that tell the two kinds of summary apart.
#[derive(Deserialize)]
struct Summary {
    findings: Option<Vec<Finding>>,
    speedups: Option<IgnoredAny>,
}

#[derive(Default)]
struct Inputs {
    table: Option<Entries>,
    validations: Vec<(String, Validation)>,
    findings: Vec<Finding>,
}

fn entries(path: &Path) -> Result<Entries> {
    let entries =
        Table::read(path)?.entries.into_iter().map(|entry| (entry.shape, (entry.config, entry.perf.is_some())));
    Ok(Entries { name: file_name(path), entries: entries.collect() })
}

impl Inputs {
    fn add(&mut self, path: &Path) -> Result<()> {
        if !kernelseer_core::files::start_of(path)?.trim_ascii_start().starts_with(b"{") {
            let table = entries(path)?;
            ensure!(!table.entries.is_empty(), "{}: the table has no entry", path.display());
            ensure!(
                self.table.replace(table).is_none(),
                "{}: a report is on one table; give the old one with --against",
                path.display()
            );
            return Ok(());
        }
        let text = read_whole(path)?;
        let mut attempt = || {
            let format = serde_json::from_str::<Version>(&text)?.format.unwrap_or(1);
            ensure!(format <= SUMMARY_FORMAT, "this has format {format}, which needs a newer kernelseer");
            match serde_json::from_str(&text)? {
                Summary { findings: Some(findings), .. } => self.findings.extend(findings),
                Summary { speedups: Some(_), .. } => {
                    let validation: Validation = serde_json::from_str(&text)?;
                    validation.check()?;
                    self.validations.push((file_name(path), validation));
                }
                _ => bail!("this is no table with entries, and not the JSON of `evaluate` or of `validate` on a GPU"),
            }
            Ok(())
        };
        attempt().with_context(|| path.display().to_string())
    }
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let inputs = || flags.files.iter().chain(&flags.against).chain(&flags.model);
    flags.output.iter().try_for_each(|output| check_output(output, inputs()))?;
    flags.markdown.iter().try_for_each(|output| check_output(output, inputs().chain(&flags.output)))?;
    ensure!(flags.output.is_some() || !common.json, "--json prints what was written, so the report needs -o");
    let (blend, mut read) = (flags.workload.blend()?, Inputs::default());
    flags.files.iter().try_for_each(|path| read.add(path))?;
    ensure!(flags.against.is_none() || read.table.is_some(), "--against needs the new table among the files");
    let against = flags.against.as_deref().map(entries).transpose()?;

    let named = read.table.as_ref().and_then(|table| Defaults::default().device_for(Path::new(&table.name)));
    let measured = read.validations.first().map(|(_, validation)| validation.device().clone());
    // A table's file may bear the name of its GPU's nearest relative.
    let agreed =
        measured.clone().filter(|own| named.as_ref().is_none_or(|named| named.dbcsr_file() == own.dbcsr_file()));
    let wanted = flags.device.clone().or(agreed).or(named);
    let model = kernelseer_dbcsr::model::choose(flags.model.as_deref(), wanted.as_ref())?;
    let device = wanted.as_ref().unwrap_or(&model.about.device);
    let material = Material {
        table: read.table.as_ref(),
        against: against.as_ref(),
        validations: &read.validations,
        findings: &read.findings,
        estimator: Estimator { model: &model, device: &device.limits },
        model_name: &flags.model.as_deref().map_or("built in".into(), file_name),
        device_name: &device.name,
        blend: &blend,
        seed: common.seed,
    };
    let page = material.page();

    flags.markdown.iter().try_for_each(|path| write_whole(path, page.markdown()))?;
    let Some(output) = &flags.output else { return console::print(page.markdown().trim_end()) };
    let is_markdown = output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    write_whole(output, if is_markdown { page.markdown() } else { page.html() })?;
    let written = Vec::from_iter([output].into_iter().chain(&flags.markdown).map(|path| path.display().to_string()));
    console::summary(common.json, &json!({ "wrote": written, "measured": measured.is_some() }), || {
        vec![format!("Wrote {}", written.join(" and "))]
    })
}
