//! A Gaussian process over candidates, about a prior mean.
//!
//! Its kernel is the sum of a constant, a linear kernel, and a rational quadratic one (α = 2) with a weight for each
//! feature. The last one's long tail lets an effect reach across parameters that interact with it only a little.

use std::sync::Arc;

use anyhow::{Context, Result};
use linfa_linalg::cholesky::CholeskyInplace;
use ndarray::Array2;

use super::points::{Column, Points};
use super::scales::{PerScale, Scales};
use crate::posterior::{Covariance, Posterior};

/// The variance of the constant, which is wide beside values that span about 1.
const CONSTANT: f32 = 0.25;
/// Added to the variance of the noise, since less than this would be lost in single precision.
const LEAST_NOISE: f32 = 0.003 * 0.003;
/// The diagonal grows by this fraction, so that rounding cannot make the covariance indefinite.
const JITTER: f32 = 1e-5;

/// A feature's part in the distance between two candidates, before its weight.
pub(super) fn capped_square_difference(first: f32, second: f32) -> f32 {
    let square = (first - second) * (first - second);
    if square < 1.0 { square } else { 1.0 }
}

/// The square root of the rational quadratic correlation at a distance.
pub(super) fn root_correlation(distance: f32) -> f32 {
    1.0 / (1.0 + 0.5 * distance)
}

/// A process before any observation.
#[derive(Clone)]
pub struct GaussianProcess {
    pub(super) points: Arc<Points>,
    pub(super) scales: PerScale,
}

impl GaussianProcess {
    /// Over these points, with these hyperparameters.
    pub fn new(points: Arc<Points>, scales: &Scales) -> Self {
        Self { scales: scales.values(&points), points }
    }

    /// The standard deviation of a measurement.
    pub fn noise(&self) -> f32 {
        (self.scales.noise + LEAST_NOISE).sqrt()
    }

    /// The posterior, after these candidates were seen to have these values.
    pub fn given(self, observed: &[(usize, f32)]) -> Result<Posterior<Self>> {
        let candidates: Vec<usize> = observed.iter().map(|&(candidate, _)| candidate).collect();
        let of_observed = Self { points: Arc::new(self.points.subset(&candidates)), scales: self.scales.clone() };
        let inverse_cholesky = of_observed.inverse_cholesky()?.mapv(|value| value as f32);
        Ok(Posterior::given(self.points.mean.clone(), self, observed, &inverse_cholesky))
    }

    /// The weighted distance from `candidate` to each of the first `distances.len()`.
    pub(super) fn distances(&self, candidate: usize, distances: &mut [f32]) {
        distances.fill(0.0);
        for (Column { values, .. }, weight) in self.points.traits.iter().zip(&self.scales.traits) {
            let value = values[candidate];
            for (distance, &other) in distances.iter_mut().zip(values) {
                *distance += weight * capped_square_difference(value, other);
            }
        }
    }

    /// The inverse of the Cholesky factor of all candidates' covariance, noise included.
    pub(super) fn inverse_cholesky(&self) -> Result<Array2<f64>> {
        let mut matrix = self.lower_covariance();
        matrix.cholesky_inplace().context("the covariance is not positive definite")?;
        Ok(invert_lower_triangle(&matrix))
    }

    /// The lower triangle of the covariance, noise included.
    fn lower_covariance(&self) -> Array2<f64> {
        let count = self.points.mean.len();
        let mut matrix = Array2::zeros((count, count));
        let mut buffer = vec![0.0; count];
        for (index, mut row) in matrix.rows_mut().into_iter().enumerate() {
            let covariances = &mut buffer[..=index];
            self.column(index, covariances);
            covariances[index] += self.noise().powi(2) + JITTER * covariances[index];
            for (entry, &covariance) in row.iter_mut().zip(covariances.iter()) {
                *entry = f64::from(covariance);
            }
        }
        matrix
    }

    /// The constant and the rational quadratic kernel, at a distance.
    fn stationary_covariance(&self, distance: f32) -> f32 {
        CONSTANT + self.scales.amplitude * root_correlation(distance).powi(2)
    }
}

/// Forward substitution by rows, which skips the zeros that a general solver would work through.
fn invert_lower_triangle(matrix: &Array2<f64>) -> Array2<f64> {
    let count = matrix.nrows();
    let mut inverse = vec![0.0; count * count];
    for (index, coefficients) in matrix.rows().into_iter().enumerate() {
        let (solved, row) = inverse.split_at_mut(index * count);
        row[index] = 1.0;
        for (earlier, earlier_row) in solved.chunks(count).enumerate() {
            let coefficient = coefficients[earlier];
            for (value, earlier_value) in row[..=earlier].iter_mut().zip(earlier_row) {
                *value -= coefficient * earlier_value;
            }
        }
        let diagonal = coefficients[index];
        for value in &mut row[..=index] {
            *value /= diagonal;
        }
    }
    Array2::from_shape_vec((count, count), inverse).expect("the matrix is square")
}

impl Covariance for GaussianProcess {
    fn between(&self, first: usize, second: usize) -> f32 {
        let weighted_sum = |columns: &[Column], weights: &[f32], term: fn(f32, f32) -> f32| -> f32 {
            let terms = columns.iter().map(|column| term(column.values[first], column.values[second]));
            weights.iter().zip(terms).map(|(weight, term)| weight * term).sum()
        };
        let distance = weighted_sum(&self.points.traits, &self.scales.traits, capped_square_difference);
        let linear = weighted_sum(&self.points.trends, &self.scales.trends, |a, b| a * b);
        self.stationary_covariance(distance) + linear
    }

    fn column(&self, candidate: usize, column: &mut [f32]) {
        self.distances(candidate, column);
        for entry in column.iter_mut() {
            *entry = self.stationary_covariance(*entry);
        }
        for (Column { values, .. }, scale) in self.points.trends.iter().zip(&self.scales.trends) {
            let weight = scale * values[candidate];
            for (entry, other) in column.iter_mut().zip(values) {
                *entry += weight * other;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn observing_at_once_equals_observing_in_turn() {
        let column =
            |step: f32| Column { scale: "a".into(), usual: 2.0, values: (0..9).map(|i| i as f32 * step).collect() };
        let points = Points { mean: vec![0.1; 9], trends: vec![column(0.02)], traits: vec![column(0.1), column(1.0)] };
        let process = GaussianProcess::new(points.into(), &Scales::default());
        let observed = [(1, 0.3), (7, -0.2), (4, 0.5)];
        let at_once = process.clone().given(&observed).unwrap();
        let mut in_turn = process.clone().given(&[]).unwrap();
        for (candidate, value) in observed {
            in_turn.observe(candidate, value, process.noise());
        }
        for candidate in 0..9 {
            assert!((at_once.mean(candidate) - in_turn.mean(candidate)).abs() < 1e-3);
            assert!((at_once.deviation(candidate) - in_turn.deviation(candidate)).abs() < 1e-3);
        }
        assert!((at_once.mean(4) - 0.5).abs() < 0.02);
    }

    #[test]
    fn a_triangle_is_inverted() {
        assert_eq!(invert_lower_triangle(&array![[2.0, 0.0], [1.0, 4.0]]), array![[0.5, 0.0], [-0.125, 0.25]]);
    }
}
