//! Putting predictions into a table, around the entries that it already has.

use std::path::Path;

use anyhow::{Result, bail};
use kernelseer_core::stats::geometric_mean;
use kernelseer_core::terminal;
use serde::Serialize;

use crate::formats::{Entry, Table};
use crate::kernel::{Device, Shape};
use crate::search::{Choice, Predictor};

/// An estimated gain below this is within the model's error.
const LEAST_GAIN: f64 = 1.02;

/// Reads the table to merge into. An entry that will stay has to be legal, since one that is not
/// makes DBCSR drop the whole table.
pub fn read_for_merging(path: Option<&Path>, shapes: &[Shape], device: &Device) -> Result<Table> {
    let Some(path) = path else { return Ok(Table::default()) };
    let mut table = Table::read(path)?;
    let doomed = |entry: &Entry| entry.perf.is_none() && shapes.binary_search(&entry.shape).is_ok();
    table.entries.retain(|entry| !doomed(entry) || crate::kernel::is_legal(entry.shape, &entry.config, &device.limits));
    if let Some(problem) = table.illegal(&device.limits).next() {
        bail!("{}, {problem} (for the {}; `kernelseer check` lists all such entries)", path.display(), device.name);
    }
    Ok(table)
}

/// Searches the shapes, with a progress bar.
pub fn search(predictor: &Predictor, shapes: &[Shape]) -> Vec<Choice> {
    let bar = terminal::bar(shapes.len(), "shapes");
    predictor.choose(shapes, |count| bar.inc(count as u64))
}

/// What merging did.
#[derive(Debug, Default, Serialize)]
pub struct Merged {
    /// Entries of the whole table.
    pub entries: usize,
    /// Entries that were predicted now.
    pub predicted: usize,
    /// Autotuned entries among the shapes.
    pub tuned: usize,
    /// Those that the model expects to beat.
    pub tuned_beatable: usize,
    /// The geometric mean of the estimated gain over those.
    pub estimated_gain: Option<f64>,
    /// Those that were replaced.
    pub tuned_replaced: usize,
}

impl Merged {
    /// As the user reads it. `replacing` is the gain above which autotuned entries were replaced.
    pub fn lines(&self, replacing: Option<f64>) -> Vec<String> {
        let Self { tuned, tuned_beatable, estimated_gain, tuned_replaced, .. } = *self;
        let mut lines = Vec::new();
        if tuned > 0 {
            let by =
                estimated_gain.map_or(String::new(), |gain| format!(", by an estimated {gain:.2}x (geometric mean)"));
            lines.push(format!(
                "The model expects to beat {tuned_beatable} of the {tuned} autotuned entries among these shapes{by}."
            ));
            lines.push(match replacing {
                Some(threshold) => {
                    format!("Replaced {tuned_replaced} of them, whose estimated gain exceeds {threshold:.2}x.")
                }
                None => "All are kept; `predict --replace-tuned` replaces those with a clear gain.".into(),
            });
        }
        lines
    }
}

/// Enters each choice, unless its shape has an autotuned entry that is not to be replaced.
pub fn merge(table: &mut Table, choices: &[Choice], predictor: &Predictor, replace_above: Option<f64>) -> Merged {
    let (old, mut merged) = (table.by_shape(), Merged::default());
    let (mut new, mut gains) = (Vec::new(), Vec::new());
    for Choice { shape, configs } in choices {
        if let Some(tuned) = old.get(shape).filter(|entry| entry.perf.is_some()) {
            let gain = predictor.estimator.gain(*shape, configs[0], tuned.config, predictor.blend);
            merged.tuned += 1;
            gains.extend(Some(gain).filter(|gain| (LEAST_GAIN..f64::INFINITY).contains(gain)));
            if !replace_above.is_some_and(|threshold| gain > threshold) {
                continue;
            }
            merged.tuned_replaced += 1;
        }
        new.push(Entry::new(*shape, configs[0], None));
    }
    let predicted = new.len();
    table.update(new);
    Merged {
        entries: table.entries.len(),
        predicted,
        tuned_beatable: gains.len(),
        estimated_gain: geometric_mean(&gains),
        ..merged
    }
}
