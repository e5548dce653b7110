//! Merit: a configuration's fraction of the best speed, which is comparable between GPUs and sizes.

use crate::results::Objective;

/// Keeps a stray value that is far too bad from upsetting a fit.
pub(crate) const MIN_MERIT: f64 = 1e-3;
/// Keeps one that is far better than the best so far from doing so.
const MAX_MERIT: f64 = 10.0;

/// Turns the values of one run into merits, and back.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MeritScale {
    /// The value that has a merit of 1.
    pub best: f64,
    /// Values that are not all positive have no ratios. Merit then doubles with each such step of the value.
    doubling_step: Option<f64>,
    higher_is_better: bool,
}

impl MeritScale {
    /// The scale on which the best of these values has a merit of 1. `None` if there is no value.
    pub fn of(objective: &Objective, values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(|a, b| objective.order(*a, *b));
        let best = *values.first()?;
        let median = values[values.len() / 2];
        let distance = if median == best { 1.0 } else { (median - best).abs() };
        let step = if objective.higher_is_better { distance } else { -distance };
        let has_ratios = !values.iter().any(|value| *value <= 0.0);
        let doubling_step = if has_ratios { None } else { Some(step) };
        Some(Self { best, doubling_step, higher_is_better: objective.higher_is_better })
    }

    /// Whether merits are ratios of values, so that the values may be scaled.
    pub fn has_ratios(&self) -> bool {
        self.doubling_step.is_none()
    }

    pub fn merit(&self, value: f64) -> f32 {
        let merit = match self.doubling_step {
            Some(step) => ((value - self.best) / step).exp2(),
            None if self.higher_is_better => value / self.best,
            None => self.best / value.max(0.0),
        };
        if merit.is_nan() { 1.0 } else { merit.clamp(MIN_MERIT, MAX_MERIT) as f32 }
    }

    /// The value that has this merit.
    pub fn value(&self, merit: f64) -> f64 {
        match self.doubling_step {
            Some(step) => self.best + merit.log2() * step,
            None if self.higher_is_better => self.best * merit,
            None => self.best / merit,
        }
    }
}

/// The Box-Cox transform with the power 1/2, on which merits are averaged and modelled. It lies between merit itself,
/// on which all slow configurations look alike, and its logarithm, on which they would dominate.
pub(crate) fn warp(merit: f32) -> f32 {
    2.0 * (merit.sqrt() - 1.0)
}

/// The inverse of [`warp`].
pub(super) fn unwarp(warped: f32) -> f32 {
    (1.0 + 0.5 * warped).max(0.0).powi(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merits_fall_from_the_best_in_either_direction_and_below_zero() {
        for (name, values) in [("time", [1.0, 2.0, 4.0]), ("GFLOP/s", [8.0, 4.0, 2.0]), ("loss", [-5.0, -2.0, 1.0])] {
            let scale = MeritScale::of(&Objective::new(name, None).unwrap(), values).unwrap();
            assert_eq!(values.map(|value| scale.merit(value)), [1.0, 0.5, 0.25]);
            assert_eq!([1.0, 0.5, 0.25].map(|merit| scale.value(merit)), values);
        }
    }

    #[test]
    fn warping_takes_the_best_to_zero_and_can_be_undone() {
        assert_eq!([1.0, 0.25].map(warp), [0.0, -1.0]);
        assert_eq!([0.0, -1.0, -3.0].map(unwarp), [1.0, 0.25, 0.0]);
    }
}
