//! From logs and a table to their summary.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::prediction::Prediction;
use super::saving::Saving;
use super::shapes::ShapeCoverage;
use super::summary::Summary;
use super::verdict::{Inputs, KernelSaving, Verdict};
use crate::check::warn_if_illegal;
use crate::formats::{Log, Table};
use crate::gain::{KernelChange, Kernels, RunChange};
use crate::gpu::ModelOptions;
use crate::kernel::Shape;
use crate::request::{WorkloadOptions, warn_about};
use crate::search::Predictor;

/// What the user asks for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// CP2K outputs, whose flops add up.
    pub logs: Vec<PathBuf>,
    /// The table that DBCSR would run with; `None` goes by what the logs say it did.
    pub table: Option<PathBuf>,
    /// Whose estimates the times are, and for which GPU.
    pub model: ModelOptions,
    /// What it leaves open comes from the logs.
    pub workload: WorkloadOptions,
    /// Fixes the search for predicted entries.
    pub seed: u64,
}

/// Sorts the logs' shapes by what runs them, estimates the kernel time with and without predicted entries, and
/// says what would make the runs faster.
pub fn coverage(options: &Options) -> Result<Summary> {
    let table_path = options.table.as_deref();
    let table = table_path.map(Table::read).transpose()?;
    let log = Log::read(&options.logs)?;
    warn_about(&log);
    let logs: Vec<&Path> = options.logs.iter().map(PathBuf::as_path).collect();
    let chosen = options.model.choose_beside(None, table_path.as_slice(), &logs)?;
    if let (Some(path), Some(table)) = (table_path, &table) {
        warn_if_illegal(path, table, &chosen.device);
    }
    let blend = options.workload.blend_for(&log)?;

    let estimator = chosen.estimator();
    let mut shapes = ShapeCoverage::of_log(&log, table.as_ref());
    let table = table.unwrap_or_default();
    let present = if table_path.is_some() { Kernels::in_table(&log, &table) } else { Kernels::as_logged(&log, &table) };
    if table_path.is_some() {
        present.note_missing_entries(&log);
    }

    let predictor = Predictor { estimator, blend: &blend, top: 1, effort: 1.0, seed: options.seed };
    let prediction = Prediction::new(&log, &table, &predictor);
    let mut saving = None;
    let mut kernel_saving = KernelSaving::default();
    if let Some(prediction) = &prediction {
        for row in &mut shapes {
            row.estimated_gain =
                row.dimensions.shape().and_then(|shape| gain_of(shape, &present, prediction, &predictor));
        }
        saving = Some(Saving::estimate(&log, &shapes, &present, prediction, &chosen, &blend));
        kernel_saving = saving_over_run(&log, &table, &prediction.replaced, &predictor);
    }

    let inputs = Inputs {
        logs: &options.logs,
        table: table_path,
        dbcsr_file: chosen.device.dbcsr_file(),
        has_new_entries: prediction.as_ref().is_some_and(|prediction| prediction.has_new_entries),
        beats_tuned: prediction.is_some_and(|prediction| prediction.beats_tuned),
    };
    let verdict = Verdict::new(&log, &table, kernel_saving, &inputs);
    Ok(Summary::new(verdict, &log, table_path, shapes, saving))
}

/// The speed of a shape's predicted entry over its present kernel.
fn gain_of(shape: Shape, present: &Kernels, prediction: &Prediction, predictor: &Predictor) -> Option<f64> {
    let predicted = *prediction.choices.get(&shape)?;
    let change = KernelChange::estimated(predictor.estimator, shape, present.of(shape)?, predicted, predictor.blend)?;
    Some(change.gain())
}

/// What the `best` table saves over the run itself, which need not have had all entries of the `given` one.
fn saving_over_run(log: &Log, given: &Table, best: &Table, predictor: &Predictor) -> KernelSaving {
    let change_from = |kernels| RunChange::estimated(log, &kernels, best, predictor.estimator, predictor.blend);
    let change = change_from(Kernels::as_logged(log, given));
    let seconds = change.seconds_before - change.seconds_after;
    if seconds <= 0.0 {
        return KernelSaving::default();
    }
    let seconds_left = change_from(Kernels::in_table(log, best)).seconds_after;
    KernelSaving { seconds, fraction: seconds / (seconds + seconds_left) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{Folder, cp2k_log, predicted, tuned};

    #[test]
    fn the_flops_of_all_logs_add_up_by_what_the_table_has() {
        let folder = Folder::new();
        let log = folder.write("run.out", cp2k_log(100.0, &[(4, 600), (5, 300), (6, 100)]));
        let table = folder.write_table("parameters_A100.json", &[tuned(4, 512), predicted(5, 32)]);
        let summary = coverage(&Options { logs: vec![log.clone(), log], table: Some(table), ..Options::default() });
        let summary = summary.unwrap();

        let json = json!(summary);
        assert_eq!(json["by_status"]["tuned"], json!({ "shapes": 1, "flops": 1200 }));
        assert_eq!(json["by_status"]["cpu"], json!({ "shapes": 0, "flops": 0 }));
        assert!(json["estimate"]["device"] == "A100" && json["estimate"]["flops_share"] == 1.0);

        let lines: Vec<String> = summary.lines().into_iter().skip_while(|line| !line.starts_with("shape")).collect();
        assert!(lines[2].starts_with("4x4x5    600  30.0%   90.0%  100.0%  predicted"), "{}", lines[2]);
        assert_eq!(lines[5], "3 shapes with 2000 flops, in 2 runs.");
        assert!(lines[lines.len() - 1].starts_with("The run's stacks held only 100.0 products"));
    }
}
