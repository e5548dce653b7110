//! The shapes that the user asks for: typed, listed in a file, or the heaviest of a CP2K log.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{check_output, is_same_file};
use kernelseer_core::table::percent;

use super::workload::WorkloadOptions;
use crate::formats::{Dimensions, Log, ShapeFile, Table};
use crate::gain::{Kernels, RunChange, WeightedGain};
use crate::kernel::{Blend, MAX_DIMENSION, Shape, parse_shapes};
use crate::model::Estimator;

/// The shapes of DBCSR's usual full table.
const USUAL_SHAPES: &str = "4..45";
/// Keeps rounding from costing a shape where the heaviest hold exactly the fraction that is asked for.
const ROUNDING_SLACK: f64 = 1e-12;

/// Where the shapes come from.
#[derive(Clone, Debug, Default)]
pub enum ShapeSource {
    /// Nowhere, so the job takes its default.
    #[default]
    Unnamed,
    /// A text such as `4..45`, `5,13,23` or `23x23x5`.
    Typed(String),
    /// CP2K logs; or tables, CSV files and lists.
    Files {
        /// The files, whose shapes are taken together.
        paths: Vec<PathBuf>,
        /// Takes only the heaviest shapes of logs, which hold this fraction of their flops.
        cover: Option<f64>,
    },
}

/// The shapes that are asked for.
#[derive(Debug, Default)]
pub struct Request {
    /// The sorted shapes, if any are named.
    pub named: Option<Vec<Shape>>,
    /// The flops of each, if they come from a log.
    pub flops: Option<HashMap<Shape, f64>>,
    log: Option<Log>,
}

impl ShapeSource {
    /// Reads the shapes, and says which are left out.
    pub fn request(&self) -> Result<Request> {
        match self {
            Self::Unnamed => Ok(Request::default()),
            Self::Typed(spec) => Ok(Request::of_list(parse_shapes(spec).with_context(|| format!("--shapes {spec}"))?)),
            Self::Files { paths, cover } => Request::of_files(paths, *cover),
        }
    }

    pub(crate) fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Files { paths, .. } => paths.iter().map(PathBuf::as_path).collect(),
            Self::Unnamed | Self::Typed(_) => Vec::new(),
        }
    }

    /// Refuses an output that cannot be written, or that is a file of shapes or the model.
    /// A file of shapes may be written over if it is the table that is `merged` in, and so loses nothing.
    pub fn check_output(&self, output: &Path, merged: Option<&Path>, model: Option<&Path>) -> Result<()> {
        let is_merged = |source: &Path| merged.is_some_and(|merged| is_same_file(merged, source));
        let sources = self.paths().into_iter().filter(|source| !is_merged(source));
        check_output(output, sources.chain(model))
    }
}

impl Request {
    fn of_list(shapes: Vec<Shape>) -> Self {
        Self { named: Some(shapes), ..Self::default() }
    }

    fn of_files(paths: &[PathBuf], cover: Option<f64>) -> Result<Self> {
        let name = name_of(paths);
        match ShapeFile::read(paths)? {
            ShapeFile::Log(log) => Self::of_log(&name, *log, cover.unwrap_or(1.0)),
            ShapeFile::List(listed) => {
                if cover.is_some() {
                    log::warn!("{name} is no log and has no flops, so --cover keeps all.");
                }
                Ok(Self::of_list(served(&name, listed)?))
            }
        }
    }

    /// The fewest of a log's shapes that hold `cover` of the flops that these kernels can serve.
    fn of_log(name: &str, log: Log, cover: f64) -> Result<Self> {
        warn_about(&log);
        let mut shapes = served(name, log.heaviest_first().into_iter().map(|(dimensions, _)| dimensions))?;
        let flops_of = |shape: &Shape| log.shapes[&Dimensions::from(*shape)].flops.max(1) as f64;
        let falling_flops: Vec<f64> = shapes.iter().map(flops_of).collect();
        let heaviest = Heaviest::covering(&falling_flops, cover);
        log::info!(
            "{name}: taking {} of the {} shapes that these kernels serve, with {} of their flops.",
            heaviest.count,
            shapes.len(),
            percent(heaviest.flops_fraction)
        );
        shapes.truncate(heaviest.count);
        shapes.sort();
        let flops = shapes.iter().map(|shape| (*shape, flops_of(shape))).collect();
        Ok(Self { named: Some(shapes), flops: Some(flops), log: Some(log) })
    }

    /// The sorted shapes, or else the usual ones.
    pub fn or_usual(&self) -> Result<Vec<Shape>> {
        match &self.named {
            Some(shapes) => Ok(shapes.clone()),
            None => parse_shapes(USUAL_SHAPES),
        }
    }

    /// Whether the shape is named, or none is.
    pub(crate) fn admits(&self, shape: Shape) -> bool {
        self.named.as_ref().is_none_or(|named| named.binary_search(&shape).is_ok())
    }

    /// The workload of the options, or else of the log, or else the standard blend.
    pub fn blend(&self, workload: &WorkloadOptions) -> Result<Blend> {
        match &self.log {
            Some(log) => workload.blend_for(log),
            None => workload.blend(),
        }
    }

    /// What DBCSR would run on the GPU for each of a log's shapes, asked for or not.
    pub(crate) fn kernels_in(&self, table: &Table) -> Kernels {
        self.log.as_ref().map(|log| Kernels::in_table(log, table)).unwrap_or_default()
    }

    /// What the model expects a log's run to gain, from the kernels `before` to those of a table.
    pub(crate) fn estimated_gain(
        &self,
        before: &Kernels,
        after: &Table,
        estimator: Estimator,
        blend: &Blend,
    ) -> Option<WeightedGain> {
        let log = self.log.as_ref()?;
        before.note_missing_entries(log);
        RunChange::estimated(log, before, after, estimator, blend).gain
    }
}

/// The first shapes of a list by falling flops.
#[derive(Debug, PartialEq)]
struct Heaviest {
    count: usize,
    flops_fraction: f64,
}

impl Heaviest {
    /// The fewest that hold the fraction `cover` of the flops, and at least one.
    fn covering(falling_flops: &[f64], cover: f64) -> Self {
        let total: f64 = falling_flops.iter().sum();
        let droppable = (1.0 - cover) * total * (1.0 + ROUNDING_SLACK);
        let mut count = falling_flops.len();
        let mut dropped = 0.0;
        // Counting from the light end, 100% keeps even a shape whose flops vanish in the sum.
        while count > 1 && dropped + falling_flops[count - 1] <= droppable {
            dropped += falling_flops[count - 1];
            count -= 1;
        }
        Self { count, flops_fraction: 1.0 - dropped / total }
    }
}

/// What messages call the files.
fn name_of(paths: &[PathBuf]) -> String {
    match paths {
        [] => "--shapes-from".into(),
        [only] => only.display().to_string(),
        [first, others @ ..] => format!("{} (with {} more)", first.display(), others.len()),
    }
}

/// Those that these kernels serve, in the same order. The others are reported.
fn served(name: &str, all: impl IntoIterator<Item = Dimensions>) -> Result<Vec<Shape>> {
    let mut served = Vec::new();
    let mut too_large = Vec::new();
    for dimensions in all {
        match dimensions.shape() {
            Some(shape) => served.push(shape),
            None => too_large.push(dimensions),
        }
    }
    if let Some(example) = too_large.first() {
        log::info!(
            "Left out {} shapes above {MAX_DIMENSION}, such as {example}: \
             too large for these kernels, they go to BLAS.",
            too_large.len()
        );
    }
    ensure!(!served.is_empty(), "{name}: it names no shape that these kernels serve");
    Ok(served)
}

/// Passes on what was odd about a log.
pub(crate) fn warn_about(log: &Log) {
    for warning in log.warnings() {
        log::warn!("{warning}");
    }
    if log.densified {
        log::info!("The run merged blocks (densification). A GPU run does not by default, so its shapes may differ.");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, config, cp2k_log, shape, table, tuned};

    #[test]
    fn the_fewest_shapes_cover_a_fraction() {
        let flops = [60.0, 30.0, 10.0];
        assert_eq!(Heaviest::covering(&flops, 0.91), Heaviest { count: 3, flops_fraction: 1.0 });
        // 1 - 0.9 is a little below 0.1.
        assert_eq!(Heaviest::covering(&flops, 0.9), Heaviest { count: 2, flops_fraction: 0.9 });
        assert_eq!(Heaviest::covering(&flops, 1e-20), Heaviest { count: 1, flops_fraction: 0.6 });
        assert_eq!(Heaviest::covering(&[1e20, 1.0], 1.0).count, 2);
    }

    #[test]
    fn a_log_gives_its_heaviest_served_shapes_and_what_runs_them() {
        let folder = Folder::new();
        let path = folder.write("run.out", cp2k_log(2000.0, &[(4, 30), (5, 1), (6, 40), (60, 29), (90, 1000)]));
        let request = ShapeSource::Files { paths: vec![path], cover: Some(0.99) }.request().unwrap();
        assert_eq!(request.named, Some(vec![shape(4), shape(6), shape(60)]));
        assert_eq!(request.flops, Some([(shape(4), 30.0), (shape(6), 40.0), (shape(60), 29.0)].into()));
        assert!(request.admits(shape(6)) && !request.admits(shape(5)));
        // Without an entry, 4x4x6 has the generic kernel and 4x4x60 the CPU.
        let kernels = request.kernels_in(&table(&[tuned(4, 32)]));
        assert_eq!([4, 6, 60].map(|k| kernels.of(shape(k))), [Some(config(32)), Some(config(256)), None]);
    }

    #[test]
    fn the_file_of_shapes_may_be_the_output_only_if_it_is_merged() {
        let folder = Folder::new();
        let path = folder.write_table("t.json", &[tuned(4, 32)]);
        let source = ShapeSource::Files { paths: vec![path.clone()], cover: None };
        assert!(source.check_output(&path, None, None).is_err());
        source.check_output(&path, Some(&path), None).unwrap();
    }
}
