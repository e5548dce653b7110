//! The models in this program, and the shapes that they are scored on.
//!
//! The folder `shipped` links to them, since a packaged crate holds only what lies below its root.

use anyhow::{Context, Result};
use kernelseer_core::files::ModelFormat;

use crate::kernel::Device;
use crate::model::{About, Model};

/// The first is the default.
const MODELS: [&[u8]; 2] = [include_bytes!("../../shipped/h100.model"), include_bytes!("../../shipped/h200.model")];

/// The list of shapes that no shipped model learns from, and that `tune` never draws to learn from.
pub const RESERVED_SHAPES: &str = include_str!("../../shipped/reserved_shapes.txt");

/// All of them.
pub fn all() -> Result<Vec<Model>> {
    MODELS.into_iter().map(Model::from_bytes).collect()
}

/// The one for DBCSR's kernels on the H100.
pub fn default() -> Result<Model> {
    Model::from_bytes(MODELS[0])
}

/// The one whose device is most like this one.
pub fn nearest(device: &Device) -> Result<Model> {
    let distance = |bytes| Ok((ModelFormat::peek::<About>(bytes)?.device.limits.distance(&device.limits), bytes));
    let distances = MODELS.into_iter().map(distance).collect::<Result<Vec<_>>>()?;
    let (_, bytes) = distances.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).context("no model is built in")?;
    Model::from_bytes(bytes)
}
