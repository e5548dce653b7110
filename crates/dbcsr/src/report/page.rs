//! Putting a report together, and writing it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kernelseer_core::files::{Holdings, file_name, plain_name, write_output};
use kernelseer_core::page::{Block, Page, Section};
use serde::Serialize;

use super::inputs::{Inputs, TableFile, ValidationFile};
use super::material::Material;
use super::{estimated, measured};
use crate::evaluate::{Evidence, Finding};
use crate::gpu::{ModelOptions, Stated};
use crate::kernel::Blend;

/// What stands in every report's title.
const BEFORE_DEVICE: &str = " on the ";

/// What the user asks for.
#[derive(Clone, Debug)]
pub struct Options {
    /// A table, and the JSON of `validate` and `evaluate`, in any order.
    pub files: Vec<PathBuf>,
    /// The table that it is to replace.
    pub against: Option<PathBuf>,
    /// The model and the GPU of the estimates.
    pub model: ModelOptions,
    /// What gains are estimated on.
    pub blend: Blend,
    /// Fixes every random choice.
    pub seed: u64,
}

/// A finished report.
pub struct Report {
    /// Its contents.
    pub page: Page,
    has_measurements: bool,
}

/// The files of a report.
#[derive(Debug, Serialize)]
pub struct Written {
    wrote: Vec<String>,
    measured: bool,
}

impl Written {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        vec![format!("Wrote {}", self.wrote.join(" and "))]
    }
}

impl Report {
    /// Reads the files, and makes the estimates.
    pub fn new(options: &Options) -> Result<Self> {
        let inputs = Inputs::read(&options.files)?;
        ensure!(options.against.is_none() || inputs.table.is_some(), "--against needs the new table among the files");
        let against = options.against.as_deref().map(TableFile::read).transpose()?;

        let stated = inputs
            .validations
            .first()
            .map(|file| Stated { device: file.validation.setup.device.clone(), path: file.path.clone() });
        let table_path = inputs.table.as_ref().map(|table| table.path.as_path());
        let by_list = inputs.table.as_ref().and_then(|table| Stated::by_list(table.list_for.as_ref(), &table.path));
        let tensor_cores = inputs.have_a_list() || against.as_ref().is_some_and(|table| table.list_for.is_some());
        let model = ModelOptions { tensor_cores, ..options.model.clone() };
        let on_gpu = model.choose(stated.as_ref().or(by_list.as_ref()), table_path.as_slice())?;
        let material = Material {
            table: inputs.table.as_ref(),
            against: against.as_ref(),
            estimator: on_gpu.estimator(),
            model_name: &options.model.path.as_deref().map_or("built in".into(), file_name),
            device_name: &on_gpu.device.name,
            blend: &options.blend,
            seed: options.seed,
        };
        Ok(Self { page: page(&inputs, &material), has_measurements: stated.is_some() })
    }

    /// Writes the page to `output`, as Markdown if its name ends in `.md`, and as Markdown to `markdown`.
    pub fn write(&self, output: Option<&Path>, markdown: Option<&Path>) -> Result<Written> {
        if let Some(path) = markdown {
            write_page(path, &self.page.markdown())?;
        }
        if let Some(path) = output {
            let is_markdown =
                plain_name(path).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
            write_page(path, &if is_markdown { self.page.markdown() } else { self.page.html() })?;
        }
        let wrote = output.into_iter().chain(markdown).map(|path| path.display().to_string()).collect();
        Ok(Written { wrote, measured: self.has_measurements })
    }
}

/// Whether a file starts as a page or a Markdown summary does.
fn is_report(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let title = start.strip_prefix("## ").or_else(|| Some(start.split_once("<title>")?.1));
    title.and_then(|title| title.lines().next()).is_some_and(|title| title.contains(BEFORE_DEVICE))
}

fn write_page(path: &Path, text: &str) -> Result<()> {
    write_output(path, Holdings::none_if(is_report), |out| out.write_all(text.as_bytes()))
}

fn page(inputs: &Inputs, material: &Material) -> Page {
    let mut sections = Vec::new();
    for file in &inputs.validations {
        sections.extend(measured::sections(file, material));
    }
    if inputs.validations.is_empty() {
        let advice = "Nothing in this report was run on a GPU. \
                      `kernelseer validate --json` gives measurements to add to it.";
        sections.push(Section::brief("Not measured", vec![Block::Text(advice.into())]));
    }
    if let Some(table) = material.table {
        sections.extend(estimated::sections(table, material));
    }
    if !inputs.findings.is_empty() {
        sections.push(held_out_quality(&inputs.findings));
    }
    sections.extend(estimated::importance(material));
    sections.push(provenance(&inputs.validations, material));
    let subject = material.table.map_or("Kernels".into(), TableFile::name);
    Page { title: format!("{subject}{BEFORE_DEVICE}{}", material.device_name), sections }
}

fn held_out_quality(findings: &[Finding]) -> Section {
    let mut blocks = Vec::new();
    for finding in findings {
        blocks.push(Block::Text(finding.title()));
        blocks.push(Block::Table(finding.table()));
        blocks.push(Block::Text(finding.accuracy()));
    }
    let has = |evidence| findings.iter().any(|finding| finding.evidence == evidence);
    if has(Evidence::Measurements) {
        blocks.push(Block::Text(Evidence::Measurements.legend().into()));
    }
    if has(Evidence::Winners) {
        blocks.push(Block::Text(Evidence::Winners.legend().into()));
        blocks.push(Block::Text(Evidence::UNKNOWABLE.into()));
    }
    Section::detailed("Held-out quality, beside baselines", blocks)
}

fn provenance(validations: &[ValidationFile], material: &Material) -> Section {
    let mut rows = Vec::new();
    for file in validations {
        for (what, value) in measured::provenance(&file.validation) {
            rows.push(vec![format!("{}: {what}", file_name(&file.path)), value]);
        }
    }
    let about = &material.estimator.model.about;
    let compilers: Vec<&str> = about.compilers.iter().map(String::as_str).collect();
    let of_estimates = [
        ("model", format!("{} ({about})", material.model_name)),
        ("model: kernel set", about.kernel_set.to_string()),
        ("model: compiler", if compilers.is_empty() { "not recorded".into() } else { compilers.join(", ") }),
        ("model: files", about.files.join(", ")),
        ("model: seed", about.seed.to_string()),
        ("estimates: device", material.device_name.into()),
        ("estimates: workload", material.blend.to_string()),
        ("report", format!("kernelseer {}, seed {}", env!("CARGO_PKG_VERSION"), material.seed)),
    ];
    rows.extend(of_estimates.map(|(what, value)| vec![what.into(), value]));
    Section::brief("Provenance", vec![Block::table(&["what", "value"], rows)])
}
