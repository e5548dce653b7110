//! Which configurations of a shape can be measured and would be new.

use rustc_hash::FxHashSet;

use super::history::History;
use crate::bench::Testbed;
use crate::kernel::{Config, Scope, Space};

pub(super) struct Novelty<'a> {
    pub space: Space<'a>,
    /// What the bench has kernels for.
    pub scope: Scope,
    /// In their canonical form.
    tried: FxHashSet<Config>,
    /// For a replay, all that can be measured.
    pub recorded: Option<Vec<Config>>,
}

impl<'a> Novelty<'a> {
    pub fn new(space: Space<'a>, history: &History, testbed: &Testbed) -> Self {
        let tried = history.tried(space.shape).map(|config| space.canonical(config)).collect();
        Self { space, scope: testbed.scope(), tried, recorded: testbed.recorded(space.shape) }
    }

    /// Whether it can be measured, and nothing that compiles to the same code was tried.
    pub fn is_new(&self, config: &Config) -> bool {
        let is_measurable = || self.recorded.as_ref().is_none_or(|all| all.contains(config));
        !self.tried.contains(&self.space.canonical(*config)) && is_measurable()
    }

    /// As [`Self::is_new`], and from now on it counts as tried.
    pub fn claim(&mut self, config: &Config) -> bool {
        self.is_new(config) && self.tried.insert(self.space.canonical(*config))
    }
}
