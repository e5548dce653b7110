//! A Gaussian process over a fixed set of candidates, conditioned on one of them at a time.

/// Means and variances of the candidates, given what has been observed.
pub struct Posterior<K> {
    covariance: K,
    mean: Vec<f32>,
    variance: Vec<f32>,
    /// One column of the Cholesky factor for each observation, extended to all candidates.
    factors: Vec<Vec<f32>>,
}

impl<K: Fn(usize, usize) -> f32> Posterior<K> {
    /// Starts from prior means, and the prior covariance between any two candidates.
    pub fn new(mean: Vec<f32>, covariance: K) -> Self {
        let variance = (0..mean.len()).map(|i| covariance(i, i)).collect();
        Self { covariance, mean, variance, factors: Vec::new() }
    }

    /// Takes in a value of one candidate, measured with a positive standard deviation `noise`.
    ///
    /// Observing the present mean moves no mean but shrinks the variances, which is how a
    /// measurement that is only planned keeps its like from being planned too.
    pub fn observe(&mut self, candidate: usize, value: f32, noise: f32) {
        let mut factor: Vec<f32> = (0..self.mean.len()).map(|i| (self.covariance)(i, candidate)).collect();
        for earlier in &self.factors {
            let weight = earlier[candidate];
            factor.iter_mut().zip(earlier).for_each(|(f, e)| *f -= weight * e);
        }
        let deviation = (self.variance[candidate].max(0.0) + noise * noise).sqrt();
        let surprise = (value - self.mean[candidate]) / deviation;
        for ((f, mean), variance) in factor.iter_mut().zip(&mut self.mean).zip(&mut self.variance) {
            *f /= deviation;
            *mean += *f * surprise;
            *variance -= *f * *f;
        }
        self.factors.push(factor);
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
