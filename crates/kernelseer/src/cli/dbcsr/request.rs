//! The flags that say which shapes a command is about, and on which workloads.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use kernelseer_core::files::check_output;
use kernelseer_dbcsr::formats::{Dimensions, Log, Named, Table, read_named};
use kernelseer_dbcsr::kernel::{Blend, Config, MAX_DIMENSION, Shape, Workload, fallback, parse_shapes};
use kernelseer_dbcsr::model::Estimator;
use kernelseer_dbcsr::validate::{Duel, Weighted};

use crate::cli::console::note;

/// The shapes of DBCSR's usual full table.
const USUAL_SHAPES: &str = "4..45";

#[derive(Args)]
pub struct ShapeFlags {
    /// 4..45 (the whole cube), 5,13,23 (all triples of these) or 23x23x5,13x5x5 (just these)
    #[arg(long, value_name = "SPEC")]
    shapes: Option<String>,
    /// Take the shapes of a CP2K log, with their flops and its stack size; or those of a table, a CSV file or a list
    #[arg(long, value_name = "FILE", conflicts_with = "shapes")]
    pub shapes_from: Option<PathBuf>,
    /// Take only the heaviest shapes of the log, which hold this share of its flops, such as 99%
    #[arg(long, value_name = "SHARE", requires = "shapes_from", conflicts_with = "shapes", value_parser = share)]
    cover: Option<f64>,
}

/// What the flags ask for.
#[derive(Default)]
pub struct Request {
    /// The sorted shapes, if any are named.
    pub named: Option<Vec<Shape>>,
    /// The flops of each, if they come from a log.
    pub flops: Option<HashMap<Shape, f64>>,
    log: Option<Log>,
}

fn share(text: &str) -> Result<f64> {
    let percent = text.trim().strip_suffix('%');
    let number = percent.unwrap_or(text).trim().replace(',', ".").parse::<f64>().ok();
    let share = number.map(|number| if percent.is_some() || number > 1.0 { number / 100.0 } else { number });
    share.filter(|share| *share > 0.0 && *share <= 1.0).context("write a share above 0 and up to 100%, such as 99%")
}

/// A share as a percentage, which says 100 and 0 only where they are exact.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent > 99.9 && percent < 100.0 => ">99.9%".into(),
        percent if percent > 0.0 && percent < 0.1 => "<0.1%".into(),
        percent => format!("{percent:.1}%"),
    }
}

impl ShapeFlags {
    /// Reads the shapes, and says which are left out.
    pub fn request(&self) -> Result<Request> {
        let Some(path) = &self.shapes_from else {
            let typed = self.shapes.as_ref().map(|spec| parse_shapes(spec).with_context(|| format!("--shapes {spec}")));
            return Ok(Request { named: typed.transpose()?, ..Request::default() });
        };
        match read_named(path)? {
            Named::Log(log) => heaviest(path, log, self.cover.unwrap_or(1.0)),
            Named::List(all) => {
                if self.cover.is_some() {
                    note(format!("warning: {} is no log and has no flops, so --cover keeps all.", path.display()));
                }
                Ok(Request { named: Some(served(path, all)?), ..Request::default() })
            }
        }
    }

    /// Refuses an output that cannot be written, or that is the file of shapes or one of the `others`.
    /// A table may be written over if it is `merged` into the output, and so loses nothing.
    pub fn check_output(&self, output: &Path, merged: &Option<PathBuf>, others: &Option<PathBuf>) -> Result<()> {
        let real = |path: &PathBuf| std::fs::canonicalize(path).ok();
        let source = self.shapes_from.iter().filter(|source| merged.as_ref().map(real) != Some(real(source)));
        check_output(output, source.chain(others))
    }
}

/// Those that these kernels serve, in the same order. The others are reported.
fn served(path: &Path, all: impl IntoIterator<Item = Dimensions>) -> Result<Vec<Shape>> {
    let (served, large): (Vec<_>, Vec<_>) = all.into_iter().partition(|dimensions| dimensions.shape().is_some());
    if let Some(example) = large.first() {
        note(format!(
            "Left out {} shapes above {MAX_DIMENSION}, such as {example}: too large for these kernels, they go to BLAS.",
            large.len()
        ));
    }
    ensure!(!served.is_empty(), "{}: it names no shape that these kernels serve", path.display());
    Ok(served.into_iter().filter_map(Dimensions::shape).collect())
}

/// The fewest of a log's shapes that hold `cover` of the flops that these kernels can serve.
fn heaviest(path: &Path, log: Log, cover: f64) -> Result<Request> {
    warn_about(&log);
    let mut shapes = served(path, log.heaviest_first().into_iter().map(|(dimensions, _)| dimensions))?;
    let flops = |shape: &Shape| log.shapes[&Dimensions::from(*shape)].flops.max(1) as f64;
    let (count, total, mut dropped) = (shapes.len(), shapes.iter().map(flops).sum::<f64>(), 0.0);
    // Counting from the light end, 100% keeps even a shape whose flops vanish in the sum.
    let affordable = (1.0 - cover) * total * (1.0 + 1e-12);
    while let [_, .., lightest] = &shapes[..]
        && dropped + flops(lightest) <= affordable
    {
        dropped += flops(lightest);
        shapes.pop();
    }
    note(format!(
        "{}: taking {} of the {count} shapes that these kernels serve, with {} of their flops.",
        path.display(),
        shapes.len(),
        percent(1.0 - dropped / total)
    ));
    shapes.sort();
    let flops = shapes.iter().map(|shape| (*shape, flops(shape))).collect();
    Ok(Request { named: Some(shapes), flops: Some(flops), log: Some(log) })
}

/// Passes on what was odd about a log.
pub fn warn_about(log: &Log) {
    log.warnings().for_each(|warning| note(format!("warning: {warning}")));
    if log.densified {
        note("The run merged blocks (densification). A GPU run does not by default, so its shapes may differ.");
    }
}

impl Request {
    /// The sorted shapes, or else the usual ones.
    pub fn or_usual(&self) -> Result<Vec<Shape>> {
        self.named.clone().map_or_else(|| parse_shapes(USUAL_SHAPES), Ok)
    }

    /// The workload of the flags, or else of the log, or else the standard blend.
    pub fn blend(&self, flags: &WorkloadFlags) -> Result<Blend> {
        self.log.as_ref().map_or_else(|| flags.blend(), |log| flags.blend_for(log))
    }

    /// What DBCSR runs on the GPU for each of a log's shapes: the table's entry, or else the generic kernel.
    pub fn kernels_in(&self, table: &Table) -> BTreeMap<Shape, Config> {
        let Some(flops) = &self.flops else { return BTreeMap::new() };
        let entries = table.by_shape();
        let kernel = |shape: &Shape| entries.get(shape).map(|entry| entry.config).or(fallback(*shape));
        flops.keys().filter_map(|shape| Some((*shape, kernel(shape)?))).collect()
    }

    /// What the model expects a log's run to gain, from the kernels `before` to those of a table.
    pub fn estimated_gain(
        &self,
        before: &BTreeMap<Shape, Config>,
        after: &Table,
        estimator: Estimator,
        blend: &Blend,
    ) -> Option<Weighted> {
        let duel = |(shape, new)| Duel::estimated(estimator, shape, *before.get(&shape)?, new, blend);
        Weighted::over(self.kernels_in(after).into_iter().filter_map(duel), self.flops.as_ref()?)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Workload")]
pub struct WorkloadFlags {
    /// One standard workload: DBCSR's autotuner's, a full stack with short runs, or a small stack
    #[arg(long, value_name = "NAME", value_parser = Workload::NAMES, ignore_case = true)]
    workload: Option<String>,
    /// Products in a stack, in place of the workload's or the log's
    #[arg(long, value_name = "N")]
    stack_size: Option<u32>,
    /// Adjacent products of one C block, in place of the workload's: a mean such as 4, or a range such as 1..7
    #[arg(long, value_name = "N|A..B")]
    run_length: Option<String>,
}

impl WorkloadFlags {
    /// The named workload alone, or else the standard blend.
    pub fn blend(&self) -> Result<Blend> {
        self.blend_of(self.stack_size)
    }

    /// As [`Self::blend`], with the log's stack size unless the flags give one. Says which it is.
    pub fn blend_for(&self, log: &Log) -> Result<Blend> {
        if self.workload.is_some() || self.stack_size.is_some() {
            return self.blend();
        }
        let Some(average) = log.gpu_stack_size() else {
            let blend = self.blend()?;
            note(format!("The log has no GPU stack size, as in a CPU run, so the default applies: {blend}."));
            return Ok(blend);
        };
        let (least, most) = Workload::KNOWN_STACK_SIZES.into_inner();
        let (rounded, size) = (average.round() as u32, (average.round() as u32).clamp(least, most));
        let clamped = format!(", clamped to the range that the model knows ({least}..{most})");
        let remark = if size == rounded { "" } else { &clamped };
        note(format!("The log's average GPU stack size is {average:.1}; using {size}{remark}."));
        self.blend_of(Some(size))
    }

    fn blend_of(&self, stack_size: Option<u32>) -> Result<Blend> {
        if self.workload.is_none() && stack_size.is_none() && self.run_length.is_none() {
            return Ok(Blend::standard());
        }
        let named = self
            .workload
            .as_ref()
            .and_then(|name| Workload::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)));
        let base = Workload::STANDARD[named.unwrap_or(0)];
        let (run_min, run_max) = match &self.run_length {
            Some(text) => run_lengths(text)
                .with_context(|| format!("--run-length {text}: write a mean such as 4, or a range such as 1..7"))?,
            None => (base.run_min, base.run_max),
        };
        Ok(Blend::only(Workload::new(stack_size.unwrap_or(base.stack_size), run_min, run_max)?))
    }
}

fn run_lengths(text: &str) -> Option<(u32, u32)> {
    match text.split_once("..") {
        Some((low, high)) => Some((low.trim().parse().ok()?, high.trim().parse().ok()?)),
        None => text
            .trim()
            .parse::<f64>()
            .ok()
            .filter(|mean| *mean >= 1.0)
            .map(|mean| (1, (2.0 * mean - 1.0).round() as u32)),
    }
}
