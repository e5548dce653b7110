//! One earlier run as a source of merits for any configuration: gradient-boosted trees fill its gaps.
//!
//! A run that kept only its winners cannot train trees. There merit falls with the distance from the nearest winner.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use kernelseer_core::cancel::checkpoint;
use kernelseer_learn::surrogate::{BoostedTrees, Column};
use ndarray::ArrayView2;

use super::features::Features;
use super::merit::MeritScale;
use crate::results::{Objective, Observation};
use crate::space::Config;

/// Where only winners were kept, a configuration that is like none of them is taken to have this merit. All that is
/// known is that it lost, so this is the middle of the range.
const LOSER_MERIT: f32 = 0.5;
/// Only the best so many winners are compared with, since each costs a pass over all candidates.
const MAX_WINNERS: usize = 64;
/// The trees of a run this long get a quarter of its weight. A short search has seen little but its own path.
const SHORT_RUN: f32 = 200.0;
/// Trees learn from an even sample of about so many of a longer run. It is far more than their leaves can tell apart.
const MAX_TREE_ROWS: usize = 1 << 18;
/// Trees overshoot, and a merit has to stay positive.
const MIN_ESTIMATED_MERIT: f32 = 0.005;

/// The trees of a run.
struct Regressors {
    /// `None` if nothing ran.
    merit: Option<BoostedTrees>,
    /// `None` if nothing failed.
    failure: Option<BoostedTrees>,
}

/// What trees predict for each row, between `lowest` and 1. Without trees it is the lowest.
fn predict(trees: Option<&BoostedTrees>, rows: ArrayView2<f32>, lowest: f32) -> Vec<f32> {
    match trees {
        Some(trees) => trees.predict(rows).into_iter().map(|value| value.clamp(lowest, 1.0)).collect(),
        None => vec![lowest; rows.nrows()],
    }
}

/// What a source says of some configurations. Each list has an item for each of them.
pub(super) struct SourceEstimates {
    /// The merit that was measured, or else the smooth one.
    pub merit: Vec<f32>,
    /// The estimated merit, even where there is a measurement.
    pub smooth_merit: Vec<f32>,
    /// The chance that it fails.
    pub risk: Vec<f32>,
    /// 1 if it was measured, and else the less, the shorter the run.
    pub confidence: Vec<f32>,
}

pub(super) struct Source {
    pub observations: Arc<Vec<Observation>>,
    /// `None` if nothing ran.
    pub scale: Option<MeritScale>,
    /// Those that ran, the best first.
    pub ranked: Vec<Config>,
    /// The last value of each that was measured, or `None` if it failed.
    values: HashMap<Config, Option<f64>>,
    winners_only: bool,
    features: Arc<Features>,
    /// Fitted on first use, which is quick, and which few of a large model's runs need.
    regressors: OnceLock<Result<Regressors>>,
}

impl Source {
    pub fn new(
        observations: Arc<Vec<Observation>>,
        winners_only: bool,
        objective: &Objective,
        features: Arc<Features>,
    ) -> Self {
        let mut ran: Vec<(&Config, f64)> =
            observations.iter().filter_map(|observation| Some((&observation.config, observation.value?))).collect();
        ran.sort_by(|(_, a), (_, b)| objective.order(*a, *b));
        let scale = MeritScale::of(objective, ran.iter().map(|(_, value)| *value));
        let ranked = ran.into_iter().map(|(config, _)| config.clone()).collect();
        let values = observations.iter().map(|observation| (observation.config.clone(), observation.value)).collect();
        Self { observations, scale, ranked, values, winners_only, features, regressors: OnceLock::new() }
    }

    fn merit(&self, value: Option<f64>) -> Option<f32> {
        Some(self.scale?.merit(value?))
    }

    /// The merit of one of its own configurations, which is 0 for a failure.
    pub fn measured_merit(&self, config: &Config) -> f32 {
        self.merit(self.values[config]).unwrap_or(0.0)
    }

    /// The last value that was measured for a configuration.
    pub fn measured_value(&self, config: &Config) -> Option<f64> {
        *self.values.get(config)?
    }

    fn saw_fail(&self, config: &Config) -> bool {
        self.values.get(config) == Some(&None)
    }

    /// The indices of those that it saw fail.
    pub fn failures_among(&self, configs: &[Config]) -> Vec<usize> {
        (0..configs.len()).filter(|&index| self.saw_fail(&configs[index])).collect()
    }

    fn fit_trees(&self, configs: &[Config], target: impl Fn(&Config) -> f32) -> Result<BoostedTrees> {
        let configs: Vec<Config> = configs.iter().step_by(configs.len().div_ceil(MAX_TREE_ROWS)).cloned().collect();
        let targets: Vec<f32> = configs.iter().map(target).collect();
        BoostedTrees::fit(self.features.rows(&configs).view(), &targets)
    }

    fn fit(&self) -> Result<Regressors> {
        let mut regressors = Regressors { merit: None, failure: None };
        if !self.ranked.is_empty() {
            regressors.merit = Some(self.fit_trees(&self.ranked, |config| self.measured_merit(config))?);
        }
        if self.ranked.len() < self.observations.len() {
            let all: Vec<Config> = self.observations.iter().map(|observation| observation.config.clone()).collect();
            regressors.failure = Some(self.fit_trees(&all, |config| self.saw_fail(config).into())?);
        }
        Ok(regressors)
    }

    fn estimates_by_trees(&self, configs: &[Config]) -> Result<SourceEstimates> {
        let regressors = self.regressors.get_or_init(|| self.fit()).as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let rows = self.features.rows(configs);
        let merit = predict(regressors.merit.as_ref(), rows.view(), MIN_ESTIMATED_MERIT);
        let risk = predict(regressors.failure.as_ref(), rows.view(), 0.0);
        let length = self.observations.len() as f32;
        let confidence = vec![(length / (length + SHORT_RUN)).powi(2); configs.len()];
        Ok(SourceEstimates { smooth_merit: merit.clone(), merit, risk, confidence })
    }

    fn estimates_by_distance(&self, configs: &[Config]) -> SourceEstimates {
        let winners = &self.ranked[..self.ranked.len().min(MAX_WINNERS)];
        let columns = self.features.columns(configs);
        let winners_columns = self.features.columns(winners);
        let mut merit = vec![0.0_f32; configs.len()];
        for (winner, config) in winners.iter().enumerate() {
            let winners_merit = self.measured_merit(config);
            for (candidate, merit) in merit.iter_mut().enumerate() {
                let gap =
                    |(a, b): (&Column, &Column)| a.usual * (a.values[candidate] - b.values[winner]).abs().min(1.0);
                let distance: f32 = columns.iter().zip(&winners_columns).map(gap).sum();
                *merit = merit.max(winners_merit * (LOSER_MERIT + (1.0 - LOSER_MERIT) / (1.0 + distance)));
            }
        }
        let risk = vec![0.0; configs.len()];
        let confidence = vec![1.0; configs.len()];
        SourceEstimates { smooth_merit: merit.clone(), merit, risk, confidence }
    }

    /// What it measured of each configuration, or else estimates.
    pub fn estimates(&self, configs: &[Config]) -> Result<SourceEstimates> {
        checkpoint();
        let mut estimates =
            if self.winners_only { self.estimates_by_distance(configs) } else { self.estimates_by_trees(configs)? };
        for (index, config) in configs.iter().enumerate() {
            let Some(&measured) = self.values.get(config) else { continue };
            if let Some(merit) = self.merit(measured) {
                estimates.merit[index] = merit;
            }
            estimates.risk[index] = measured.is_none().into();
            estimates.confidence[index] = 1.0;
        }
        Ok(estimates)
    }
}
