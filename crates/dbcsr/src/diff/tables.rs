//! From two tables to their summary.

use std::collections::BTreeSet;

use anyhow::Result;
use rayon::prelude::*;

use super::change::EntryChange;
use super::options::Options;
use super::summary::Summary;
use crate::check::warn_if_illegal;
use crate::formats::Table;
use crate::gpu::{ModelOptions, Stated};
use crate::kernel::Shape;

/// Compares the tables shape by shape, on all cores.
pub fn compare(options: &Options) -> Result<Summary> {
    let old = Table::read_any(&options.old)?;
    let new = Table::read_any(&options.new)?;
    let request = options.shapes.request()?;
    let blend = request.blend(&options.workload)?;
    let stated = Stated::by_list(new.list_for.as_ref(), &options.new);
    let model = ModelOptions { tensor_cores: old.is_list() || new.is_list(), ..options.model.clone() };
    let chosen = model.choose_beside(stated.as_ref(), &[&options.new, &options.old], &options.shapes.paths())?;
    let estimator = chosen.estimator();

    let old_entries = old.by_shape();
    let new_entries = new.by_shape();
    let all_shapes = old_entries.keys().chain(new_entries.keys()).copied();
    let shapes: BTreeSet<Shape> = all_shapes.filter(|shape| request.admits(*shape)).collect();
    let change = |shape: &Shape| {
        EntryChange::between(
            *shape,
            old_entries.get(shape).copied(),
            new_entries.get(shape).copied(),
            estimator,
            &blend,
        )
    };
    let changes = shapes.par_iter().filter_map(change).collect();

    let mut summary = Summary::new(&chosen.device, &blend, shapes.len(), changes);
    summary.problems = warn_if_illegal(&options.new, &new, &chosen.device);
    summary.by_flops = request.estimated_gain(&request.kernels_in(&old), &new, estimator, &blend);
    Ok(summary)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::request::ShapeSource;
    use crate::testing::{Folder, cp2k_log, predicted, tuned};

    fn compared(folder: &Folder, shapes: ShapeSource) -> Value {
        let old = folder.write_table("old.json", &[tuned(4, 32), tuned(5, 32), tuned(6, 256), predicted(7, 32)]);
        let new = folder.write_table("new.json", &[tuned(4, 32), predicted(5, 512), tuned(7, 32), tuned(60, 32)]);
        json!(compare(&Options { old, new, shapes, ..Options::default() }).unwrap())
    }

    #[test]
    fn a_missing_entry_counts_as_the_generic_kernel_where_there_is_one() {
        let summary = compared(&Folder::new(), ShapeSource::Unnamed);
        let changes = summary["changes"].as_array().unwrap();
        let kinds: Vec<&Value> = changes.iter().map(|change| &change["change"]).collect();
        assert_eq!(kinds, ["changed", "lost", "relabelled", "added"]);
        // The lost entry is the generic kernel itself, and 4x4x60 ran on the CPU.
        assert_eq!(changes[1]["estimated_gain"], 1.0);
        assert!(changes[3]["estimated_gain"].is_null());
        assert_eq!(["unchanged", "autotuned_dropped", "estimated_slower"].map(|key| &summary[key]), [1, 2, 1]);
    }

    #[test]
    fn a_log_restricts_the_shapes_and_weighs_the_unchanged_ones_too() {
        let folder = Folder::new();
        let path = folder.write("run.out", cp2k_log(5000.0, &[(4, 300), (5, 100)]));
        let summary = compared(&folder, ShapeSource::Files { paths: vec![path], cover: None });
        assert_eq!(["changed", "unchanged", "lost"].map(|key| &summary[key]), [1, 1, 0]);
        let gain = summary["estimated_gain"]["changed"].as_f64().unwrap();
        let weighted = summary["by_flops"]["geometric_mean"].as_f64().unwrap();
        assert!(gain < 1.0 && (weighted - gain.powf(0.25)).abs() < 1e-12);
    }
}
