//! Putting a report together.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kernelseer_core::files::file_name;
use kernelseer_core::page::Page;

use super::changes::Changes;
use super::facts::Evidence;
use super::inputs::{Inputs, TableFile};
use super::material::Material;
use super::runs::{Compiled, Run};
use super::{estimated, measured, model, verdict};
use crate::evaluate::Finding;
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
        let paths: Vec<&Path> = inputs.table.iter().chain(&against).map(|table| table.path.as_path()).collect();
        let by_list = inputs.table.as_ref().and_then(|table| Stated::by_list(table.list_for(), &table.path));
        let tensor_cores = inputs.have_a_list() || against.as_ref().is_some_and(|table| table.list_for().is_some());
        let model = ModelOptions { tensor_cores, ..options.model.clone() };
        let on_gpu = model.choose(stated.as_ref().or(by_list.as_ref()), &paths)?;
        let material = Material {
            table: inputs.table.as_ref(),
            against: against.as_ref(),
            estimator: on_gpu.estimator(),
            model_name: &options.model.path.as_deref().map_or("built in".into(), file_name),
            device: &on_gpu.device,
            blend: &options.blend,
            seed: options.seed,
        };
        let evidence = Evidence {
            changes: material.table.map(|table| Changes::of(table, &material)),
            runs: inputs.validations.iter().map(|file| Run::new(file, &material)).collect(),
            compiled: inputs.compilations.iter().map(|compilation| Compiled::new(compilation, &material)).collect(),
            estimated_gains: material.table.map(|table| estimated::gains(table, &material)).unwrap_or_default(),
        };
        let has_measurements = evidence.runs.iter().any(|run| !run.entries.is_empty());
        Ok(Self { page: page(&evidence, &inputs.findings, &material), has_measurements })
    }
}

fn page(evidence: &Evidence, findings: &[Finding], material: &Material) -> Page {
    let mut sections = vec![verdict::section(evidence, material)];
    sections.extend(evidence.runs.iter().filter_map(measured::section));
    sections.extend(material.table.map(|table| estimated::section(table, &evidence.estimated_gains, material)));
    sections.extend(evidence.runs.iter().filter_map(|run| measured::against_estimates(run, material)));
    sections.extend(material.table.map(estimated::algorithms));
    sections.extend(model::section(findings, material));
    let subject = material.table.map_or("Kernels".into(), TableFile::name);
    Page::about(&subject, [material.device.name.as_str()], sections)
}
