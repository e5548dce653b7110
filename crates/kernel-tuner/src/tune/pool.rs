//! The candidates that are weighed for a choice.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use kernelseer_learn::surrogate::Points;

use crate::model::Features;
use crate::{Config, Estimate, Prior, Share};

/// Candidates and measured configurations, with what is known of them beforehand.
pub(super) struct Pool {
    pub configs: Vec<Config>,
    pub places: HashMap<Config, usize>,
    pub points: Arc<Points>,
    pub estimates: Vec<Estimate>,
    /// Whether each may still be chosen.
    pub open: Vec<bool>,
}

impl Pool {
    /// Of these configurations, each once.
    pub fn new(
        mut configs: Vec<Config>,
        taken: &HashSet<Config>,
        features: &Features,
        prior: Option<&Prior>,
    ) -> Result<Self> {
        let mut places = HashMap::new();
        configs.retain(|config| {
            let next = places.len();
            *places.entry(config.clone()).or_insert(next) == next
        });
        let (points, estimates) = match prior {
            Some(prior) => prior.points(features, &configs)?,
            None => (features.points(&configs), vec![Estimate { merit: 1.0, risk: 0.0 }; configs.len()]),
        };
        let open = configs.iter().map(|config| !taken.contains(config)).collect();
        Ok(Self { configs, places, points: points.into(), estimates, open })
    }

    /// Closes those of other shares.
    pub fn restrict(&mut self, share: Share) {
        self.open.iter_mut().zip(&self.configs).for_each(|(open, config)| *open &= share.has(config));
    }
}
