//! Validating without a GPU: the entries are only compiled.

use anyhow::Result;
use kernelseer_core::terminal;
use kernelseer_cuda::{Installation, Target};
use serde::Serialize;

use super::sample::Sample;
use crate::bench::cuda::{Kernels, Settings, compile_each};
use crate::gpu::{Hints, Stated};
use crate::kernel::{Device, KernelSet, obstacle};

#[derive(Debug, Serialize)]
struct Refusal {
    shape: String,
    detail: String,
}

/// Which of a sample's entries compile.
#[derive(Debug, Serialize)]
pub struct Compilation {
    device: String,
    kernel_set: KernelSet,
    compiler: String,
    sampled: usize,
    compiled: usize,
    /// Whether all do.
    pub ok: bool,
    failures: Vec<Refusal>,
}

impl Compilation {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let Self { device, kernel_set, compiler, sampled, compiled, failures, .. } = self;
        let mut lines: Vec<String> =
            failures.iter().map(|Refusal { shape, detail }| format!("{shape}: {detail}")).collect();
        lines.push(format!(
            "{compiled} of {sampled} entries compile for the {device} (kernel set {kernel_set}, {compiler}). \
             Nothing was run."
        ));
        lines
    }
}

/// Compiles a sample's entries for the GPU that the user named, or else the one that its table and model suggest.
pub fn compile_only(sample: &Sample, named: Option<&Device>, settings: &Settings) -> Result<Compilation> {
    let model = sample.model.as_ref().map(|model| &model.about.device);
    let path = &sample.options.table;
    let stated = Stated::by_list(sample.list_for.as_ref(), path);
    let device = Hints { flag: named, stated: stated.as_ref(), model, files: &[path] }.announce()?.device;
    sample.ensure_runs_on(&device)?;
    let kernels = if stated.is_some() { &Kernels::tensor() } else { &settings.kernels };
    let target = Target { capability: device.limits.capability, ptx: settings.ptx };
    let installation = Installation::find(settings.nvrtc.as_deref(), target)?;

    let mut launchable = Vec::new();
    let mut failures = Vec::new();
    for (shape, entry) in sample.lineups.iter().map(|lineup| (lineup.shape, lineup.entry.config)) {
        match obstacle(shape, &entry, &device.limits) {
            Some(rule) => failures.push(Refusal { shape: shape.to_string(), detail: format!("cannot launch: {rule}") }),
            None => launchable.push((shape, entry)),
        }
    }
    let bar = terminal::bar(launchable.len(), "kernels");
    let complaints = compile_each(&installation, kernels, &launchable, || bar.inc(1))?;
    for ((shape, _), complaint) in launchable.iter().zip(complaints) {
        if let Some(detail) = complaint {
            failures.push(Refusal { shape: shape.to_string(), detail });
        }
    }
    let sampled = sample.lineups.len();
    Ok(Compilation {
        device: device.name,
        kernel_set: kernels.set().clone(),
        compiler: installation.describe(),
        sampled,
        compiled: sampled - failures.len(),
        ok: failures.is_empty(),
        failures,
    })
}
