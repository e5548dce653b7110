//! `evaluate`: holding out shapes and whole devices, and reporting how well they are predicted.
//!
//! Every held-out part is predicted with hyperparameters that were chosen without it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kernelseer_core::table::with_header;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::about::TrainingSet;
use super::agreement::{Answers, HeldOut, HeldOutScore, MethodAgreements};
use super::column::{Column, DECIDING};
use super::model::{Model, TargetDevice};
use super::predictor::Predictor;
use super::spec::KernelSpec;
use crate::formats::Dimensions;

/// Each fit then has nine tenths of the rows, so its neighbours are nearly as close as the whole table's.
const FOLDS: usize = 10;

/// The scores of every device and precision.
#[derive(Debug, Serialize)]
pub struct Evaluation {
    /// Those that the means are over.
    columns: [&'static str; DECIDING.len()],
    seed: u64,
    /// Never, and scripts should be able to tell.
    speed_measured: bool,
    #[serde(rename = "trials")]
    scores: Vec<HeldOutScore>,
}

/// Scores a model's file on the rows of the tables that it was not trained on. Without one, cross-validates them.
pub fn evaluate(tables: &[PathBuf], model: Option<&Path>, seed: u64) -> Result<Evaluation> {
    let tuned = Model::train(tables)?;
    let scores = match model {
        None => cross_validate(&tuned, seed),
        Some(path) => {
            let model = Model::read(path)?;
            tuned.sets().filter_map(|(set, own)| score_unseen(&model, set, &own.tuned)).collect()
        }
    };
    ensure!(
        !scores.is_empty(),
        "the model was trained on all of these rows, or lacks their precision; without --model, they are cross-validated"
    );
    Ok(Evaluation { columns: DECIDING.map(Column::name), seed, speed_measured: false, scores })
}

/// Holds out each tenth of each device's shapes in turn, and then each whole device if there are others.
pub fn cross_validate(tuned: &Model, seed: u64) -> Vec<HeldOutScore> {
    let by_shape = tuned.sets().map(|(set, predictor)| hold_out_shapes(set, &predictor.tuned, seed));
    let by_device = tuned.sets().filter_map(|(set, predictor)| hold_out_device(tuned, set, &predictor.tuned));
    by_shape.chain(by_device).collect()
}

fn hold_out_shapes(set: &TrainingSet, specs: &[KernelSpec], seed: u64) -> HeldOutScore {
    let mut fold_of_spec: Vec<usize> = (0..specs.len()).map(|index| index % FOLDS).collect();
    fold_of_spec.shuffle(&mut crate::kernel::random(seed, 0));
    let answers_in = |held_out_fold: usize| {
        let mut training = Vec::new();
        let mut held_out = Vec::new();
        for (&spec, &fold) in specs.iter().zip(&fold_of_spec) {
            if fold == held_out_fold { held_out.push(spec) } else { training.push(spec) }
        }
        Answers::of(&Predictor::fit(&[&training]), &held_out)
    };
    let answers: Vec<Answers> = (0..FOLDS).into_par_iter().flat_map_iter(answers_in).collect();
    HeldOutScore::new(set, HeldOut::Shape, specs.len(), &answers)
}

/// `None` unless a relative has rows of the same precision.
fn hold_out_device(tuned: &Model, set: &TrainingSet, specs: &[KernelSpec]) -> Option<HeldOutScore> {
    let relatives = tuned.relatives(&set.device);
    if relatives.is_empty() {
        return None;
    }
    let predictor = tuned.predictor(&TargetDevice { device: set.device.clone(), relatives }, set.precision)?;
    Some(HeldOutScore::new(set, HeldOut::Device, specs.len(), &Answers::of(&predictor, specs)))
}

/// `None` if the model was trained on all of these rows, or lacks their precision.
fn score_unseen(model: &Model, set: &TrainingSet, specs: &[KernelSpec]) -> Option<HeldOutScore> {
    let target = model.target(&set.device);
    let predictor = model.predictor(&target, set.precision)?;
    let mut unseen = specs.to_vec();
    let held_out = if target.has_own_rows() {
        let seen: HashSet<Dimensions> = predictor.tuned.iter().map(|spec| spec.dimensions).collect();
        unseen.retain(|spec| !seen.contains(&spec.dimensions));
        HeldOut::Shape
    } else {
        HeldOut::Device
    };
    if unseen.is_empty() {
        return None;
    }
    Some(HeldOutScore::new(set, held_out, unseen.len(), &Answers::of(&predictor, &unseen)))
}

impl Evaluation {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.section("Held-out shapes", HeldOut::Shape);
        lines.extend(self.section("Held-out devices", HeldOut::Device));
        lines.push(format!(
            "Each figure is the share of the predicted shapes that have the tuned value: the mean over {} \
             for the model, each column's commonest value and the nearest shape, and then the model's by column.",
            self.columns.join(", ")
        ));
        lines.push("No speed was measured.".into());
        lines
    }

    fn section(&self, title: &str, held_out: HeldOut) -> Vec<String> {
        let scores: Vec<&HeldOutScore> = self.scores.iter().filter(|score| score.held_out == held_out).collect();
        if scores.is_empty() {
            return Vec::new();
        }
        let mut header = vec![title, "precision", "shapes", "predicted", "model", "commonest", "nearest"];
        header.extend(self.columns);
        let mut lines = with_header(&header, scores.iter().copied().map(cells));
        let wins = scores.iter().filter(|score| score.beats_baselines()).count();
        lines.push(format!(
            "Above both baselines, with half of the shapes or more predicted: {wins} of {}.",
            scores.len()
        ));
        lines.push(String::new());
        lines
    }
}

fn cells(score: &HeldOutScore) -> Vec<String> {
    let HeldOutScore { device, precision, shapes, predicted, agreement, .. } = score;
    let mut cells = vec![device.clone(), precision.to_string(), shapes.to_string(), predicted.to_string()];
    if let Some(MethodAgreements { model, commonest, nearest }) = agreement {
        cells.extend([model, commonest, nearest].map(|method| format!("{:.3}", method.mean)));
        cells.extend(DECIDING.map(|column| format!("{:.2}", model.columns[column.name()])));
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opencl::fixture::{row, rows, table_file};

    #[test]
    fn a_held_out_device_is_predicted_from_the_other_one_alone() {
        // The two differ in AA, one of the five deciding columns.
        let other: Vec<String> = rows("Other").iter().map(|row| row.replace(";2;1;0", ";0;1;0")).collect();
        let table = table_file(&[rows("Card"), other].concat());
        let evaluation = evaluate(&[table.path().into()], None, 0).unwrap();
        let means = |held_out| -> Vec<f64> {
            let scores = evaluation.scores.iter().filter(|score| score.held_out == held_out);
            scores.map(|score| score.agreement.as_ref().unwrap().model.mean).collect()
        };
        assert_eq!(means(HeldOut::Shape), [1.0, 1.0]);
        assert_eq!(means(HeldOut::Device), [0.8, 0.8]);
        assert!(evaluation.lines()[3].ends_with("predicted: 0 of 2."), "a tie with the baselines is no win");
    }

    #[test]
    fn a_model_is_scored_only_on_rows_that_it_has_not_seen() {
        let seen = table_file(&rows("Card"));
        let model = tempfile::NamedTempFile::new().unwrap();
        crate::opencl::train(&[seen.path().into()], model.path()).unwrap();
        let message = evaluate(&[seen.path().into()], Some(model.path()), 0).unwrap_err().to_string();
        assert!(message.contains("trained on all of these rows"), "{message}");

        let more = table_file(&[row("Card", 10), row("Card", 11), row("Card", 80)]);
        let evaluation = evaluate(&[more.path().into()], Some(model.path()), 0).unwrap();
        let [score] = &evaluation.scores[..] else { panic!("{evaluation:?}") };
        assert_eq!([score.shapes, score.predicted], [2, 1]);
    }
}
