//! What a run is about, as far as that is known without a GPU.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernelseer_core::Budget;
use strum::Display;

use super::history::blend_to_continue;
use crate::bench::Recording;
use crate::formats::observations::{self, Defaults};
use crate::formats::parse_shape_list;
use crate::gpu::{Hints, ensure_launchable, ensure_own};
use crate::install::PatchOptions;
use crate::kernel::{Blend, Device, Shape};
use crate::model::shipped;
use crate::training::{Start, Training};

/// Up to this many shapes are polished: more than a CP2K run usually has, and few enough for a few minutes.
const SHORT_LIST: usize = 200;
/// With fewer measurements for each shape, a polish has nothing to choose from beside the incumbents.
const MIN_PER_POLISHED_SHAPE: usize = 4;

/// What is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Method {
    /// Many shapes thinly, chosen by the model, which is refitted as it goes.
    Learn,
    /// Each shape's best few and their neighbours, then a final.
    Polish,
    /// Shapes and configurations at random, as a baseline.
    Random,
}

/// What the user asks for.
#[derive(Clone, Debug)]
pub struct Options {
    /// The observations to write, or to continue.
    pub output: PathBuf,
    /// Those to write entries for, sorted.
    pub shapes: Vec<Shape>,
    /// Whether the user named them. If not, a replay takes all that its recording has, and any other run measures
    /// these and writes the full table.
    pub shapes_are_named: bool,
    /// Each shape's, if they come from a log.
    pub flops: Option<HashMap<Shape, f64>>,
    /// What to be fast on.
    pub blend: Blend,
    /// `None` leaves it to the numbers of shapes and measurements.
    pub method: Option<Method>,
    /// The first model.
    pub start: Start,
    /// Observations to take the times from, in place of a GPU.
    pub replay: Option<PathBuf>,
    /// The present table.
    pub merge: Option<PathBuf>,
    /// The table to write at the end.
    pub table: Option<PathBuf>,
    /// Whether that may have another GPU's name.
    pub allows_foreign_table: bool,
    /// The patch to write at the end.
    pub patch: Option<PatchOptions>,
    /// The model to write at the end.
    pub save_model: Option<PathBuf>,
    /// The arrays of tasks that the budget is divided among; 1 without Slurm.
    pub rounds: u16,
    /// Fixes every random choice.
    pub seed: u64,
}

/// Checked options, with the recording that they name.
pub struct Plan {
    pub(super) options: Options,
    /// The shapes that were asked for, or those of them that the recording has.
    measurable: Vec<Shape>,
    pub(super) recording: Option<Recording>,
    /// What its rows are compared on.
    pub(super) replayed_blend: Option<Blend>,
}

/// With the blend that it can answer for.
fn read_recording(path: &Path, wanted: &Blend) -> Result<(Recording, Blend)> {
    let rows = observations::read(path, &Defaults::default())?.rows;
    let blend = blend_to_continue(wanted, &rows, path);
    let has_times = rows.iter().any(|row| row.outcome.cost(&blend).is_some());
    ensure!(has_times, "{}: it has no times for {blend}", path.display());
    Ok((Recording::new(rows).with_context(|| path.display().to_string())?, blend))
}

impl Plan {
    /// Reads the recording, if there is one.
    pub fn new(mut options: Options) -> Result<Self> {
        let Some(path) = &options.replay else {
            let measurable = options.shapes.clone();
            if !options.shapes_are_named {
                options.shapes = Shape::of_full_table()?;
            }
            return Ok(Self { measurable, recording: None, replayed_blend: None, options });
        };
        let (recording, blend) = read_recording(path, &options.blend)?;
        if !options.shapes_are_named {
            options.shapes = recording.shapes();
        }
        let mut measurable = options.shapes.clone();
        measurable.retain(|shape| !recording.configs(*shape).is_empty());
        ensure!(!measurable.is_empty(), "{}: it has no record of any of these shapes", path.display());
        Ok(Self { measurable, recording: Some(recording), replayed_blend: Some(blend), options })
    }

    /// Refuses a table that is not for this GPU, and warns if the merged one is not.
    pub(super) fn check_tables(&self, device: &Device) -> Result<()> {
        let Options { table, patch, merge, allows_foreign_table, .. } = &self.options;
        for table in table.iter().chain(patch.as_ref().map(|patch| &patch.base)) {
            ensure_launchable(table, device)?;
            if !allows_foreign_table {
                ensure_own(table, device)?;
            }
        }
        let files: Vec<&Path> = merge.iter().chain(table).map(PathBuf::as_path).collect();
        Hints { files: &files, ..Hints::default() }.warn_of_other_names(device);
        Ok(())
    }

    /// The method of the whole run, whichever shard of it this is.
    pub fn method(&self, budget: Budget) -> Result<Method> {
        let has_model = self.options.start != Start::Nothing;
        let shapes = self.measurable.len();
        let enough_only_for_learning = Training::LEAST_MEASUREMENTS..MIN_PER_POLISHED_SHAPE * shapes;
        let is_thin = matches!(budget, Budget::Measurements(count) if enough_only_for_learning.contains(&count));
        let can_polish = shapes <= SHORT_LIST && !is_thin && has_model && self.options.rounds == 1;
        let method = self.options.method.unwrap_or(if can_polish { Method::Polish } else { Method::Learn });
        ensure!(method != Method::Polish || has_model, "a polish needs a model, so it cannot start --from-nothing");
        Ok(method)
    }

    /// The shapes to measure. Learning leaves out those that the built-in models are scored on,
    /// unless they come from a log or too few would be left.
    pub fn shapes_to_measure(&self, method: Method) -> Result<Vec<Shape>> {
        let reserved: HashSet<Shape> = parse_shape_list(shipped::RESERVED_SHAPES)?.into_iter().collect();
        let mut unreserved = self.measurable.clone();
        unreserved.retain(|shape| !reserved.contains(shape));
        let spares_reserved = method != Method::Polish && self.options.flops.is_none() && unreserved.len() > SHORT_LIST;
        Ok(if spares_reserved { unreserved } else { self.measurable.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::parse_shapes;

    fn options(shapes: &str) -> Options {
        Options {
            output: "unused.csv".into(),
            shapes: parse_shapes(shapes).unwrap(),
            shapes_are_named: true,
            flops: None,
            blend: Blend::standard(),
            method: None,
            start: Start::BuiltIn,
            replay: None,
            merge: None,
            table: None,
            allows_foreign_table: false,
            patch: None,
            save_model: None,
            rounds: 1,
            seed: 0,
        }
    }

    fn method(options: Options, budget: &str) -> Result<Method> {
        Plan::new(options)?.method(budget.parse()?)
    }

    #[test]
    fn a_short_list_is_polished_if_there_is_a_model_and_enough_for_each_shape() {
        // 4..8 has 125 shapes, and 4..9 has 216.
        assert_eq!(method(options("4..8"), "500").unwrap(), Method::Polish);
        assert_eq!(method(options("4..8"), "1m").unwrap(), Method::Polish);
        assert_eq!(method(options("4..8"), "499").unwrap(), Method::Learn);
        assert_eq!(method(options("4..9"), "1m").unwrap(), Method::Learn);
        assert_eq!(method(Options { rounds: 2, ..options("4..8") }, "1m").unwrap(), Method::Learn);
        let from_nothing = Options { start: Start::Nothing, ..options("4..8") };
        assert_eq!(method(from_nothing.clone(), "1m").unwrap(), Method::Learn);
        assert!(method(Options { method: Some(Method::Polish), ..from_nothing }, "1m").is_err());
    }

    #[test]
    fn learning_spares_the_shapes_that_models_are_scored_on() {
        let reserved = parse_shape_list(shipped::RESERVED_SHAPES).unwrap();
        let plan = Plan::new(options("4..45")).unwrap();
        let has_reserved = |method| {
            let shapes = plan.shapes_to_measure(method).unwrap();
            reserved.iter().any(|shape| shapes.binary_search(shape).is_ok())
        };
        assert!(!has_reserved(Method::Learn));
        assert!(has_reserved(Method::Polish));
    }
}
