//! Maximum a posteriori estimation of a Gaussian process's hyperparameters, by resilient propagation (Rprop) on the
//! log marginal likelihood.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use ndarray::{Array1, Array2, ArrayView1};

use super::points::{Column, Points};
use super::process::{GaussianProcess, capped_square_difference, root_correlation};
use super::scales::{PerScale, Scales};

/// The first step of a scale's logarithm: small enough to refine a good start, as a refit has.
const FIRST_STEP: f32 = 0.25;
/// The largest step, with which a scale crosses its whole range in 14.
const MAX_STEP: f32 = 1.0;
/// A step grows by this while the derivative keeps its sign. More reaches a far optimum sooner, and overshoots it more.
const STEP_GROWTH: f32 = 1.3;
/// It shrinks by this when the sign flips, as is usual.
const STEP_SHRINKAGE: f32 = 0.5;

/// Points, and the value that each was seen to have.
pub struct Sample {
    /// The points.
    pub points: Arc<Points>,
    /// Their values.
    pub values: Vec<f32>,
}

impl Sample {
    /// The derivative of the log marginal likelihood by the logarithm of each scale.
    fn gradient(&self, scales: &Scales) -> Result<PerScale> {
        let process = GaussianProcess::new(self.points.clone(), scales);
        let weights = self.derivative_weights(&process)?;
        let of_trend = |(column, scale): (&Column, &f32)| {
            let values = ArrayView1::from(&column.values).mapv(f64::from);
            0.5 * scale * values.dot(&weights.dot(&values)) as f32
        };
        let RationalQuadraticGradient { amplitude, traits } = rational_quadratic_gradient(&process, &weights);
        Ok(PerScale {
            noise: 0.5 * process.scales.noise * weights.diag().sum() as f32,
            amplitude,
            trends: self.points.trends.iter().zip(&process.scales.trends).map(of_trend).collect(),
            traits,
        })
    }

    /// ααᵀ - K⁻¹, where K is the covariance and α is K⁻¹ times the residuals. The likelihood's derivative by
    /// anything is half the sum of these weights times K's own derivative.
    fn derivative_weights(&self, process: &GaussianProcess) -> Result<Array2<f64>> {
        let inverse_cholesky = process.inverse_cholesky()?;
        let precision = inverse_cholesky.t().dot(&inverse_cholesky);
        let residuals: Array1<f64> =
            self.values.iter().zip(&self.points.mean).map(|(value, mean)| f64::from(value - mean)).collect();
        let alpha = precision.dot(&residuals);
        let mut weights = -precision;
        for ((i, j), weight) in weights.indexed_iter_mut() {
            *weight += alpha[i] * alpha[j];
        }
        Ok(weights)
    }
}

struct RationalQuadraticGradient {
    amplitude: f32,
    traits: Vec<f32>,
}

/// By symmetry, it is enough to visit the lower triangle, and to count the entries below the diagonal twice.
fn rational_quadratic_gradient(process: &GaussianProcess, weights: &Array2<f64>) -> RationalQuadraticGradient {
    let amplitude = process.scales.amplitude;
    let mut gradient = RationalQuadraticGradient { amplitude: 0.0, traits: vec![0.0; process.scales.traits.len()] };
    let mut distances = vec![0.0; weights.nrows()];
    let mut by_distance = vec![0.0; weights.nrows()];
    for (index, row) in weights.rows().into_iter().enumerate() {
        let distances = &mut distances[..index];
        let by_distance = &mut by_distance[..index];
        process.distances(index, distances);
        gradient.amplitude += 0.5 * amplitude * row[index] as f32;
        for ((derivative, &distance), &weight) in by_distance.iter_mut().zip(distances.iter()).zip(row) {
            let root = root_correlation(distance);
            let term = amplitude * weight as f32 * root.powi(2);
            gradient.amplitude += term;
            *derivative = -term * root;
        }
        for (total, Column { values, .. }) in gradient.traits.iter_mut().zip(&process.points.traits) {
            let value = values[index];
            let differences = values.iter().map(|&other| capped_square_difference(value, other));
            *total += by_distance.iter().zip(differences).map(|(outer, inner)| outer * inner).sum::<f32>();
        }
    }
    // From the derivative by a scale to that by its logarithm.
    for (total, scale) in gradient.traits.iter_mut().zip(&process.scales.traits) {
        *total *= scale;
    }
    gradient
}

/// Rprop's next step, with its sign. Only the sign of the derivative counts.
fn next_step(last_step: Option<f32>, derivative: f32) -> f32 {
    let length = match last_step {
        None => FIRST_STEP,
        Some(last) if last * derivative > 0.0 => (STEP_GROWTH * last.abs()).min(MAX_STEP),
        Some(last) => STEP_SHRINKAGE * last.abs(),
    };
    length.copysign(derivative)
}

/// The most probable scales, if each logarithm is normal about `prior`'s with the standard deviation
/// `prior_deviation`. It takes this many steps from `start`.
pub fn fit_scales(
    samples: &[Sample],
    prior: &Scales,
    prior_deviation: f32,
    start: &Scales,
    steps: usize,
) -> Result<Scales> {
    let mut scales = start.clone();
    let mut last_steps: BTreeMap<&str, f32> = BTreeMap::new();
    for _ in 0..steps {
        let mut gradient: BTreeMap<&str, f32> = BTreeMap::new();
        for sample in samples {
            for (name, derivative) in sample.gradient(&scales)?.named(&sample.points) {
                let of_prior = (prior.log_ratio(name) - scales.log_ratio(name)) / prior_deviation.powi(2);
                *gradient.entry(name).or_insert(of_prior) += derivative;
            }
        }
        for (name, derivative) in gradient {
            let step = next_step(last_steps.get(name).copied(), derivative);
            last_steps.insert(name, step);
            scales.set_log_ratio(name, scales.log_ratio(name) + step);
        }
    }
    Ok(scales)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Sample {
        let column = |scale: &str, of: fn(usize) -> usize| Column {
            scale: scale.into(),
            usual: 1.0,
            values: (0..48).map(|i| of(i) as f32 / 7.0).collect(),
        };
        let traits = vec![column("relevant", |i| i % 8), column("irrelevant", |i| i / 8)];
        let values = traits[0].values.iter().map(|x| 0.3 * (9.0 * x).sin()).collect();
        let points = Points { mean: vec![0.0; 48], trends: vec![column("trend", |i| i % 3)], traits };
        Sample { points: points.into(), values }
    }

    fn log_likelihood(sample: &Sample, name: &str, log_ratio: f32) -> f64 {
        let mut scales = Scales::default();
        scales.set_log_ratio(name, log_ratio);
        let inverse_cholesky = GaussianProcess::new(sample.points.clone(), &scales).inverse_cholesky().unwrap();
        let whitened = inverse_cholesky.dot(&ArrayView1::from(&sample.values).mapv(f64::from));
        inverse_cholesky.diag().mapv(f64::ln).sum() - 0.5 * whitened.dot(&whitened)
    }

    #[test]
    fn the_gradient_agrees_with_finite_differences() {
        let sample = sample();
        for (name, derivative) in sample.gradient(&Scales::default()).unwrap().named(&sample.points) {
            let difference = (log_likelihood(&sample, name, 0.05) - log_likelihood(&sample, name, -0.05)) as f32 / 0.1;
            let tolerance = 0.3 + 0.02 * derivative.abs();
            assert!((difference - derivative).abs() < tolerance, "{name}: {derivative}, {difference}");
        }
    }

    #[test]
    fn the_relevant_feature_is_found() {
        let usual = Scales::default();
        let scales = fit_scales(&[sample()], &usual, 2.0, &usual, 30).unwrap();
        assert!(scales.log_ratio("relevant") > 1.0 && scales.log_ratio("irrelevant") < -2.0, "{scales:?}");
    }
}
