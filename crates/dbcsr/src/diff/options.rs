//! What `diff` is asked for.

use std::path::PathBuf;

use crate::gpu::ModelOptions;
use crate::request::{ShapeSource, WorkloadOptions};

/// What the user asks for. Only tables take the last three.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The table, or the CP2K log, before the change.
    pub old: PathBuf,
    /// The one after it.
    pub new: PathBuf,
    /// The shapes to compare; by default all of both tables.
    pub shapes: ShapeSource,
    /// Whose estimates the gains are, and for which GPU.
    pub model: ModelOptions,
    /// What the gains are estimated on.
    pub workload: WorkloadOptions,
}
