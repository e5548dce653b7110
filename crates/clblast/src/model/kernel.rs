//! The kernel of the density estimate: a product of discrete Laplace distributions, one for each parameter.
//!
//! It gives the probability that one device's winner turns into another's. A parameter's values are known by their
//! *level*, which is their index among those that the library's tuner tries.

use crate::space::{Dimension, Family};

/// A value's place on the scale where a doubling is one step, and so is going from 0 to 1.
pub(crate) fn coordinate(value: u32) -> f32 {
    (value as f32).max(0.5).log2()
}

/// The mean number of doublings between the values of two rows.
pub(crate) fn doublings_between(row: &[u32], other: &[u32]) -> f32 {
    let unequal = row.iter().zip(other).filter(|(a, b)| a != b);
    unequal.map(|(&a, &b)| (coordinate(a) - coordinate(b)).abs()).sum::<f32>() / row.len() as f32
}

/// For each parameter of a row, the level of the nearest value that the tuner tries.
pub(super) fn levels(family: Family, row: &[u32]) -> Vec<usize> {
    let nearest = |(&value, dimension): (&u32, &Dimension)| {
        let distance = |&level: &usize| dimension.values[level].abs_diff(value);
        (0..dimension.values.len()).min_by_key(distance).unwrap_or(0)
    };
    row.iter().zip(family.dimensions()).map(nearest).collect()
}

/// A parameter's move from one level to another.
#[derive(Clone, Copy)]
struct Transition {
    log_probability: f32,
    /// Its derivative by the logarithm of the parameter's sharpness.
    derivative: f32,
}

/// The distribution of a parameter around one level.
struct Laplace {
    centre: f32,
    log_normaliser: f32,
    mean_distance: f32,
}

impl Laplace {
    /// `positions` are those of all levels, in units of the distribution's scale.
    fn around(centre: f32, positions: &[f32]) -> Self {
        let distances = || positions.iter().map(|position| (position - centre).abs());
        let normaliser: f32 = distances().map(|distance| (-distance).exp()).sum();
        let mean_distance = distances().map(|distance| distance * (-distance).exp()).sum::<f32>() / normaliser;
        Self { centre, log_normaliser: normaliser.ln(), mean_distance }
    }

    fn transition_to(&self, position: f32) -> Transition {
        let distance = (position - self.centre).abs();
        Transition { log_probability: -distance - self.log_normaliser, derivative: self.mean_distance - distance }
    }
}

/// All transitions of one parameter.
struct ParameterKernel {
    levels: usize,
    /// By the level reached, and within that by the level started from.
    transitions: Vec<Transition>,
}

impl ParameterKernel {
    fn new(values: &[u32], log_sharpness: f32) -> Self {
        let positions: Vec<f32> = values.iter().map(|&value| coordinate(value) * log_sharpness.exp()).collect();
        let starts: Vec<Laplace> = positions.iter().map(|&centre| Laplace::around(centre, &positions)).collect();
        let mut transitions = Vec::with_capacity(values.len() * values.len());
        for &position in &positions {
            transitions.extend(starts.iter().map(|start| start.transition_to(position)));
        }
        Self { levels: values.len(), transitions }
    }

    fn towards(&self, level: usize) -> &[Transition] {
        &self.transitions[level * self.levels..][..self.levels]
    }
}

/// The kernel of one family.
pub(super) struct Kernel {
    parameters: Vec<ParameterKernel>,
}

impl Kernel {
    /// Each parameter's probability falls by a factor of e to the power of its sharpness with each doubling.
    pub fn new(family: Family, log_sharpness: &[f32]) -> Self {
        let dimensions = family.dimensions().iter().zip(log_sharpness);
        let parameters =
            dimensions.map(|(dimension, &log_sharpness)| ParameterKernel::new(dimension.values, log_sharpness));
        Self { parameters: parameters.collect() }
    }

    /// With the row that is reached held fixed.
    pub fn towards(&self, levels: &[usize]) -> Towards<'_> {
        let parameters = self.parameters.iter().zip(levels).map(|(parameter, &level)| parameter.towards(level));
        Towards { parameters: parameters.collect() }
    }
}

/// The transitions that end in one row.
pub(super) struct Towards<'a> {
    /// For each parameter, by the level started from.
    parameters: Vec<&'a [Transition]>,
}

impl Towards<'_> {
    fn transitions(&self, from: &[usize]) -> impl Iterator<Item = Transition> {
        self.parameters.iter().zip(from).map(|(transitions, &level)| transitions[level])
    }

    /// Of reaching the row from one with these levels.
    pub fn log_probability(&self, from: &[usize]) -> f32 {
        self.transitions(from).map(|transition| transition.log_probability).sum()
    }

    /// Of that, by the logarithm of each parameter's sharpness.
    pub fn derivatives(&self, from: &[usize]) -> impl Iterator<Item = f32> {
        self.transitions(from).map(|transition| transition.derivative)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_probability_halves_with_each_doubling_if_the_sharpness_is_ln_2() {
        // From WGS1=32 and WPT1=1, the four sizes have 8, 4, 2 and 1 of 15, and the three amounts 4, 2 and 1 of 7.
        let kernel = Kernel::new(Family::Xgemv, &[2f32.ln().ln(); 2]);
        let reached = levels(Family::Xgemv, &[128, 2]);
        let probability = kernel.towards(&reached).log_probability(&levels(Family::Xgemv, &[32, 1])).exp();
        assert!((probability - 2.0 / 15.0 * 2.0 / 7.0).abs() < 1e-6, "{probability}");
    }

    #[test]
    fn the_distance_is_in_doublings_and_a_flag_is_one() {
        assert_eq!(doublings_between(&[32, 0, 4], &[128, 1, 4]), 1.0);
    }

    #[test]
    fn the_derivative_is_that_of_finite_differences() {
        let [from, to] = [[0, 2], [3, 1]];
        let at = |log_sharpness| Kernel::new(Family::Xgemv, &[log_sharpness, 0.0]).towards(&to).log_probability(&from);
        let derivative = Kernel::new(Family::Xgemv, &[0.0; 2]).towards(&to).derivatives(&from).next().unwrap();
        assert!((derivative - (at(0.01) - at(-0.01)) / 0.02).abs() < 1e-3, "{derivative}");
    }
}
