//! How often predicted values agree with tuned ones that were held out, beside two baselines.

use std::collections::BTreeMap;

use serde::Serialize;

use super::about::TrainingSet;
use super::column::{Column, DECIDING, Values};
use super::precision::Precision;
use super::predictor::Predictor;
use super::spec::KernelSpec;

/// What the predictor had not seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum HeldOut {
    /// The shape, but it had others of the device.
    Shape,
    /// Any row of the device.
    Device,
}

/// The tuned values of one held-out shape, and what each method takes them to be.
pub(super) struct Answers {
    tuned: Values,
    model: Values,
    commonest: Values,
    nearest: Values,
}

/// Of equally common values, the greatest.
fn commonest_value(specs: &[KernelSpec], column: Column) -> i32 {
    let mut counts: BTreeMap<i32, usize> = BTreeMap::new();
    for spec in specs {
        *counts.entry(spec.values[column]).or_default() += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(value, _)| value)
}

impl Answers {
    /// For those of the held-out shapes that `predict` would give a row.
    pub fn of(predictor: &Predictor, held_out: &[KernelSpec]) -> Vec<Self> {
        let prepared = predictor.prepare();
        let commonest = Values::from_fn(|column| commonest_value(&predictor.tuned, column));
        let answer = |truth: &KernelSpec| {
            let model = prepared.predict(truth.dimensions).ok()?.values;
            let nearest = prepared.classifier.nearest(truth.dimensions)?.spec.values;
            Some(Self { tuned: truth.values, model, commonest, nearest })
        };
        held_out.iter().filter(|truth| truth.dimensions.shape().is_some()).filter_map(answer).collect()
    }
}

/// The fraction of the predicted shapes on which a method has the tuned value.
#[derive(Debug, Serialize)]
pub(super) struct Agreement {
    /// Over the deciding columns.
    pub mean: f64,
    /// For every column, by its name.
    pub columns: BTreeMap<&'static str, f64>,
}

impl Agreement {
    fn of(answers: &[Answers], method: impl Fn(&Answers) -> &Values) -> Self {
        let fraction = |column: Column| {
            let hits = answers.iter().filter(|shape| method(shape)[column] == shape.tuned[column]).count();
            hits as f64 / answers.len() as f64
        };
        let sum: f64 = DECIDING.into_iter().map(fraction).sum();
        Self {
            mean: sum / DECIDING.len() as f64,
            columns: Column::all().map(|column| (column.name(), fraction(column))).collect(),
        }
    }
}

/// The three methods, scored on the same shapes.
#[derive(Debug, Serialize)]
pub(super) struct MethodAgreements {
    /// The predicted rows.
    pub model: Agreement,
    /// Each column's commonest value in the training rows.
    pub commonest: Agreement,
    /// The training row of the nearest shape.
    pub nearest: Agreement,
}

/// The result for one device and precision.
#[derive(Debug, Serialize)]
pub struct HeldOutScore {
    /// As its rows name it.
    pub(super) device: String,
    pub(super) precision: Precision,
    pub(super) held_out: HeldOut,
    /// The held-out shapes.
    pub shapes: usize,
    /// Those that were not left out.
    pub predicted: usize,
    /// `None` if all were.
    pub(super) agreement: Option<MethodAgreements>,
}

impl HeldOutScore {
    /// From the answers for those of the held-out `shapes` that were predicted.
    pub(super) fn new(set: &TrainingSet, held_out: HeldOut, shapes: usize, answers: &[Answers]) -> Self {
        let agreement = (!answers.is_empty()).then(|| MethodAgreements {
            model: Agreement::of(answers, |shape| &shape.model),
            commonest: Agreement::of(answers, |shape| &shape.commonest),
            nearest: Agreement::of(answers, |shape| &shape.nearest),
        });
        let predicted = answers.len();
        Self { device: set.device.clone(), precision: set.precision, held_out, shapes, predicted, agreement }
    }

    /// Whether the model is above both baselines, with at least half of the shapes predicted.
    pub(super) fn beats_baselines(&self) -> bool {
        let Some(MethodAgreements { model, commonest, nearest }) = &self.agreement else { return false };
        2 * self.predicted >= self.shapes && model.mean > commonest.mean.max(nearest.mean)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_is_over_the_deciding_columns_and_needs_half_of_the_shapes_to_count() {
        let tuned = Values::default();
        let wrong_in = |wrong: &[Column]| Values::from_fn(|column| wrong.contains(&column).into());
        let commonest = wrong_in(&[Column::Wg]);
        let nearest = wrong_in(&DECIDING);
        let answers = [
            Answers { tuned, model: wrong_in(&[Column::Lu, Column::Nz]), commonest, nearest },
            Answers { tuned, model: wrong_in(&[Column::Nz]), commonest, nearest },
        ];
        let set = TrainingSet { device: "Card".into(), precision: Precision::Double, shapes: 5, files: [].into() };
        let score = |shapes| HeldOutScore::new(&set, HeldOut::Shape, shapes, &answers);

        // Of 2 * 5 deciding values, 1, 2 and 10 are wrong.
        let MethodAgreements { model, commonest, nearest } = score(4).agreement.unwrap();
        assert_eq!([model.mean, commonest.mean, nearest.mean], [0.9, 0.8, 0.0]);
        assert_eq!([model.columns["LU"], model.columns["NZ"]], [0.5, 0.0]);
        assert!(score(4).beats_baselines());
        assert!(!score(5).beats_baselines());
    }
}
