//! The models in this program, and the shapes that they are scored on.
//!
//! The folder `shipped` links to them, since a packaged crate holds only what lies below its root.

use anyhow::{Context, Result};
use kernelseer_core::files::ModelFormat;

use super::about::About;
use super::fitted::Model;
use crate::kernel::Device;

/// The default.
const H100: &[u8] = include_bytes!("../../shipped/h100.model");
/// The same chip with faster memory.
const H200: &[u8] = include_bytes!("../../shipped/h200.model");
/// Those of DBCSR's kernels, in the order in which they are listed, and preferred where equally near.
const MODELS: [&[u8]; 2] = [H100, H200];
/// That of our own kernels, with those for tensor cores.
const H100_TENSOR: &[u8] = include_bytes!("../../shipped/h100_tensor.model");

/// The list of shapes that no shipped model learns from, and that `tune` never draws to learn from.
pub const RESERVED_SHAPES: &str = include_str!("../../shipped/reserved_shapes.txt");

/// All of them.
pub fn all() -> Result<Vec<Model>> {
    MODELS.into_iter().chain([H100_TENSOR]).map(Model::from_bytes).collect()
}

/// The one for DBCSR's kernels on the H100.
pub fn default() -> Result<Model> {
    Model::from_bytes(H100)
}

/// The one for a job with or without tensor-core kernels. Where those are slow, it is the [`nearest`] either way, so
/// nothing is lost.
pub fn for_job(device: &Device, tensor_cores: bool) -> Result<Model> {
    if tensor_cores && device.limits.has_fast_fp64_mma() { Model::from_bytes(H100_TENSOR) } else { nearest(device) }
}

/// Of those for DBCSR's kernels, the one whose device is most like this one.
pub fn nearest(device: &Device) -> Result<Model> {
    let mut distances = Vec::new();
    for bytes in MODELS {
        let about: About = ModelFormat::peek(bytes)?;
        distances.push((about.device.limits.distance(&device.limits), bytes));
    }
    let (_, bytes) = distances.into_iter().min_by(|(a, _), (b, _)| a.total_cmp(b)).context("no model is built in")?;
    Model::from_bytes(bytes)
}
