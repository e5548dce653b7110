//! The surrogate of a search: Gaussian process regression of the warped merit, about the prior's estimate.
//!
//! Now and then its scales are fitted anew, by maximum a posteriori. Between fits it is only conditioned on each new
//! observation, which is much cheaper.

use anyhow::Result;
use kernelseer_learn::Posterior;
use kernelseer_learn::surrogate::{GaussianProcess, Sample, Scales, fit_scales};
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
/// A failure counts as the slowest that ran, and has at most this merit, so that it repels even if all others are fast.
const MAX_FAILURE_MERIT: f32 = 0.7;
/// A fit lasts until the observations have grown by one part in this many, so early fits come often.
const REFIT_DIVISOR: usize = 8;
/// It never lasts for more observations than this, since the pool of a large space is drawn anew only with a fit.
const MAX_BETWEEN_FITS: usize = 32;

/// The scales of the process, which outlast each fit.
pub(super) struct Hyperparameters {
    /// What they are expected to be: those that the model learnt, or the usual ones.
    centre: Scales,
    present: Scales,
}

impl Hyperparameters {
    pub fn about(centre: Scales) -> Self {
        Self { present: centre.clone(), centre }
    }
}

/// Turns observations into what the process models.
#[derive(Clone, Copy)]
struct Targets {
    scale: MeritScale,
    /// What stands for the value of a failure.
    of_failure: f32,
}

impl Targets {
    /// `None` while nothing has run.
    fn new(history: &History) -> Option<Self> {
        let scale = MeritScale::of(&history.objective, history.values())?;
        let lowest_merit = history.values().map(|value| scale.merit(value)).fold(MAX_FAILURE_MERIT, f32::min);
        Some(Self { scale, of_failure: warp(lowest_merit) })
    }

    /// Its index in the pool, and its warped merit.
    fn locate(self, observation: &Observation, pool: &Pool) -> (usize, f32) {
        let index = pool.index_of(&observation.config).expect("a pool holds all that was observed");
        (index, observation.value.map_or(self.of_failure, |value| warp(self.scale.merit(value))))
    }
}

/// The process over one pool.
pub(super) struct Surrogate {
    pub posterior: Posterior<GaussianProcess>,
    /// The standard deviation of a measurement.
    pub noise: f32,
    /// The highest warped merit so far.
    pub incumbent: f32,
    targets: Targets,
    /// How many of the history's observations it knows of.
    observed: usize,
    /// With this many it is due to be fitted anew.
    stale_at: usize,
}

impl Surrogate {
    /// Fits the scales and the process to the history. `None` while nothing has run.
    pub fn fit(
        history: &History,
        pool: &Pool,
        scales: &mut Hyperparameters,
        random: &mut impl Rng,
    ) -> Result<Option<Self>> {
        let Some(targets) = Targets::new(history) else { return Ok(None) };
        let locate = |observation| targets.locate(observation, pool);
        let conditioned: Vec<(usize, f32)> = history.subset(MAX_CONDITIONED, random).into_iter().map(locate).collect();
        let (indices, values): (Vec<usize>, Vec<f32>) =
            history.subset(MAX_FITTED, random).into_iter().map(locate).unzip();

        let sample = Sample { points: pool.points.subset(&indices).into(), values };
        scales.present = fit_scales(&[sample], &scales.centre, SCALE_SPREAD, &scales.present, FIT_STEPS)?;
        let process = GaussianProcess::new(pool.points.clone(), &scales.present);
        let observed = history.observations.len();
        Ok(Some(Self {
            noise: process.noise(),
            posterior: process.given(&conditioned)?,
            incumbent: warp(1.0),
            targets,
            observed,
            stale_at: observed + (observed / REFIT_DIVISOR).clamp(1, MAX_BETWEEN_FITS),
        }))
    }

    pub fn is_stale(&self, history: &History) -> bool {
        history.observations.len() >= self.stale_at
    }

    /// Conditions it on what has been observed since it last looked.
    pub fn catch_up(&mut self, history: &History, pool: &Pool) {
        for observation in &history.observations[self.observed..] {
            let (index, target) = self.targets.locate(observation, pool);
            self.posterior.observe(index, target, self.noise);
            self.incumbent = self.incumbent.max(target);
        }
        self.observed = history.observations.len();
    }
}
