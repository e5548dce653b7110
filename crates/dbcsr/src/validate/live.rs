//! Validating on this node's GPUs.

use anyhow::Result;

use super::sample::Sample;
use super::schema::Validation;
use crate::bench::cuda::{Live, Settings};
use crate::gpu::Hints;
use crate::kernel::Shape;

/// Checks and times a sample with these kernels.
pub fn on_gpu(sample: &Sample, settings: Settings) -> Result<Validation> {
    let shapes: Vec<Shape> = sample.lineups.iter().map(|lineup| lineup.shape).collect();
    let Live { setup, mut pipeline } = Live::open(settings, &shapes)?;
    let tables = [sample.options.table.as_path()];
    Hints { files: &tables, ..Hints::default() }.warn_of_other_names(&setup.device);
    let driver = pipeline.driver();
    sample.validate(&mut pipeline, &setup, driver)
}
