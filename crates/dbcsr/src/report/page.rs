//! Putting a report together.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kernelseer_core::files::file_name;
use kernelseer_core::page::{Block, Page, Section};

use super::inputs::{Inputs, TableFile, ValidationFile};
use super::material::Material;
use super::{estimated, measured};
use crate::evaluate::{Evidence, Finding};
use crate::gpu::{ModelOptions, Stated};
use crate::kernel::Blend;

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
    /// Whether any of it was run on a GPU.
    pub has_measurements: bool,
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
    Page::about(&subject, [material.device_name], sections)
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
