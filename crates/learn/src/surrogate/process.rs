//! A Gaussian process over candidates, about a prior mean.
//!
//! The covariance has three parts: a constant, linear trends, and a part that falls with a weighted
//! distance. It falls as a rational quadratic, whose long tail lets an effect reach across
//! parameters that interact with it only a little.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use linfa_linalg::cholesky::CholeskyInplace;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::{Covariance, Posterior};

/// The variance of the constant, which is wide beside values that span about 1.
const CONSTANT: f32 = 0.25;
/// Less noise than this would be lost in single precision.
const LEAST_NOISE: f32 = 0.003 * 0.003;
/// The name and usual value of the variance of the noise, and of the part that falls with distance.
const NOISE: (&str, f32) = ("noise", 3e-4);
const AMPLITUDE: (&str, f32) = ("amplitude", 0.03);

/// One number for each candidate, which counts as much as a named scale says.
#[derive(Clone, Debug)]
pub struct Column {
    /// The scale's name. Columns may share one.
    pub scale: String,
    /// The scale's value where nothing has been learnt.
    pub usual: f32,
    /// The numbers.
    pub values: Vec<f32>,
}

/// What is known of the candidates before any is measured.
#[derive(Clone, Debug, Default)]
pub struct Points {
    /// The expected value of each.
    pub mean: Vec<f32>,
    /// Values may rise or fall in proportion to each of these. A scale is the variance of the slope.
    pub trends: Vec<Column>,
    /// Candidates are alike as far as these are. A difference above 1 counts as 1, so whole numbers
    /// stand for categories.
    pub traits: Vec<Column>,
}

impl Points {
    /// Those with these indices.
    pub fn subset(&self, indices: &[usize]) -> Self {
        let pick = |values: &[f32]| indices.iter().map(|&index| values[index]).collect();
        let columns = |columns: &[Column]| {
            Vec::from_iter(columns.iter().map(|all| Column {
                scale: all.scale.clone(),
                usual: all.usual,
                values: pick(&all.values),
            }))
        };
        Self { mean: pick(&self.mean), trends: columns(&self.trends), traits: columns(&self.traits) }
    }

    /// The name and usual value of each scale: noise, amplitude, then trends and traits.
    pub(super) fn scales(&self) -> impl Iterator<Item = (&str, f32)> {
        let columns = self.trends.iter().chain(&self.traits).map(|column| (column.scale.as_str(), column.usual));
        [NOISE, AMPLITUDE].into_iter().chain(columns)
    }
}

/// The logarithm of each scale over its usual value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scales(pub(super) BTreeMap<String, f32>);

impl Scales {
    /// No scale goes further from its usual value, which keeps the covariance well conditioned.
    pub(super) const REACH: f32 = 7.0;

    pub(super) fn get(&self, name: &str) -> f32 {
        self.0.get(name).filter(|log| log.is_finite()).map_or(0.0, |log| log.clamp(-Self::REACH, Self::REACH))
    }
}

/// Points with their scales.
#[derive(Clone)]
pub struct Process {
    points: Arc<Points>,
    pub(super) noise: f32,
    pub(super) amplitude: f32,
    pub(super) trends: Vec<f32>,
    pub(super) traits: Vec<f32>,
}

pub(super) fn gap(one: f32, other: f32) -> f32 {
    let square = (one - other) * (one - other);
    if square < 1.0 { square } else { 1.0 }
}

/// The square root of the correlation at a distance.
pub(super) fn closeness(distance: f32) -> f32 {
    1.0 / (1.0 + 0.5 * distance)
}

impl Process {
    /// Before any observation.
    pub fn new(points: Arc<Points>, scales: &Scales) -> Self {
        let values = Vec::from_iter(points.scales().map(|(name, usual)| usual * scales.get(name).exp()));
        let (trends, traits) = values[2..].split_at(points.trends.len());
        Self { noise: values[0], amplitude: values[1], trends: trends.into(), traits: traits.into(), points }
    }

    /// The standard deviation of a measurement.
    pub fn noise(&self) -> f32 {
        (self.noise + LEAST_NOISE).sqrt()
    }

    /// The weighted distance from `candidate` to each of the first candidates.
    pub(super) fn distances(&self, candidate: usize, distances: &mut [f32]) {
        distances.fill(0.0);
        for (Column { values, .. }, weight) in self.points.traits.iter().zip(&self.traits) {
            let own = values[candidate];
            distances.iter_mut().zip(values).for_each(|(distance, &other)| *distance += weight * gap(own, other));
        }
    }

    /// For all candidates, the inverse of the Cholesky factor of their covariance with noise.
    pub(super) fn whitener(&self) -> Result<Array2<f64>> {
        let count = self.points.mean.len();
        let (mut covariance, mut column) = (Array2::<f64>::zeros((count, count)), vec![0.0; count]);
        for (index, mut row) in covariance.rows_mut().into_iter().enumerate() {
            self.column(index, &mut column[..=index]);
            column[index] += self.noise().powi(2) + 1e-5 * column[index];
            row.iter_mut().zip(&column[..=index]).for_each(|(wide, &narrow)| *wide = narrow.into());
        }
        covariance.cholesky_inplace().context("the covariance is not positive definite")?;
        // Forward substitution by rows, which skips the zeros that a general solver would work through.
        let mut inverse = vec![0.0; count * count];
        for (index, factor) in covariance.rows().into_iter().enumerate() {
            let (earlier, row) = inverse.split_at_mut(index * count);
            row[index] = 1.0;
            for (other, earlier) in earlier.chunks(count).enumerate() {
                let weight = factor[other];
                row[..=other].iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= weight * earlier);
            }
            row[..=index].iter_mut().for_each(|value| *value /= factor[index]);
        }
        Ok(Array2::from_shape_vec((count, count), inverse)?)
    }

    /// After these candidates were seen to have these values.
    pub fn given(self, seen: &[(usize, f32)]) -> Result<Posterior<Self>> {
        let points = self.points.subset(&Vec::from_iter(seen.iter().map(|(candidate, _)| *candidate))).into();
        let whitener = Self { points, ..self.clone() }.whitener()?.mapv(|value| value as f32);
        Ok(Posterior::given(self.points.mean.clone(), self, seen, &whitener))
    }
}

impl Covariance for Process {
    fn between(&self, one: usize, other: usize) -> f32 {
        let sum = |columns: &[Column], scales: &[f32], term: fn(f32, f32) -> f32| -> f32 {
            columns
                .iter()
                .zip(scales)
                .map(|(Column { values, .. }, scale)| scale * term(values[one], values[other]))
                .sum()
        };
        let near = self.amplitude * closeness(sum(&self.points.traits, &self.traits, gap)).powi(2);
        CONSTANT + near + sum(&self.points.trends, &self.trends, |one, other| one * other)
    }

    fn column(&self, candidate: usize, column: &mut [f32]) {
        self.distances(candidate, column);
        column.iter_mut().for_each(|value| *value = CONSTANT + self.amplitude * closeness(*value).powi(2));
        for (Column { values, .. }, scale) in self.points.trends.iter().zip(&self.trends) {
            let weight = scale * values[candidate];
            column.iter_mut().zip(values).for_each(|(value, other)| *value += weight * other);
        }
    }
}

/// By how much a normal value of this mean and deviation is expected to exceed `best`.
pub fn expected_improvement(mean: f32, deviation: f32, best: f32) -> f64 {
    let deviation = f64::from(deviation).max(1e-6);
    let z = f64::from(mean - best) / deviation;
    let density = (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
    deviation * (density + z * 0.5 * libm::erfc(-z / std::f64::consts::SQRT_2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn observing_at_once_equals_observing_in_turn() {
        let column =
            |step: f32| Column { scale: "a".into(), usual: 2.0, values: (0..9).map(|i| i as f32 * step).collect() };
        let points = Points { mean: vec![0.1; 9], trends: vec![column(0.02)], traits: vec![column(0.1), column(1.0)] };
        let (process, seen) = (Process::new(points.into(), &Scales::default()), [(1, 0.3), (7, -0.2), (4, 0.5)]);
        let (at_once, mut in_turn) = (process.clone().given(&seen).unwrap(), process.clone().given(&[]).unwrap());
        seen.iter().for_each(|&(candidate, value)| in_turn.observe(candidate, value, process.noise()));
        for i in 0..9 {
            assert!((at_once.mean(i) - in_turn.mean(i)).abs() < 1e-3);
            assert!((at_once.deviation(i) - in_turn.deviation(i)).abs() < 1e-3);
        }
        assert!((at_once.mean(4) - 0.5).abs() < 0.02);
    }

    #[test]
    fn improvement_has_the_tabulated_values() {
        // The normal density is 0.39894 at 0; at -1 it is 0.24197, with 0.15866 of the mass below.
        assert!((expected_improvement(1.0, 2.0, 1.0) - 2.0 * 0.39894).abs() < 1e-4);
        assert!((expected_improvement(0.0, 1.0, 1.0) - (0.24197 - 0.15866)).abs() < 1e-4);
    }
}
