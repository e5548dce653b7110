//! What the user asks of `predict`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kernelseer_core::files::{check_output, is_same_file};

use crate::gpu::ModelOptions;
use crate::install::PatchOptions;
use crate::kernel::Shape;
use crate::request::{Request, ShapeSource, WorkloadOptions};

/// What the user asks for.
#[derive(Clone, Debug)]
pub struct Options {
    /// The table to write.
    pub output: Option<PathBuf>,
    /// The patch to write.
    pub patch: Option<PatchOptions>,
    /// The shapes to predict.
    pub shapes: ShapeSource,
    /// Who chooses, and for which GPU.
    pub model: ModelOptions,
    /// The file that described the GPU.
    pub device_file: Option<PathBuf>,
    /// What to be fast on.
    pub workload: WorkloadOptions,
    /// A table whose autotuned entries stay, and whose predicted ones stay outside the shapes.
    pub merge: Option<PathBuf>,
    /// The estimated gain above which an autotuned entry is replaced after all.
    pub replace_tuned: Option<f64>,
    /// How many of each shape's best configurations to list.
    pub top: Option<usize>,
    /// The shape whose entry is to be explained.
    pub explain: Option<Shape>,
    /// How many shapes to suggest for measuring.
    pub suggest: Option<usize>,
    /// The CSV file of estimated speeds to write.
    pub estimates: Option<PathBuf>,
    /// The length of the search, relative to the usual one.
    pub effort: f64,
    /// Fixes the search.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            output: None,
            patch: None,
            shapes: ShapeSource::default(),
            model: ModelOptions::default(),
            device_file: None,
            workload: WorkloadOptions::default(),
            merge: None,
            replace_tuned: None,
            top: None,
            explain: None,
            suggest: None,
            estimates: None,
            effort: 1.0,
            seed: 0,
        }
    }
}

impl Options {
    /// Whether no file and no list is asked for, so that the table itself is the answer.
    pub fn asks_only_for_the_table(&self) -> bool {
        !self.needs_many_shapes() && self.top.is_none() && self.explain.is_none()
    }

    fn needs_many_shapes(&self) -> bool {
        self.output.is_some() || self.patch.is_some() || self.suggest.is_some() || self.estimates.is_some()
    }

    /// No output may be another one, or an input. Only the table may take the place of the merged or the patched one.
    pub(super) fn check_outputs(&self) -> Result<()> {
        let merge = self.merge.as_deref();
        let mut used: Vec<&Path> = self.model.path.iter().chain(&self.device_file).map(PathBuf::as_path).collect();
        used.extend(self.workload.stack_files.iter().map(PathBuf::as_path));
        let is_merged = |path: &&Path| merge.is_some_and(|merge| is_same_file(merge, path));
        used.extend(self.shapes.paths().into_iter().filter(|path| !is_merged(path)));
        if let Some(output) = &self.output {
            check_output(output, &used)?;
            used.push(output);
        }
        used.extend(merge);
        if let Some(patch) = &self.patch {
            patch.check_output(used.iter().copied())?;
            used.extend([patch.path.as_path(), &patch.base]);
        }
        if let Some(estimates) = &self.estimates {
            check_output(estimates, used)?;
        }
        Ok(())
    }

    /// Reads the shapes. An explanation alone needs only its own.
    pub(super) fn request(&self) -> Result<Request> {
        let mut request = self.shapes.request()?;
        if request.named.is_none() && !self.needs_many_shapes() {
            request.named = self.explain.map(|shape| vec![shape]);
        }
        Ok(request)
    }

    /// The tables whose names may say the GPU.
    pub(super) fn tables(&self) -> Vec<&Path> {
        let base = self.patch.as_ref().map(|patch| patch.base.as_path());
        let mut tables: Vec<&Path> = [self.merge.as_deref(), base].into_iter().flatten().collect();
        tables.dedup();
        tables.extend(self.output.as_deref());
        tables
    }

    /// The files whose names may seem to say the GPU, and do not.
    pub(super) fn other_files(&self) -> Vec<&Path> {
        self.shapes.paths().into_iter().chain(self.estimates.as_deref()).collect()
    }

    /// How many of each shape's configurations get an estimate.
    pub(super) fn estimated_per_shape(&self) -> usize {
        self.top.unwrap_or(1)
    }

    /// How many the search has to keep. An explanation names the runner-up.
    pub(super) fn kept_per_shape(&self) -> usize {
        let least = if self.explain.is_some() { 2 } else { 1 };
        self.estimated_per_shape().max(least)
    }
}
