//! The tuned shapes of one device and precision, or of a few related devices, as a predictor of rows.

use serde::{Deserialize, Serialize};

use super::bandwidth::{Split, choose_smoothing};
use super::classifier::Classifier;
use super::column::{Column, PerClassified};
use super::parzen::{Example, Smoothing};
use super::reject::{LeftOutResult, Rejection, Thresholds};
use super::spec::KernelSpec;
use crate::formats::Dimensions;

/// Fewer tuned shapes than this cannot show which smoothing is right.
const MIN_TUNED_SHAPES: usize = 5;
/// At most this many shapes are left out in turn, which bounds the time of a fit.
const MAX_SPLITS: usize = 400;

/// Tuned shapes, with the hyperparameters that were chosen on them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Predictor {
    pub tuned: Vec<KernelSpec>,
    smoothing: PerClassified<Smoothing>,
    thresholds: Thresholds,
}

/// Splits that test evenly spaced rows of these devices, taken one after the other. A single device's rows are left
/// out one at a time. Of several, a whole device is, as the predictor is then for one that it has not seen.
fn splits(devices: &[&[KernelSpec]]) -> Vec<Split> {
    let mut all = Vec::new();
    for rows in devices {
        let of_device = all.len()..all.len() + rows.len();
        for test in of_device.clone() {
            let left_out = if devices.len() == 1 { test..test + 1 } else { of_device.clone() };
            all.push(Split { test, left_out });
        }
    }
    let count = all.len().min(MAX_SPLITS);
    (0..count).map(|index| all[index * all.len() / count].clone()).collect()
}

impl Predictor {
    /// Chooses every hyperparameter inside these rows, a list for each device.
    pub fn fit(devices: &[&[KernelSpec]]) -> Self {
        let tuned = devices.concat();
        let splits = splits(devices);
        let examples: Vec<Example> = tuned.iter().map(Example::from).collect();
        let smoothing = choose_smoothing(&examples, &splits);

        let leave_out = |split: &Split| {
            let training: Vec<KernelSpec> = split.training(&tuned).copied().collect();
            LeftOutResult::of(&Classifier::new(&training, &smoothing), &tuned[split.test])
        };
        let results: Vec<LeftOutResult> = splits.iter().filter_map(leave_out).collect();
        Self { tuned, smoothing, thresholds: Thresholds::choose(&results) }
    }

    /// Does the work that all predictions have in common.
    pub fn prepare(&self) -> PreparedPredictor<'_> {
        PreparedPredictor {
            classifier: Classifier::new(&self.tuned, &self.smoothing),
            thresholds: self.thresholds,
            has_enough_shapes: self.tuned.len() >= MIN_TUNED_SHAPES,
        }
    }
}

/// A [`Predictor`] that is ready for many shapes.
pub(super) struct PreparedPredictor<'a> {
    pub classifier: Classifier<'a>,
    thresholds: Thresholds,
    has_enough_shapes: bool,
}

impl PreparedPredictor<'_> {
    /// The sizes of the nearest tuned shape, with the likeliest value of each other column.
    pub fn predict(&self, dimensions: Dimensions) -> Result<KernelSpec, Rejection> {
        let neighbour = self.classifier.nearest(dimensions).ok_or(Rejection::NoNeighbour)?;
        if !self.has_enough_shapes || !self.thresholds.is_near(neighbour.distance) {
            return Err(Rejection::NoNeighbour);
        }
        let classification = self.classifier.classify(dimensions);
        if !self.thresholds.is_confident(classification.confidence()) {
            return Err(Rejection::LowConfidence);
        }
        let mut spec = neighbour.spec.fitted_to(dimensions);
        for column in Column::classified() {
            spec.values[column] = classification.modes[column].value;
        }
        spec.has_xf |= spec.values[Column::Xf] != 0;
        Ok(spec)
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::opencl::column::Values;

    /// The even shapes from 4 to 20, with random values that `plant` may then change.
    fn fitted(plant: impl Fn(&mut KernelSpec)) -> Predictor {
        let mut random = crate::kernel::random(1, 0);
        let mut tuned = Vec::new();
        for shape in crate::kernel::parse_shapes("4,6,8,10,12,14,16,18,20").unwrap() {
            let dimensions = shape.into();
            let values = Values::from_fn(|column| random.random_range(column.tuned_range(dimensions)));
            let mut spec = KernelSpec { dimensions, stack_size: 30_000, values, has_xf: true };
            plant(&mut spec);
            tuned.push(spec);
        }
        Predictor::fit(&[&tuned])
    }

    #[test]
    fn each_column_finds_the_dimension_that_it_follows() {
        let predictor = fitted(|spec| {
            spec.values[Column::Aa] = i32::from(spec.dimensions.m > 10);
            spec.values[Column::Ab] = 2 * i32::from(spec.dimensions.k > 10);
        });
        let follows = |column| {
            let window = predictor.smoothing[column].window;
            [window.m > 0.0, window.n > 0.0, window.k > 0.0]
        };
        assert_eq!(follows(Column::Aa), [true, false, false]);
        assert_eq!(follows(Column::Ab), [false, false, true]);
        let prepared = predictor.prepare();
        let values = prepared.predict(Dimensions { m: 6, n: 9, k: 17 }).unwrap().values;
        assert_eq!([values[Column::Aa], values[Column::Ab]], [0, 2]);
        assert_eq!(prepared.predict(Dimensions { m: 5, n: 7, k: 45 }), Err(Rejection::NoNeighbour));
    }

    #[test]
    fn a_table_of_noise_predicts_nothing() {
        let predictor = fitted(|_| ());
        let prepared = predictor.prepare();
        for side in 10..20 {
            assert_eq!(prepared.predict(Dimensions { m: side, n: 9, k: side }), Err(Rejection::LowConfidence));
        }
    }
}
