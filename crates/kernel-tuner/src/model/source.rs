//! One earlier run, as a source of merits for any configuration.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use kernelseer_learn::surrogate::Trees;

use crate::model::Features;
use crate::results::Scale;
use crate::{Config, Objective};

/// Each configuration with its value, or `None` if it failed.
pub(super) type Rows = Vec<(Config, Option<f64>)>;

/// Where only winners were kept, a configuration that is like none of them is taken to have this merit.
const LOSER: f32 = 0.5;
/// The trees of a run this long get a quarter of its weight. A short search has seen little but its own path.
const SHORT: f32 = 200.0;
const MOST_WINNERS: usize = 64;

/// The trees of a run: for the merit, and where it has failures, for those.
struct Fits {
    merit: Option<Trees>,
    failure: Option<Trees>,
}

pub(super) struct Source {
    pub rows: Arc<Rows>,
    /// `None` if nothing ran.
    pub scale: Option<Scale>,
    /// Those that ran, the best first.
    pub ranked: Vec<Config>,
    /// The merit of each that was measured, or `None` if it failed.
    pub merits: HashMap<Config, Option<f32>>,
    winners_only: bool,
    features: Arc<Features>,
    /// Fitted on first use, which is quick, and which few of a large model's runs need.
    fits: OnceLock<Result<Fits>>,
}

/// What a source says of some configurations.
pub(super) struct Opinion {
    /// The merit of each that was measured, and the estimate for any other.
    pub measured: Vec<f32>,
    /// The estimate for each.
    pub smooth: Vec<f32>,
    /// The chance that it fails.
    pub risk: Vec<f32>,
    /// 1 for each that was measured, and for others the less, the shorter the run.
    pub trust: Vec<f32>,
}

impl Source {
    pub fn new(rows: Arc<Rows>, winners_only: bool, objective: &Objective, features: Arc<Features>) -> Self {
        let mut ran = Vec::from_iter(rows.iter().filter_map(|(config, value)| Some((config.clone(), (*value)?))));
        ran.sort_by(|a, b| objective.cost(a.1).total_cmp(&objective.cost(b.1)));
        let scale = objective.scale(ran.iter().map(|(_, value)| *value));
        let merits = rows
            .iter()
            .map(|(config, value)| (config.clone(), value.zip(scale).map(|(value, scale)| scale.merit(value))));
        let (merits, ranked) = (merits.collect(), ran.into_iter().map(|(config, _)| config).collect());
        Self { rows, scale, ranked, merits, winners_only, features, fits: OnceLock::new() }
    }

    fn fit(&self) -> Result<Fits> {
        let fit = |configs: &[Config], target: fn(Option<f32>) -> f32| {
            let targets = Vec::from_iter(configs.iter().map(|config| target(self.merits[config])));
            Trees::fit(self.features.rows(configs).view(), &targets)
        };
        let all = Vec::from_iter(self.rows.iter().map(|(config, _)| config.clone()));
        Ok(Fits {
            merit: (!self.ranked.is_empty()).then(|| fit(&self.ranked, Option::unwrap_or_default)).transpose()?,
            failure: (self.ranked.len() < all.len()).then(|| fit(&all, |merit| merit.is_none().into())).transpose()?,
        })
    }

    /// Winners say nothing of the rest but that it lost, so merit falls with the distance from them.
    fn near_winners(&self, configs: &[Config]) -> Vec<f32> {
        let winners = &self.ranked[..self.ranked.len().min(MOST_WINNERS)];
        let (columns, own) = (self.features.columns(configs), self.features.columns(winners));
        let merit = |index: usize| {
            let share = |(at, winner): (usize, &Config)| {
                let gaps =
                    columns.iter().zip(&own).map(|(a, b)| a.usual * (a.values[index] - b.values[at]).abs().min(1.0));
                self.merits[winner].unwrap_or(0.0) * (LOSER + (1.0 - LOSER) / (1.0 + gaps.sum::<f32>()))
            };
            winners.iter().enumerate().map(share).fold(0.0, f32::max)
        };
        (0..configs.len()).map(merit).collect()
    }

    pub fn opinion(&self, configs: &[Config]) -> Result<Opinion> {
        /// Trees overshoot, and a merit has to stay positive.
        const LEAST: f32 = 0.005;
        let (smooth, mut risk) = if self.winners_only {
            (self.near_winners(configs), vec![0.0; configs.len()])
        } else {
            let fits = self.fits.get_or_init(|| self.fit()).as_ref().map_err(|error| anyhow!("{error:#}"))?;
            let rows = self.features.rows(configs);
            let estimate = |trees: &Option<Trees>, least: f32| match trees {
                Some(trees) => trees.predict(rows.view()).into_iter().map(|value| value.clamp(least, 1.0)).collect(),
                None => vec![least; configs.len()],
            };
            (estimate(&fits.merit, LEAST), estimate(&fits.failure, 0.0))
        };
        let length = self.rows.len() as f32;
        let doubted = if self.winners_only { 1.0 } else { (length / (length + SHORT)).powi(2) };
        let (mut measured, mut trust) = (smooth.clone(), vec![doubted; configs.len()]);
        for (index, config) in configs.iter().enumerate() {
            if let Some(merit) = self.merits.get(config) {
                (measured[index], risk[index]) = (merit.unwrap_or(smooth[index]), merit.is_none().into());
                trust[index] = 1.0;
            }
        }
        Ok(Opinion { measured, smooth, risk, trust })
    }
}
