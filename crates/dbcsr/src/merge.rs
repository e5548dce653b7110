//! Putting predictions into a table, around the entries that it already has.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use kernelseer_core::stats::geometric_mean;
use kernelseer_core::terminal;
use serde::Serialize;

use crate::check::warn_of_ignored_bounds;
use crate::formats::{Entry, Table};
use crate::kernel::{Device, Shape, is_legal};
use crate::search::{Choice, Predictor};

/// An estimated gain below this is within the model's error.
const LEAST_GAIN: f64 = 1.02;

/// Reads the table to merge into. An entry that will stay has to be legal, since one that is not
/// makes DBCSR drop the whole table.
///
/// With `tensor_cores` it is a kernel list. A table's autotuned entries would stay, and keep the faster kernels out.
pub fn read_for_merging(path: Option<&Path>, shapes: &[Shape], device: &Device, tensor_cores: bool) -> Result<Table> {
    let list_for = tensor_cores.then(|| device.clone());
    let Some(path) = path else { return Ok(Table { entries: Vec::new(), list_for }) };
    let mut table = if tensor_cores { Table::read_any(path)? } else { Table::read(path)? };
    ensure!(table.is_list() == tensor_cores, "{}: with --tensor-cores, --merge takes a kernel list", path.display());
    table.list_for = list_for;
    table.entries.retain(|entry| {
        let will_be_replaced = entry.perf.is_none() && shapes.binary_search(&entry.shape).is_ok();
        !will_be_replaced || is_legal(entry.shape, &entry.config, &device.limits)
    });
    if let Some(problem) = table.illegal(&device.limits).next() {
        bail!("{}, {problem} (for the {}; `kernelseer check` lists all such entries)", path.display(), device.name);
    }
    warn_of_ignored_bounds(path, &table, device);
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
    /// Entries that this merge put in.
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
    /// As the user reads it. `replace_above` is the gain above which autotuned entries were replaced.
    pub fn lines(&self, replace_above: Option<f64>) -> Vec<String> {
        let Self { tuned, tuned_beatable, estimated_gain, tuned_replaced, .. } = *self;
        if tuned == 0 {
            return Vec::new();
        }
        let by = estimated_gain.map_or(String::new(), |gain| format!(", by an estimated {gain:.2}x (geometric mean)"));
        let expectation = format!(
            "The model expects to beat {tuned_beatable} of the {tuned} autotuned entries among these shapes{by}."
        );
        let action = match replace_above {
            Some(gain) => format!("Replaced {tuned_replaced} of them, whose estimated gain exceeds {gain:.2}x."),
            None => "All are kept; `predict --replace-tuned` replaces those with a clear gain.".into(),
        };
        vec![expectation, action]
    }
}

/// Enters each choice, unless its shape has an autotuned entry over which it is not expected to gain more than
/// `replace_above`.
pub fn merge(table: &mut Table, choices: &[Choice], predictor: &Predictor, replace_above: Option<f64>) -> Merged {
    let old_entries = table.by_shape();
    let mut merged = Merged::default();
    let mut new_entries = Vec::new();
    let mut clear_gains = Vec::new();
    for Choice { shape, configs } in choices {
        let chosen = configs[0];
        if let Some(tuned) = old_entries.get(shape).filter(|entry| entry.perf.is_some()) {
            merged.tuned += 1;
            let gain = predictor.estimator.gain(*shape, chosen, tuned.config, predictor.blend);
            // It is infinite over an entry that the model expects to fail.
            if gain >= LEAST_GAIN && gain.is_finite() {
                clear_gains.push(gain);
            }
            if !replace_above.is_some_and(|threshold| gain > threshold) {
                continue;
            }
            merged.tuned_replaced += 1;
        }
        new_entries.push(Entry::new(*shape, chosen, None));
    }
    merged.predicted = new_entries.len();
    merged.tuned_beatable = clear_gains.len();
    merged.estimated_gain = geometric_mean(&clear_gains);
    table.update(new_entries);
    merged.entries = table.entries.len();
    merged
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::ModelOptions;
    use crate::kernel::Blend;
    use crate::testing::{Folder, config, predicted, shape, table, tuned};

    #[test]
    fn only_an_illegal_entry_that_would_stay_is_refused() {
        let folder = Folder::new();
        let path = folder.write_table("t.json", &[tuned(4, 32), predicted(5, 48)]);
        let h100 = Device::named("H100").unwrap();
        assert_eq!(read_for_merging(Some(&path), &[shape(5)], &h100, false).unwrap().entries.len(), 1);
        let error = read_for_merging(Some(&path), &[shape(4)], &h100, false).unwrap_err();
        assert!(error.to_string().contains("line 3: 4x4x5: cannot launch"), "{error}");
    }

    #[test]
    fn a_tuned_entry_gives_way_only_to_a_gain_above_the_threshold() {
        let chosen = ModelOptions::default().choose(None, &[]).unwrap();
        let blend = Blend::standard();
        let predictor = Predictor { estimator: chosen.estimator(), blend: &blend, top: 1, effort: 1.0, seed: 0 };
        let choices = [4, 5, 6, 7].map(|k| Choice { shape: shape(k), configs: vec![config(32)] });
        let old = table(&[tuned(4, 512), tuned(5, 32), predicted(6, 512), predicted(8, 512)]);

        let mut kept = old.clone();
        let merged = merge(&mut kept, &choices, &predictor, None);
        assert_eq!(kept.entries, [tuned(4, 512), tuned(5, 32), predicted(6, 32), predicted(7, 32), predicted(8, 512)]);
        assert_eq!([merged.entries, merged.predicted, merged.tuned, merged.tuned_beatable], [5, 2, 2, 1]);

        let mut replaced = old;
        assert_eq!(merge(&mut replaced, &choices, &predictor, Some(1.05)).tuned_replaced, 1);
        assert_eq!(replaced.entries[..2], [predicted(4, 32), tuned(5, 32)]);
    }
}
