//! Standardisation of a network's inputs.

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

/// A column that varies by less is not blown up to unit variance. Most are flags or logarithms, for which this is
/// next to constant.
const LEAST_DEVIATION: f32 = 0.1;

/// Standardises columns, after clamping them to the range seen in training, beyond which a network's answers are
/// arbitrary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Scaler {
    mean: Vec<f32>,
    /// One over the standard deviation.
    scale: Vec<f32>,
    low: Vec<f32>,
    high: Vec<f32>,
}

impl Scaler {
    pub fn fit(rows: &Array2<f32>) -> Self {
        let mean = rows.mean_axis(Axis(0)).expect("there are examples").to_vec();
        let deviations = rows.std_axis(Axis(0), 0.0);
        let scale = deviations.iter().map(|deviation| 1.0 / deviation.max(LEAST_DEVIATION)).collect();
        let mut scaler = Self { low: mean.clone(), high: mean.clone(), mean, scale };
        scaler.widen(rows);
        scaler
    }

    /// Extends the range to these rows. The mean and scale stay, since fitted weights depend on them.
    pub fn widen(&mut self, rows: &Array2<f32>) {
        for row in rows.rows() {
            for ((value, low), high) in row.iter().zip(&mut self.low).zip(&mut self.high) {
                *low = low.min(*value);
                *high = high.max(*value);
            }
        }
    }

    pub fn width(&self) -> usize {
        self.mean.len()
    }

    pub fn highest(&self, column: usize) -> f32 {
        self.high[column]
    }

    /// Adds `count` columns from `column` on, in which only 0 has been seen.
    pub fn insert(&mut self, column: usize, count: usize) {
        let Self { mean, scale, low, high } = self;
        for (values, value) in [(mean, 0.0), (scale, 1.0), (low, 0.0), (high, 0.0)] {
            values.splice(column..column, std::iter::repeat_n(value, count));
        }
    }

    pub fn apply(&self, raw: &[f32], scaled: &mut [f32]) {
        // Slices of one known length, and comparisons that ignore NaN, let this loop vectorise.
        let width = scaled.len();
        let raw = &raw[..width];
        let means = &self.mean[..width];
        let scales = &self.scale[..width];
        let lows = &self.low[..width];
        let highs = &self.high[..width];
        for i in 0..width {
            let value = raw[i];
            let low = lows[i];
            let high = highs[i];
            let raised = if value > low { value } else { low };
            let clamped = if raised < high { raised } else { high };
            scaled[i] = (clamped - means[i]) * scales[i];
        }
    }

    /// Whether a stored scaler has finite numbers for exactly this many columns.
    pub fn is_valid_for(&self, width: usize) -> bool {
        let is_valid = |values: &Vec<f32>| values.len() == width && values.iter().all(|value| value.is_finite());
        [&self.mean, &self.scale, &self.low, &self.high].into_iter().all(is_valid)
    }
}
