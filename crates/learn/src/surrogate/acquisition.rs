//! Expected improvement, the acquisition function that says what a measurement is worth.

use std::f64::consts::{SQRT_2, TAU};

/// Keeps the division safe for a candidate that is known exactly.
const LEAST_DEVIATION: f64 = 1e-6;

/// By how much a normal value of this mean and deviation is expected to exceed `best`.
pub fn expected_improvement(mean: f32, deviation: f32, best: f32) -> f64 {
    let deviation = f64::from(deviation).max(LEAST_DEVIATION);
    let z = f64::from(mean - best) / deviation;
    let density = (-0.5 * z * z).exp() / TAU.sqrt();
    deviation * (density + z * 0.5 * libm::erfc(-z / SQRT_2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn improvement_has_the_tabulated_values() {
        // The normal density is 0.39894 at 0; at -1 it is 0.24197, with 0.15866 of the mass below.
        assert!((expected_improvement(1.0, 2.0, 1.0) - 2.0 * 0.39894).abs() < 1e-4);
        assert!((expected_improvement(0.0, 1.0, 1.0) - (0.24197 - 0.15866)).abs() < 1e-4);
    }
}
