//! A Gaussian process over a fixed set of candidates, conditioned on one of them at a time.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView1, Axis};

/// The prior covariance of the candidates. A function of two of them is one.
pub trait Covariance {
    /// Between two candidates.
    fn between(&self, one: usize, other: usize) -> f32;

    /// Between `candidate` and each one.
    fn column(&self, candidate: usize, column: &mut [f32]) {
        column.iter_mut().enumerate().for_each(|(other, value)| *value = self.between(other, candidate));
    }
}

impl<F: Fn(usize, usize) -> f32> Covariance for F {
    fn between(&self, one: usize, other: usize) -> f32 {
        self(one, other)
    }
}

/// Means and variances of the candidates, given what has been observed.
#[derive(Clone)]
pub struct Posterior<K> {
    covariance: K,
    mean: Vec<f32>,
    variance: Vec<f32>,
    /// One column of the Cholesky factor for each observation, extended to all candidates.
    factors: Array2<f32>,
}

impl<K: Fn(usize, usize) -> f32> Posterior<K> {
    /// Starts from prior means, and the prior covariance between any two candidates.
    pub fn new(mean: Vec<f32>, covariance: K) -> Self {
        Self::given(mean, covariance, &[], &Array2::zeros((0, 0)))
    }
}

impl<K: Covariance> Posterior<K> {
    /// Starts with many observations, much faster than one by one. `whitener` is the inverse of the
    /// Cholesky factor of their covariance, noise included.
    pub(crate) fn given(mut mean: Vec<f32>, covariance: K, seen: &[(usize, f32)], whitener: &Array2<f32>) -> Self {
        let mut columns = vec![0.0; seen.len() * mean.len()];
        for (column, (candidate, _)) in columns.chunks_mut(mean.len().max(1)).zip(seen) {
            covariance.column(*candidate, column);
        }
        let columns = Array2::from_shape_vec((seen.len(), mean.len()), columns).expect("sized so");
        let mut factors = Array2::zeros(columns.dim());
        general_mat_mul(1.0, whitener, &columns, 0.0, &mut factors);
        let residuals = Vec::from_iter(seen.iter().map(|&(candidate, value)| value - mean[candidate]));
        let mut variance = Vec::from_iter((0..mean.len()).map(|i| covariance.between(i, i)));
        for (factor, surprise) in factors.rows().into_iter().zip(whitener.dot(&ArrayView1::from(&residuals))) {
            for ((f, mean), variance) in factor.iter().zip(&mut mean).zip(&mut variance) {
                *mean += f * surprise;
                *variance -= f * f;
            }
        }
        Self { covariance, mean, variance, factors }
    }

    /// Takes in a value of one candidate, measured with a positive standard deviation `noise`.
    ///
    /// Observing the present mean moves no mean but shrinks the variances, which is how a
    /// measurement that is only planned keeps its like from being planned too.
    pub fn observe(&mut self, candidate: usize, value: f32, noise: f32) {
        let mut factor = vec![0.0; self.mean.len()];
        self.covariance.column(candidate, &mut factor);
        for earlier in self.factors.rows() {
            let (weight, earlier) = (earlier[candidate], earlier.to_slice().expect("rows are contiguous"));
            factor.iter_mut().zip(earlier).for_each(|(f, e)| *f -= weight * e);
        }
        let deviation = (self.variance[candidate].max(0.0) + noise * noise).sqrt();
        let surprise = (value - self.mean[candidate]) / deviation;
        for ((f, mean), variance) in factor.iter_mut().zip(&mut self.mean).zip(&mut self.variance) {
            *f /= deviation;
            *mean += *f * surprise;
            *variance -= *f * *f;
        }
        self.factors.push(Axis(0), ArrayView1::from(&factor)).expect("one value for each candidate");
    }

    /// The expected value of a candidate.
    pub fn mean(&self, candidate: usize) -> f32 {
        self.mean[candidate]
    }

    /// The standard deviation of a candidate.
    pub fn deviation(&self, candidate: usize) -> f32 {
        self.variance[candidate].max(0.0).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_closed_form() {
        // Unit variances, covariance 0.5, unit noise. With K + I = [[2, 0.5], [0.5, 2]] and values
        // (3, 2), the third candidate has mean 0.5 * (3 + 2) / 2.5 = 1 and variance 1 - 0.5 / 2.5.
        let mut posterior = Posterior::new(vec![0.0; 3], |i, j| if i == j { 1.0 } else { 0.5 });
        posterior.observe(0, 3.0, 1.0);
        posterior.observe(1, 2.0, 1.0);
        assert!((posterior.mean(2) - 1.0).abs() < 1e-6);
        assert!((posterior.deviation(2) - 0.8f32.sqrt()).abs() < 1e-6);
    }
}
