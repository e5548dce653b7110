//! The hyperparameters of a Gaussian process. They are known by name, so that what was learnt in one space of
//! parameters carries over to another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::points::{Column, Points};

/// The name that models store for the variance of the noise.
const NOISE: &str = "noise";
/// That variance where nothing has been learnt: a standard deviation of 0.017, for values that span about 1.
const USUAL_NOISE: f32 = 3e-4;
/// The name that models store for the variance of the rational quadratic kernel.
const AMPLITUDE: &str = "amplitude";
/// That variance where nothing has been learnt: ten times the noise's standard deviation.
const USUAL_AMPLITUDE: f32 = 0.03;
/// No scale goes further from its usual value than e to this power, which keeps the covariance well conditioned.
const MAX_LOG_RATIO: f32 = 7.0;

/// Learnt hyperparameters. The default has learnt nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Scales {
    /// The logarithm of each scale over its usual value.
    log_ratios: BTreeMap<String, f32>,
}

impl Scales {
    pub(super) fn log_ratio(&self, name: &str) -> f32 {
        match self.log_ratios.get(name) {
            Some(log_ratio) if log_ratio.is_finite() => log_ratio.clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO),
            _ => 0.0,
        }
    }

    pub(super) fn set_log_ratio(&mut self, name: &str, log_ratio: f32) {
        self.log_ratios.insert(name.into(), log_ratio);
    }

    /// The scales themselves, for a process over these points.
    pub(super) fn values(&self, points: &Points) -> PerScale {
        let value = |name: &str, usual: f32| usual * self.log_ratio(name).exp();
        let of_column = |column: &Column| value(&column.scale, column.usual);
        PerScale {
            noise: value(NOISE, USUAL_NOISE),
            amplitude: value(AMPLITUDE, USUAL_AMPLITUDE),
            trends: points.trends.iter().map(of_column).collect(),
            traits: points.traits.iter().map(of_column).collect(),
        }
    }
}

/// A number for each hyperparameter of one process: its value, or a derivative by it.
#[derive(Clone, Debug)]
pub(super) struct PerScale {
    pub noise: f32,
    pub amplitude: f32,
    /// One for each of [`Points::trends`].
    pub trends: Vec<f32>,
    /// One for each of [`Points::traits`].
    pub traits: Vec<f32>,
}

impl PerScale {
    /// Each number with the name of its scale.
    pub fn named<'a>(&self, points: &'a Points) -> Vec<(&'a str, f32)> {
        let mut named = vec![(NOISE, self.noise), (AMPLITUDE, self.amplitude)];
        let columns = points.trends.iter().chain(&points.traits);
        for (column, &number) in columns.zip(self.trends.iter().chain(&self.traits)) {
            named.push((&column.scale, number));
        }
        named
    }
}
