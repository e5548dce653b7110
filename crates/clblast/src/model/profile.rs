//! What one device's timings say about each candidate, once their noise is allowed for.

use std::collections::BTreeMap;

use kernelseer_core::stats::spearman;

use super::weights::{coordinate, softmax};
use crate::known::Timings;
use crate::{Family, Row};

/// Below this logarithm of the best speed, one bad row is as bad as another.
pub(crate) const HOPELESS: f32 = -2.0;
/// So many rows are enough to tell signal from noise.
const PROBES: usize = 100;
/// Timings whose rows are ranked this well by their neighbours are taken as they are.
const CLEAN: f32 = 0.8;

/// The speed of each candidate on a timed device.
pub(crate) struct Profile {
    /// The logarithm of its share of the best speed.
    pub shares: Vec<f32>,
    /// From 0, where a row's time has nothing to do with its neighbours', to 1. On phones, a short
    /// kernel's time is often just the moment at which the waiting host woke up.
    pub trust: f32,
}

impl Profile {
    /// A candidate that was not timed gets the mean of those that were, weighted by nearness. One
    /// that was is drawn towards that mean, as far as the timings are not trusted.
    pub fn new(family: Family, timings: &Timings, sharpness: &[f32], candidates: &[Row]) -> Self {
        let scales = Vec::from_iter(sharpness.iter().map(|sharpness| sharpness.exp()));
        let point =
            |row: &Row| Vec::from_iter(row.iter().zip(&scales).map(|(&value, scale)| coordinate(value) * scale));
        // The times of gemm_routine are penalties, each a mean loss of speed.
        let (offset, best) = (f64::from(family == Family::GemmRoutine), timings.best().1);
        let share = |time: f64| (((best + offset) / (time + offset)).ln() as f32).max(HOPELESS);
        let timed = Vec::from_iter(timings.trials.iter().map(|(row, time)| (point(row), share(*time))));
        let places = BTreeMap::from_iter(timings.trials.iter().map(|(row, _)| row).zip(0..));
        let from_others = |here: &[f32], own: Option<usize>| {
            let nearness =
                |(there, _): &(Vec<f32>, f32)| -here.iter().zip(there).map(|(a, b)| (a - b).abs()).sum::<f32>();
            let mut weights = Vec::from_iter(timed.iter().map(nearness));
            own.into_iter().for_each(|own| weights[own] = f32::MIN);
            softmax(&mut weights);
            weights.iter().zip(&timed).map(|(weight, (_, share))| weight * share).sum::<f32>()
        };
        let probes = timed.iter().enumerate().step_by(timed.len().div_ceil(PROBES));
        let (actual, guessed): (Vec<f64>, Vec<f64>) =
            probes.map(|(own, (here, share))| (f64::from(*share), f64::from(from_others(here, Some(own))))).unzip();
        let trust = (spearman(&actual, &guessed).unwrap_or(0.0) as f32 / CLEAN).clamp(0.0, 1.0);
        let estimate = |row: &Row| match places.get(row) {
            Some(&own) if trust == 1.0 => timed[own].1,
            Some(&own) => trust * timed[own].1 + (1.0 - trust) * from_others(&timed[own].0, Some(own)),
            None => from_others(&point(row), None),
        };
        Self { shares: candidates.iter().map(estimate).collect(), trust }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn smooth_timings_are_trusted_and_random_ones_are_not() {
        let rows = Family::Copy.complete_stages();
        let profile = |time: &mut dyn FnMut(&Row) -> f64| {
            let trials = rows.iter().map(|row| (row.clone(), time(row))).collect();
            Profile::new(Family::Copy, &Timings { trials, coverage: 1.0, tuned: true }, &[0.0; 4], &rows)
        };
        let smooth = profile(&mut |row| f64::from(row[2]).sqrt());
        assert_eq!((smooth.trust, smooth.shares[0]), (1.0, 0.0));
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(0);
        assert!(profile(&mut |_| random.random_range(1.0..4.0)).trust < 0.3);
    }
}
