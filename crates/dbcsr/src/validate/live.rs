//! Validating on this node's GPUs.

use anyhow::Result;
use kernelseer_cuda::{Ceilings, Node};
use rayon::prelude::*;

use super::comparison::Comparison;
use super::limit::Peaks;
use super::sample::Sample;
use super::schema::{ShapeResult, Validation};
use crate::bench::cuda::{Live, Settings, device_of};
use crate::gpu::Hints;
use crate::kernel::Shape;
use crate::stacks::{Batch, RecordedStacks};

/// Checks and times a sample. The entries of tables run on these kernels, and those of kernel lists on our own.
pub fn on_gpu(sample: &Sample, settings: Settings) -> Result<Validation> {
    let shapes: Vec<Shape> = sample.lineups.iter().map(|lineup| lineup.shape).collect();
    let node = settings.find_node()?;
    let device = device_of(node.card())?;
    sample.ensure_runs_on(&device)?;
    let peaks = measure_peaks(&node);
    let Live { setup, own_setup, recorded, mut pipeline } = Live::on(&node, device, settings, &shapes)?;
    let tables = [sample.options.table.as_path()];
    Hints { files: &tables, ..Hints::default() }.warn_of_other_names(&setup.device);

    let is_list = sample.list_for.is_some();
    let of_entries = if is_list { &own_setup } else { &setup };
    let driver = pipeline.driver();
    let mut validation = sample.validate(&mut pipeline, of_entries, driver)?;
    validation.table_kernel_set = is_list.then(|| setup.kernel_set.clone());
    if let Some(peaks) = peaks {
        add_limits(&mut validation, peaks, recorded.as_ref())?;
    }
    Ok(validation)
}

/// A validation is worth having without them.
fn measure_peaks(node: &Node) -> Option<Peaks> {
    let measured = node.ceilings().inspect_err(|error| log::warn!("{error:#}; speeds are not set against them."));
    let Ceilings { fp64_gflops, cache_gbs, memory_gbs, cache_bytes } = measured.ok()?;
    Some(Peaks { fp64_gflops, cache_gbs, memory_gbs, cache_bytes })
}

/// On the very stacks that were timed, which the seed gives again.
fn add_limits(validation: &mut Validation, peaks: Peaks, recorded: Option<&RecordedStacks>) -> Result<()> {
    let Validation { setup, seed, workloads, shapes, .. } = validation;
    shapes.par_iter_mut().try_for_each(|result| {
        let batch = Batch::new(result.shape, workloads[0], recorded, *seed)?;
        result.limit = Some(peaks.limit(&batch, workloads[0], setup.device.limits.multiprocessors));
        anyhow::Ok(())
    })?;
    let of_limit = |result: &ShapeResult| Some((result.shape, result.fraction_of_limit()?));
    validation.measured_over_limit = Comparison::of(validation.shapes.iter().filter_map(of_limit), validation.seed);
    validation.peaks = Some(peaks);
    Ok(())
}
