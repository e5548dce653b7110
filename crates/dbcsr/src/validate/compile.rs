//! Validating without a GPU: the entries are only compiled.

use anyhow::Result;
use kernelseer_core::terminal;
use kernelseer_cuda::{Installation, Target};

use super::compilation::{Compilation, Drawn, Refusal};
use super::sample::Sample;
use super::schema::Validation;
use crate::bench::cuda::{Kernels, Settings, compile_each};
use crate::gpu::{Hints, Stated};
use crate::kernel::{Device, obstacle};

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
            Some(rule) => failures.push(Refusal { shape, detail: format!("cannot launch: {rule}") }),
            None => launchable.push((shape, entry)),
        }
    }
    let bar = terminal::bar(launchable.len(), "kernels");
    let complaints = compile_each(&installation, kernels, &launchable, || bar.inc(1))?;
    for ((shape, _), complaint) in launchable.iter().zip(complaints) {
        if let Some(detail) = complaint {
            failures.push(Refusal { shape: *shape, detail });
        }
    }
    let sampled = sample.lineups.len();
    let drawn = sample.lineups.iter().map(|lineup| Drawn { shape: lineup.shape, configuration: lineup.entry.config });
    Ok(Compilation {
        format: Validation::FORMAT,
        device: device.name,
        kernel_set: kernels.set().clone(),
        compiler: installation.describe(),
        sampled,
        compiled: sampled - failures.len(),
        ok: failures.is_empty(),
        failures,
        entries: drawn.collect(),
    })
}
