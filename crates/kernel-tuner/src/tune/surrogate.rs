//! The surrogates of a search: Gaussian process regressions of the warped merit. One knows no model, and another is
//! about the prior's estimate. Both learn of every observation.
//!
//! Now and then their scales are fitted anew, by maximum a posteriori. Between fits they are only conditioned on each
//! new observation, which is much cheaper.

use anyhow::Result;
use kernelseer_learn::Posterior;
use kernelseer_learn::surrogate::{GaussianProcess, Points, Sample, Scales, fit_scales};
use rand::Rng;

use super::history::History;
use super::pool::Pool;
use crate::model::{MeritScale, SCALE_SPREAD, warp};
use crate::results::Observation;

/// A fit conditions the process on at most this many observations, since its cost grows with their square.
const MAX_CONDITIONED: usize = 200;
/// The scales are fitted to at most this many, since each step costs their cube.
const MAX_FITTED: usize = 100;
/// Steps of fitting the scales. Few will do, since they go on from where the last fit ended.
const FIT_STEPS: usize = 8;
/// The slowest one in this many all count as the best of them. How slow they are says little about the optimum, and
/// fitting it would shorten the process's reach.
const CLIPPED_DIVISOR: usize = 5;
/// A failure counts as one of those. Their merit is at most this, so that it repels even if all others are fast.
const MAX_FLOOR: f32 = 0.7;
/// The rules of thumb count in full while the median warped merit lies this far below the best, and else in
/// proportion. Where all is nearly as fast, they would outweigh what was measured.
const USUAL_SPREAD: f32 = 0.3;
/// They always count this much, which still breaks ties.
const MIN_THUMB_WEIGHT: f32 = 0.05;
/// Fewer measurements than this have no spread to speak of.
const MIN_FOR_SPREAD: usize = 3;
/// A fit lasts until the observations have grown by one part in this many, so early fits come often.
const REFIT_DIVISOR: usize = 8;
/// It never lasts for more observations than this, since the pool of a large space is drawn anew only with a fit.
const MAX_BETWEEN_FITS: usize = 32;

/// The scales of one process, which outlast each fit.
struct FittedScales {
    /// What they are expected to be: those that the model learnt, or the usual ones.
    centre: Scales,
    present: Scales,
}

impl FittedScales {
    fn about(centre: Scales) -> Self {
        Self { present: centre.clone(), centre }
    }
}

/// Those of both.
pub(super) struct Hyperparameters {
    plain: FittedScales,
    informed: FittedScales,
}

impl Hyperparameters {
    /// With the scales that a model has learnt.
    pub fn new(learnt: Scales) -> Self {
        Self { plain: FittedScales::about(Scales::default()), informed: FittedScales::about(learnt) }
    }
}

/// Turns observations into what the processes model.
#[derive(Clone, Copy)]
struct Targets {
    scale: MeritScale,
    /// The merit of a failure, and of anything slower.
    floor: f32,
    /// The factor on the rules of thumb.
    thumb_weight: f32,
}

/// An observation's index in the pool, and its warped merit.
type Located = (usize, f32);

impl Targets {
    /// `None` while nothing has run.
    fn new(history: &History) -> Option<Self> {
        let scale = MeritScale::of(&history.objective, history.values())?;
        let mut merits: Vec<f32> = history.values().map(|value| scale.merit(value)).collect();
        merits.sort_by(f32::total_cmp);
        let floor = merits[merits.len() / CLIPPED_DIVISOR].min(MAX_FLOOR);
        let spread = if merits.len() < MIN_FOR_SPREAD { USUAL_SPREAD } else { -warp(merits[(merits.len() - 1) / 2]) };
        Some(Self { scale, floor, thumb_weight: (spread / USUAL_SPREAD).clamp(MIN_THUMB_WEIGHT, 1.0) })
    }

    fn with_rules_of_thumb(self, points: &Points, pool: &Pool) -> Points {
        let mut points = points.clone();
        for (mean, by_thumb) in points.mean.iter_mut().zip(&pool.by_thumb) {
            *mean += self.thumb_weight * by_thumb;
        }
        points
    }

    fn locate(self, observation: &Observation, pool: &Pool) -> Located {
        let index = pool.index_of(&observation.config).expect("a pool holds all that was observed");
        let merit = observation.value.map_or(self.floor, |value| self.scale.merit(value).max(self.floor));
        (index, warp(merit))
    }
}

/// One process over a pool.
pub(super) struct Surrogate {
    pub posterior: Posterior<GaussianProcess>,
    /// The standard deviation of a measurement.
    pub noise: f32,
    /// The highest warped merit so far.
    pub incumbent: f32,
}

impl Surrogate {
    /// Fits the scales to some observations, and conditions the process on those or more.
    fn fit(points: Points, scales: &mut FittedScales, fitted: &[Located], conditioned: &[Located]) -> Result<Self> {
        let (indices, values): (Vec<usize>, Vec<f32>) = fitted.iter().copied().unzip();
        let sample = Sample { points: points.subset(&indices).into(), values };
        scales.present = fit_scales(&[sample], &scales.centre, SCALE_SPREAD, &scales.present, FIT_STEPS)?;
        let process = GaussianProcess::new(points.into(), &scales.present);
        Ok(Self { noise: process.noise(), posterior: process.given(conditioned)?, incumbent: warp(1.0) })
    }

    fn observe(&mut self, (index, target): Located) {
        self.posterior.observe(index, target, self.noise);
        self.incumbent = self.incumbent.max(target);
    }
}

/// Both over one pool.
pub(super) struct Surrogates {
    /// It knows no model.
    pub plain: Surrogate,
    /// It is about the prior's estimate, if there is one.
    pub informed: Option<Surrogate>,
    targets: Targets,
    /// How many of the history's observations they know of.
    observed: usize,
    /// With this many they are due to be fitted anew.
    stale_at: usize,
}

impl Surrogates {
    /// Fits the scales and the processes to the history. `None` while nothing has run.
    pub fn fit(
        history: &History,
        pool: &Pool,
        scales: &mut Hyperparameters,
        random: &mut impl Rng,
    ) -> Result<Option<Self>> {
        let Some(targets) = Targets::new(history) else { return Ok(None) };
        let locate = |observation| targets.locate(observation, pool);
        let conditioned: Vec<Located> = history.subset(MAX_CONDITIONED, random).into_iter().map(locate).collect();
        let fitted: Vec<Located> = history.subset(MAX_FITTED, random).into_iter().map(locate).collect();
        let fit =
            |points, scales| Surrogate::fit(targets.with_rules_of_thumb(points, pool), scales, &fitted, &conditioned);
        let observed = history.observations.len();
        Ok(Some(Self {
            plain: fit(&pool.plain, &mut scales.plain)?,
            informed: pool.informed.as_ref().map(|points| fit(points, &mut scales.informed)).transpose()?,
            targets,
            observed,
            stale_at: observed + (observed / REFIT_DIVISOR).clamp(1, MAX_BETWEEN_FITS),
        }))
    }

    pub fn are_stale(&self, history: &History) -> bool {
        history.observations.len() >= self.stale_at
    }

    /// Conditions them on what has been observed since they last looked.
    pub fn catch_up(&mut self, history: &History, pool: &Pool) {
        for observation in &history.observations[self.observed..] {
            let located = self.targets.locate(observation, pool);
            self.plain.observe(located);
            if let Some(informed) = &mut self.informed {
                informed.observe(located);
            }
        }
        self.observed = history.observations.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Objective;
    use crate::testing::config;

    fn targets(times: &[f64]) -> Targets {
        let mut history = History::new(Objective::time());
        for &time in times {
            history.add(Observation { config: config(&[0]), value: Some(time) });
        }
        Targets::new(&history).unwrap()
    }

    #[test]
    fn the_rules_of_thumb_shrink_with_the_spread_of_the_measurements() {
        // A median merit of 0.97 squared is warped to -0.06, a fifth of the usual spread.
        let close = 1.0 / 0.97_f64.powi(2);
        for (times, weight) in
            [(&[1.0, 1.0][..], 1.0), (&[1.0, 2.0, 9.0], 1.0), (&[1.0, close, 9.0], 0.2), (&[1.0; 3], 0.05)]
        {
            assert!((targets(times).thumb_weight - weight).abs() < 1e-4, "{times:?}");
        }
    }

    #[test]
    fn the_slowest_fifth_is_clipped() {
        assert_eq!(targets(&[1.0, 1.0, 2.0, 4.0, 100.0]).floor, 0.25);
        assert_eq!(targets(&[1.0; 5]).floor, MAX_FLOOR);
    }
}
