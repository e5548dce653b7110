//! `predict`: filling a table with rows for the shapes that it lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::model::{Model, ShapeCounts, TargetDevice};
use super::precision::Precision;
use super::table::Table;
use crate::kernel::Shape;

/// What to predict, and from what.
#[derive(Debug, Default)]
pub struct PredictOptions {
    /// The shapes that are wanted.
    pub shapes: Vec<Shape>,
    /// The model's file; by default, a model is fitted to the merged table.
    pub model: Option<PathBuf>,
    /// A table whose rows are kept.
    pub merge: Option<PathBuf>,
    /// Words of a device's name; by default, the merged table's only device, or the model's.
    pub device: Option<String>,
    /// By default, each that the device has tuned rows of.
    pub precision: Option<Precision>,
}

/// A filled table.
#[derive(Debug)]
pub struct Prediction {
    /// The kept rows and the new ones.
    pub table: Table,
    /// Where they came from.
    pub summary: PredictSummary,
}

/// What went into a filled table, and what was left out.
#[derive(Debug, Serialize)]
pub struct PredictSummary {
    #[serde(flatten)]
    target: TargetDevice,
    rows: usize,
    /// Rows of the merged table.
    kept: usize,
    predicted: usize,
    left_out: usize,
    by_precision: BTreeMap<Precision, ShapeCounts>,
    /// Never, and scripts should be able to tell.
    speed_measured: bool,
    #[serde(skip)]
    is_merged: bool,
}

impl PredictOptions {
    fn model(&self) -> Result<Model> {
        match (&self.model, &self.merge) {
            (Some(path), _) => Model::read(path),
            (None, Some(table)) => Model::train(std::slice::from_ref(table)),
            (None, None) => {
                bail!("no model of OpenCL tables is built in; name one with --model, or a tuned table with --merge")
            }
        }
    }

    fn target(&self, model: &Model, merged: &Table) -> Result<TargetDevice> {
        if self.device.is_none()
            && let [only] = merged.devices()[..]
        {
            return Ok(model.target(only));
        }
        model.find(self.device.as_deref())
    }
}

/// Adds to the merged table, or to an empty one, those of the shapes that the evidence is good for.
pub fn predict(options: &PredictOptions) -> Result<Prediction> {
    let mut table = match &options.merge {
        Some(path) => Table::read(path)?,
        None => Table::default(),
    };
    let model = options.model()?;
    let target = options.target(&model, &table)?;
    if !target.has_own_rows() {
        log::warn!(
            "the model has no rows of {}, so they are carried over from {}. That is much weaker evidence.",
            target.device,
            target.relatives.join("; ")
        );
    }
    let precisions = match options.precision {
        Some(precision) => BTreeSet::from([precision]),
        None => model.precisions(&target),
    };

    let kept = table.rows.len();
    let present = table.keys();
    let mut by_precision = BTreeMap::new();
    for precision in precisions {
        let mut missing = options.shapes.clone();
        missing.retain(|&shape| !present.contains(&(precision, shape.into())));
        let (rows, counts) = model.predict(&target, precision, &missing)?;
        table.insert(rows);
        by_precision.insert(precision, counts);
    }
    let summary = PredictSummary {
        target,
        rows: table.rows.len(),
        kept,
        predicted: by_precision.values().map(|counts| counts.predicted).sum(),
        left_out: by_precision.values().map(ShapeCounts::left_out).sum(),
        by_precision,
        speed_measured: false,
        is_merged: options.merge.is_some(),
    };
    Ok(Prediction { table, summary })
}

fn counts_line(precision: Precision, counts: &ShapeCounts) -> String {
    let ShapeCounts { predicted, copied, no_neighbour, low_confidence } = counts;
    let copied = if *copied > 0 { format!(", copied {copied} tuned ones") } else { String::new() };
    format!(
        "In {precision} precision: predicted {predicted} shapes{copied} and left out {} \
         ({no_neighbour} without enough tuned shapes near them, {low_confidence} with an unclear vote).",
        counts.left_out()
    )
}

impl PredictSummary {
    /// As the user reads it, with the file that the table was written to, if any.
    pub fn lines(&self, output: Option<&Path>) -> Vec<String> {
        let mut lines: Vec<String> =
            self.by_precision.iter().map(|(&precision, counts)| counts_line(precision, counts)).collect();
        lines.push("DBCSR applies its built-in rules to a shape without a row. No speed was measured.".into());
        if !self.is_merged {
            lines.push(
                "A table that is loaded at run time replaces all built-in rows; --merge keeps the tuned ones.".into(),
            );
        }
        if let Some(output) = output.map(Path::display) {
            lines.push(format!(
                "Wrote {output}: {} rows for {}, {} of them kept. OPENCL_LIBSMM_SMM_PARAMS={output} loads it.",
                self.rows, self.target.device, self.kept
            ));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use tempfile::NamedTempFile;

    use super::*;
    use crate::kernel::parse_shapes;
    use crate::opencl::fixture::{row, rows, table_file};

    /// A tuned shape, one between two tuned ones, and one that is far from all.
    fn three_shapes() -> PredictOptions {
        PredictOptions { shapes: parse_shapes("8x8x10,8x8x11,8x8x80").unwrap(), ..PredictOptions::default() }
    }

    fn model_file(lines: &[String]) -> NamedTempFile {
        let model = NamedTempFile::new().unwrap();
        crate::opencl::train(&[table_file(lines).path().into()], model.path()).unwrap();
        model
    }

    #[test]
    fn a_merged_table_gains_only_the_near_shape_that_it_lacks_and_in_its_place() {
        let tuned = table_file(&rows("Card"));
        let options = PredictOptions { merge: Some(tuned.path().into()), ..three_shapes() };
        let Prediction { table, summary } = predict(&options).unwrap();
        assert_eq!(table.rows[1].to_string(), row("Card", 11));
        let counts = ShapeCounts { predicted: 1, copied: 0, no_neighbour: 1, low_confidence: 0 };
        assert_eq!(summary.by_precision, BTreeMap::from([(Precision::Double, counts)]));
        let lines = summary.lines(Some(Path::new("t.csv")));
        assert_eq!(
            lines[2],
            "Wrote t.csv: 11 rows for Card, 10 of them kept. OPENCL_LIBSMM_SMM_PARAMS=t.csv loads it."
        );
    }

    #[test]
    fn a_tuned_shape_is_copied_for_its_own_device_and_predicted_for_a_relative() {
        let model = model_file(&[rows("NVIDIA A100"), rows("gfx90a")].concat());
        let summary = |device: &str| {
            let options =
                PredictOptions { model: Some(model.path().into()), device: Some(device.into()), ..three_shapes() };
            predict(&options).unwrap().summary
        };
        assert!(summary("a100").lines(None)[0].contains("predicted 1 shapes, copied 1 tuned ones and left out 1"));
        let relative = summary("H200");
        assert_eq!(relative.target.relatives, ["NVIDIA A100"]);
        assert_eq!([relative.predicted, relative.left_out], [2, 1]);
    }

    #[test]
    fn a_precision_without_tuned_rows_is_refused() {
        let model = model_file(&rows("Card"));
        let options =
            PredictOptions { model: Some(model.path().into()), precision: Some(Precision::Single), ..three_shapes() };
        assert_eq!(predict(&options).unwrap_err().to_string(), "the model has no rows in single precision for Card");
    }
}
