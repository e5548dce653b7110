//! Choosing the best configurations by a prior alone.

use anyhow::{Context, Result};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::estimate::Estimate;
use super::prior::Prior;
use super::shortlist::Shortlist;
use super::source::Source;
use crate::results::{Entry, Objective};
use crate::space::{Candidates, Config, Work, distinct, thread_objection};

/// Rounds of local search in a space that is not listed. Each gets a few parameters further from its start.
const SEARCH_ROUNDS: usize = 6;
/// Configurations that it starts from, of each kind, and that it tries in each round. Its time grows in proportion.
const SEARCH_WIDTH: usize = 4096;
/// A round tries neighbours of this many of the best so far, so that it climbs more than one hill.
const SEARCH_CENTRES: usize = 32;

/// A configuration that a model chooses, and what it expects of it.
#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub config: Config,
    /// Its value of the objective.
    pub value: Option<f64>,
    /// Whether that is from a run of this very GPU and size, and no estimate.
    pub is_measured: bool,
    /// The chance that it fails.
    pub risk: f32,
}

impl Choice {
    fn measured(config: &Config, source: &Source) -> Self {
        Self { config: config.clone(), value: source.measured_value(config), is_measured: true, risk: 0.0 }
    }

    /// As a table holds it.
    pub fn entry(&self, objective: &Objective) -> Result<Entry> {
        let value = self.value.context("the model gives no estimate")?;
        let entry = if self.is_measured { Entry::measured } else { Entry::predicted };
        Ok(entry(self.config.clone(), objective, value))
    }
}

/// The indices of the `count` most promising, the best first. Equal ones keep their order.
fn most_promising(estimates: &[Estimate], count: usize) -> Vec<usize> {
    let mut ranked: Vec<(f32, usize)> = estimates.iter().map(|estimate| estimate.promise()).zip(0..).collect();
    let order = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, order);
        ranked.truncate(count);
    }
    ranked.sort_by(order);
    ranked.into_iter().map(|(_, index)| index).collect()
}

impl Prior<'_> {
    /// The `count` most promising of these, each once and the best first.
    fn best_of(&self, configs: Vec<Config>, count: usize) -> Result<Vec<Config>> {
        let configs = distinct(configs);
        Ok(most_promising(&self.estimates(&configs)?, count).into_iter().map(|index| configs[index].clone()).collect())
    }

    /// The `count` most promising candidates, the best first. A space that is not listed gets a beam search, which
    /// starts from the sources' best and a sample.
    pub fn favourites(&self, candidates: &Candidates, count: usize, random: &mut impl Rng) -> Result<Vec<Config>> {
        if let Some(all) = candidates.all() {
            return self.best_of(all.into(), count);
        }
        let beam_size = count.max(SEARCH_CENTRES);
        let best_elsewhere = self.drawn_on().flat_map(|source| source.ranked.iter().take(SEARCH_WIDTH).cloned());
        let mut beam = candidates.space.allowed(best_elsewhere)?;
        beam.extend(candidates.sample(SEARCH_WIDTH, random)?);
        beam = self.best_of(beam, beam_size)?;
        for _ in 0..SEARCH_ROUNDS {
            let centres = &beam[..beam.len().min(SEARCH_CENTRES)];
            let neighbours = candidates.near(centres, SEARCH_WIDTH / SEARCH_CENTRES, random)?;
            beam.extend(neighbours);
            beam = self.best_of(beam, beam_size)?;
        }
        beam.truncate(count);
        Ok(beam)
    }

    /// What it expects of these configurations, in their order.
    pub fn expect(&self, configs: &[Config]) -> Result<Vec<Choice>> {
        Ok(self.as_choices(configs.iter().zip(self.estimates(configs)?)).collect())
    }

    fn as_choices<'c>(&self, estimated: impl Iterator<Item = (&'c Config, Estimate)>) -> impl Iterator<Item = Choice> {
        let value_at = self.values();
        estimated.map(move |(config, Estimate { merit, risk })| Choice {
            config: config.clone(),
            value: value_at(merit),
            is_measured: false,
            risk,
        })
    }

    /// Adds those of the `estimated` that are new to the `measured`, up to `count` in all.
    fn fill_up(mut measured: Vec<Choice>, estimated: impl IntoIterator<Item = Choice>, count: usize) -> Vec<Choice> {
        let is_new = |choice: &Choice| measured.iter().all(|known| known.config != choice.config);
        let added: Vec<Choice> = estimated.into_iter().filter(is_new).take(count - measured.len()).collect();
        measured.extend(added);
        measured
    }

    /// The `count` best candidates, the best first. If this very GPU and size were tuned, the measured ones lead.
    pub fn choose(&self, candidates: &Candidates, count: usize, seed: u64) -> Result<Vec<Choice>> {
        let mut measured = Vec::new();
        if let Some(source) = self.own_run() {
            let mut work = Work::of_pass(source.ranked.len());
            for config in &source.ranked {
                if candidates.contains_within(config, &mut work)? {
                    measured.push(Choice::measured(config, source));
                }
                if measured.len() == count {
                    return Ok(measured);
                }
            }
        }
        let favourites = self.favourites(candidates, count, &mut Pcg64Mcg::seed_from_u64(seed))?;
        Ok(Self::fill_up(measured, self.expect(&favourites)?, count))
    }

    /// The same among the model's own shortlist, with no tree to ask.
    pub fn choose_from(&self, shortlist: &Shortlist, count: usize) -> Vec<Choice> {
        let mut measured = Vec::new();
        if let Some(source) = self.own_run() {
            let can_launch = |config: &&Config| thread_objection(&self.about().parameters, config).is_none();
            let ran = source.ranked.iter().filter(can_launch);
            measured.extend(ran.take(count).map(|config| Choice::measured(config, source)));
        }
        if measured.len() == count {
            return measured;
        }
        let estimates = self.estimates_of(shortlist);
        let best = most_promising(&estimates, count).into_iter();
        let estimated = self.as_choices(best.map(|index| (&shortlist.configs[index], estimates[index])));
        Self::fill_up(measured, estimated, count)
    }
}
