//! The configurations that a search may choose from.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::space::{thread_objection, values_in};
use crate::{Config, Problem, Space};

/// A problem's whole space, or a list within it.
#[derive(Clone, Debug)]
pub struct Candidates {
    pub(crate) space: Space,
    /// `None` for a space that is too large to list.
    listed: Option<(Vec<Config>, HashSet<Config>)>,
}

impl Candidates {
    fn of_list(space: Space, mut configs: Vec<Config>) -> Self {
        let mut set = HashSet::new();
        configs.retain(|config| set.insert(config.clone()));
        Self { space, listed: Some((configs, set)) }
    }

    /// All that a problem allows.
    pub fn of(problem: &Problem) -> Result<Self> {
        let listed = problem.space.list().with_context(|| problem.path.display().to_string())?;
        let space = problem.space.clone();
        Ok(match listed {
            Some(configs) => Self::of_list(space, configs),
            None => Self { space, listed: None },
        })
    }

    /// Those of `configs` that the problem allows, or without one, that obey the thread limit.
    pub fn among(
        names: &[String],
        configs: impl IntoIterator<Item = Config>,
        problem: Option<&Problem>,
    ) -> Result<Self> {
        let configs = match problem {
            Some(problem) => problem.space.allowed(configs).with_context(|| problem.path.display().to_string())?,
            None => configs.into_iter().filter(|config| thread_objection(names, config).is_none()).collect(),
        };
        let rules =
            problem.map_or("the thread limit".into(), |it| format!("the restrictions of {}", it.path.display()));
        ensure!(!configs.is_empty(), "no recorded configuration satisfies {rules}");
        Ok(Self::of_list(Space::new(names.into(), values_in(names.len(), &configs), Vec::new()), configs))
    }

    /// All of them, unless they are too many to list.
    pub fn all(&self) -> Option<&[Config]> {
        self.listed.as_ref().map(|(configs, _)| &configs[..])
    }

    /// Whether this is one.
    pub fn contains(&self, config: &Config) -> Result<bool> {
        match &self.listed {
            Some((_, set)) => Ok(set.contains(config)),
            None => Ok(self.space.objection(config)?.is_none()),
        }
    }

    /// Up to `count` different ones, and at least one.
    pub fn sample(&self, count: usize, random: &mut impl Rng) -> Result<Vec<Config>> {
        match self.all() {
            Some(all) => Ok(all.choose_multiple(random, count).cloned().collect()),
            None => self.space.sample(count, random),
        }
    }

    /// Those among `tries` small changes of each of `centres`.
    pub(crate) fn near(&self, centres: &[Config], tries: usize, random: &mut impl Rng) -> Result<Vec<Config>> {
        let mut found = Vec::new();
        for centre in centres.iter().flat_map(|centre| std::iter::repeat_n(centre, tries)) {
            let changed = self.space.mutate(centre, random);
            if self.contains(&changed)? {
                found.push(changed);
            }
        }
        Ok(found)
    }

    /// The one that differs from `config` in the fewest parameters, as far as a sample shows.
    pub fn nearest(&self, config: &Config) -> Result<Config> {
        const TRIES: usize = 4096;
        if self.contains(config)? {
            return Ok(config.clone());
        }
        // The default is part of the problem, so it does not follow --seed.
        let mut random = rand_pcg::Pcg64Mcg::new(1);
        let pool = match self.all() {
            Some(all) => all.into(),
            None => [self.near(std::slice::from_ref(config), TRIES, &mut random)?, self.sample(TRIES, &mut random)?]
                .concat(),
        };
        let changes = |other: &Config| other.iter().zip(config.iter()).filter(|(a, b)| a != b).count();
        pool.into_iter().min_by_key(changes).context("there is no configuration")
    }
}
