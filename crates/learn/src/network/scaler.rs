//! The scaling of a network's inputs.

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

/// Standardises columns, and holds them near the range seen in training, beyond which a network's
/// answers are arbitrary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaler {
    mean: Vec<f32>,
    scale: Vec<f32>,
    low: Vec<f32>,
    high: Vec<f32>,
}

impl Scaler {
    /// A column that varies by less is not blown up to unit variance.
    const LEAST_DEVIATION: f32 = 0.1;

    pub fn fit(rows: &Array2<f32>) -> Self {
        let mean = rows.mean_axis(Axis(0)).expect("there are examples").to_vec();
        let scale = rows.std_axis(Axis(0), 0.0).iter().map(|d| 1.0 / d.max(Self::LEAST_DEVIATION)).collect();
        let mut scaler = Self { low: mean.clone(), high: mean.clone(), mean, scale };
        scaler.widen(rows);
        scaler
    }

    pub fn widen(&mut self, rows: &Array2<f32>) {
        for row in rows.rows() {
            for ((x, low), high) in row.iter().zip(&mut self.low).zip(&mut self.high) {
                (*low, *high) = (low.min(*x), high.max(*x));
            }
        }
    }

    pub fn apply(&self, from: &[f32], to: &mut [f32]) {
        // Slices of one known length, and comparisons that ignore NaN, let this loop vectorise.
        let Self { mean, scale, low, high } = self;
        let width = to.len();
        let (from, mean, scale, low, high) =
            (&from[..width], &mean[..width], &scale[..width], &low[..width], &high[..width]);
        for i in 0..width {
            let (value, low, high) = (from[i], low[i], high[i]);
            let above = if value > low { value } else { low };
            to[i] = (if above < high { above } else { high } - mean[i]) * scale[i];
        }
    }

    pub fn fits(&self, width: usize) -> bool {
        [&self.mean, &self.scale, &self.low, &self.high]
            .iter()
            .all(|v| v.len() == width && v.iter().all(|x| x.is_finite()))
    }
}
