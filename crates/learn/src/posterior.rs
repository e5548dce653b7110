//! The exact posterior of a Gaussian process over a fixed set of candidates, by an incremental Cholesky factorisation.
//!
//! An observation costs one pass over the candidates for each earlier one, and a mean or variance costs nothing.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView1, Axis};

/// The prior covariance of the candidates. A function of two of them is one.
pub trait Covariance {
    /// Between two candidates.
    fn between(&self, first: usize, second: usize) -> f32;

    /// Between `candidate` and each of the first `column.len()`.
    fn column(&self, candidate: usize, column: &mut [f32]) {
        for (other, value) in column.iter_mut().enumerate() {
            *value = self.between(other, candidate);
        }
    }
}

impl<F: Fn(usize, usize) -> f32> Covariance for F {
    fn between(&self, first: usize, second: usize) -> f32 {
        self(first, second)
    }
}

/// Means and variances of the candidates, given what has been observed.
#[derive(Clone)]
pub struct Posterior<K> {
    covariance: K,
    mean: Vec<f32>,
    variance: Vec<f32>,
    /// A row for each observation: its column of the Cholesky factor, extended to all candidates.
    factors: Array2<f32>,
}

impl<K: Fn(usize, usize) -> f32> Posterior<K> {
    /// Starts from prior means, and the prior covariance between any two candidates.
    pub fn new(mean: Vec<f32>, covariance: K) -> Self {
        Self::given(mean, covariance, &[], &Array2::zeros((0, 0)))
    }
}

impl<K: Covariance> Posterior<K> {
    /// Starts with the values of many candidates, much faster than one by one. `inverse_cholesky` is the inverse of
    /// the Cholesky factor of their covariance, noise included.
    pub(crate) fn given(
        mut mean: Vec<f32>,
        covariance: K,
        observed: &[(usize, f32)],
        inverse_cholesky: &Array2<f32>,
    ) -> Self {
        let count = mean.len();
        let mut columns = Array2::zeros((observed.len(), count));
        for (mut column, &(candidate, _)) in columns.rows_mut().into_iter().zip(observed) {
            covariance.column(candidate, column.as_slice_mut().expect("rows are contiguous"));
        }
        let mut factors = Array2::zeros(columns.dim());
        general_mat_mul(1.0, inverse_cholesky, &columns, 0.0, &mut factors);

        let residuals: Array1<f32> = observed.iter().map(|&(candidate, value)| value - mean[candidate]).collect();
        let innovations = inverse_cholesky.dot(&residuals);
        let mut variance: Vec<f32> = (0..count).map(|candidate| covariance.between(candidate, candidate)).collect();
        for (factor, innovation) in factors.rows().into_iter().zip(innovations) {
            condition(&mut mean, &mut variance, factor.to_slice().expect("rows are contiguous"), innovation);
        }
        Self { covariance, mean, variance, factors }
    }

    /// Takes in a value of one candidate, measured with a positive standard deviation `noise`.
    pub fn observe(&mut self, candidate: usize, value: f32, noise: f32) {
        let deviation = (self.variance[candidate].max(0.0) + noise * noise).sqrt();
        let innovation = (value - self.mean[candidate]) / deviation;
        let mut factor = self.covariances_with(candidate);
        for entry in &mut factor {
            *entry /= deviation;
        }
        condition(&mut self.mean, &mut self.variance, &factor, innovation);
        self.factors.push(Axis(0), ArrayView1::from(&factor)).expect("one value for each candidate");
    }

    /// The posterior covariance of each candidate with this one.
    fn covariances_with(&self, candidate: usize) -> Vec<f32> {
        let mut column = vec![0.0; self.mean.len()];
        self.covariance.column(candidate, &mut column);
        for factor in self.factors.rows() {
            let factor = factor.to_slice().expect("rows are contiguous");
            let weight = factor[candidate];
            for (value, entry) in column.iter_mut().zip(factor) {
                *value -= weight * entry;
            }
        }
        column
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

/// The rank-one update for one observation. Its innovation is what earlier ones leave unexplained of it, in standard
/// deviations.
fn condition(means: &mut [f32], variances: &mut [f32], factor: &[f32], innovation: f32) {
    for ((mean, variance), entry) in means.iter_mut().zip(variances).zip(factor) {
        *mean += entry * innovation;
        *variance -= entry * entry;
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
