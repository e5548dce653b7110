//! The candidates that are weighed for a choice.

use std::collections::HashMap;

use anyhow::Result;
use kernelseer_learn::surrogate::Points;
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::model::{Estimate, Features, Prior};
use crate::space::{Config, distinct};

/// Candidates and measured configurations, with what is known of them beforehand. Each has one index in all lists.
pub(super) struct Pool {
    configs: Vec<Config>,
    /// What is known without a model.
    pub plain: Points,
    /// What is known with the prior, if there is one.
    pub informed: Option<Points>,
    /// The warped merits by the rules of thumb, which a fit adds to the means of both.
    pub by_thumb: Vec<f32>,
    pub estimates: Vec<Estimate>,
    indices: HashMap<Config, usize>,
    /// Whether each may still be chosen.
    is_open: Vec<bool>,
}

impl Pool {
    /// Of these configurations, each once.
    pub fn new(
        configs: Vec<Config>,
        is_open: impl Fn(&Config) -> bool,
        features: &Features,
        prior: Option<&Prior>,
    ) -> Result<Self> {
        let configs = distinct(configs);
        let plain = features.points(&configs);
        let (informed, estimates) = prior.map(|prior| prior.points(plain.clone(), &configs)).transpose()?.unzip();
        let estimates = estimates.unwrap_or_else(|| vec![Estimate::UNINFORMED; configs.len()]);
        let by_thumb = features.by_thumb(&configs);
        let indices = configs.iter().cloned().zip(0..).collect();
        let is_open = configs.iter().map(is_open).collect();
        Ok(Self { configs, plain, informed, by_thumb, estimates, indices, is_open })
    }

    pub fn index_of(&self, config: &Config) -> Option<usize> {
        self.indices.get(config).copied()
    }

    /// The indices of those that may still be chosen.
    pub fn open(&self) -> impl Iterator<Item = usize> {
        (0..self.configs.len()).filter(|&index| self.is_open[index])
    }

    /// Keeps a configuration from being chosen.
    pub fn close(&mut self, config: &Config) {
        if let Some(index) = self.index_of(config) {
            self.is_open[index] = false;
        }
    }

    /// Closes the one with this index, and returns it.
    pub fn take(&mut self, index: usize) -> Config {
        self.is_open[index] = false;
        self.configs[index].clone()
    }

    /// An open one at random.
    pub fn any_open(&self, random: &mut impl Rng) -> Option<usize> {
        let open: Vec<usize> = self.open().collect();
        open.choose(random).copied()
    }

    /// The open one that the prior likes best, and of equal ones the first.
    pub fn most_promising(&self) -> Option<usize> {
        self.open().min_by(|&a, &b| self.estimates[b].promise().total_cmp(&self.estimates[a].promise()))
    }
}
