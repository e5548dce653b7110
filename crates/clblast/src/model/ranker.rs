//! The speed to expect of each legal row on a device, before any of them is measured there.
//!
//! A weighted kernel density over the known winners gives each candidate a likelihood of winning, which is turned into
//! a speed. That is averaged with the speeds that timed devices have for the candidate. The constants were chosen on
//! the timings of an H200 and of PoCL.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ptr;
use std::sync::Arc;

use super::kernel::{Kernel, levels};
use super::known::{GroupDefault, KnownDevice};
use super::profile::Profile;
use super::ranking::Ranking;
use super::target::Target;
use super::winner::Winner;
use crate::formats::Timings;
use crate::space::{Family, Limits, Precision, Row, Slot, Version, legal_stages};

/// A row that is e times less likely to win than another is taken to need this much more time.
const SLOWDOWN: f32 = 0.15;
/// A device's full timings count as much as this many winners: they also tell what loses, and by how much.
const TIMINGS_WORTH: f32 = 200.0;
/// Each member of a default row votes for it, with this fraction of the vote for its own winner.
const DEFAULT_WORTH: f32 = 0.3;
/// Timings with less than this fraction of the winners' weight are not worth comparing with every candidate.
const NEGLIGIBLE: f32 = 0.02;

/// A known device's vote for a row.
struct Vote {
    device: usize,
    precision: Precision,
    /// The index of the row among the distinct ones that have votes.
    centre: usize,
    /// In winners.
    worth: f32,
}

/// The votes of one family.
#[derive(Default)]
struct Votes {
    all: Vec<Vote>,
    /// The index for each distinct set of levels, so that the kernel is evaluated once for it.
    centres: BTreeMap<Vec<usize>, usize>,
}

impl Votes {
    fn add(&mut self, Winner { device, precision, levels }: Winner, worth: f32) {
        let next = self.centres.len();
        let centre = *self.centres.entry(levels).or_insert(next);
        self.all.push(Vote { device, precision, centre, worth });
    }

    /// The probability of reaching a row with these levels from each centre.
    fn probabilities(&self, kernel: &Kernel, levels: &[usize]) -> Vec<f32> {
        let towards = kernel.towards(levels);
        let mut probabilities = vec![0.0; self.centres.len()];
        for (from, &centre) in &self.centres {
            probabilities[centre] = towards.log_probability(from).exp();
        }
        probabilities
    }
}

/// A known device's part in a default row.
#[derive(Clone, Copy)]
struct Membership<'a> {
    device: usize,
    default: &'a Arc<GroupDefault>,
}

/// Those in the family's defaults whose members are all known. One that owes something to a device that is left out
/// goes with it.
fn memberships<'a>(family: Family, known: &[&'a KnownDevice]) -> Vec<Membership<'a>> {
    let mut all = Vec::new();
    for (device, known) in known.iter().enumerate() {
        let defaults = known.defaults.iter().filter(|default| default.slot.family == family);
        all.extend(defaults.map(|default| Membership { device, default }));
    }
    let is_complete = |membership: &Membership| {
        let present = all.iter().filter(|other| Arc::ptr_eq(other.default, membership.default)).count();
        present == membership.default.members
    };
    all.iter().copied().filter(is_complete).collect()
}

/// A known device's timings of the family in one precision.
struct TimedTable<'a> {
    device: usize,
    precision: Precision,
    timings: &'a Timings,
    /// It is computed when it is first needed.
    profile: OnceCell<Profile>,
}

fn timed_tables<'a>(family: Family, known: &[&'a KnownDevice]) -> Vec<TimedTable<'a>> {
    let mut tables = Vec::new();
    for (device, known) in known.iter().enumerate() {
        for (slot, timings) in known.timings.iter().filter(|(slot, _)| slot.family == family) {
            tables.push(TimedTable { device, precision: slot.precision, timings, profile: OnceCell::new() });
        }
    }
    tables
}

/// Whole rows only: those of the tuner's complete stages, and those that ran on some device.
fn runnable_rows(target: &Target, family: Family) -> BTreeSet<Row> {
    let mut rows: BTreeSet<Row> = legal_stages(family).into_iter().collect();
    for known in target.known.iter().chain(&target.recorded) {
        let proven = known.proven_rows().filter(|(slot, _)| slot.family == family);
        rows.extend(proven.map(|(_, row)| row.clone()));
    }
    rows
}

/// What the known devices say about one family on the target.
pub(crate) struct Ranker<'a> {
    target: &'a Target<'a>,
    family: Family,
    votes: Votes,
    timed: Vec<TimedTable<'a>>,
    candidates: Vec<Row>,
    /// For each candidate, the probability of reaching it from each of the votes' centres.
    probabilities: Vec<Vec<f32>>,
}

impl<'a> Ranker<'a> {
    /// Rows that the release `version` gets wrong are no candidates.
    pub fn new(target: &'a Target<'a>, family: Family, version: Version) -> Self {
        let mut candidates = runnable_rows(target, family);
        candidates.retain(|row| version.objection(family, row).is_none());

        let mut votes = Votes::default();
        for winner in Winner::all(family, &target.known) {
            votes.add(winner, 1.0);
        }
        for Membership { device, default } in memberships(family, &target.known) {
            if version.objection(family, &default.row).is_none() {
                let levels = levels(family, &default.row);
                votes.add(Winner { device, precision: default.slot.precision, levels }, DEFAULT_WORTH);
                candidates.insert(default.row.clone());
            }
        }

        let kernel = Kernel::new(family, target.weights.log_sharpness(family));
        let probabilities = candidates.iter().map(|row| votes.probabilities(&kernel, &levels(family, row))).collect();
        let timed = timed_tables(family, &target.known);
        Self { target, family, votes, timed, candidates: candidates.into_iter().collect(), probabilities }
    }

    /// The indices of the candidates that a table may have.
    fn allowed(&self, slot: Slot, limits: Limits) -> Vec<usize> {
        let recorded = self.target.recorded.and_then(|recorded| recorded.timings.get(&slot));
        let is_allowed = |&index: &usize| {
            let row = &self.candidates[index];
            limits.objection(slot, row).is_none() && recorded.is_none_or(|timings| timings.milliseconds(row).is_some())
        };
        (0..self.candidates.len()).filter(is_allowed).collect()
    }

    /// The weight of the votes for each centre.
    fn centre_weights(&self, slot: Slot) -> Vec<f32> {
        let mut weights = vec![0.0; self.votes.centres.len()];
        for vote in &self.votes.all {
            weights[vote.centre] += vote.worth * self.target.weight(slot, vote.device, vote.precision);
        }
        weights
    }

    /// The logarithm of each allowed candidate's speed over the best, as the votes alone tell it.
    fn log_speeds_by_votes(&self, allowed: &[usize], centre_weights: &[f32]) -> Vec<f32> {
        let log_density = |&index: &usize| {
            let terms = self.probabilities[index].iter().zip(centre_weights);
            let density: f32 = terms.map(|(probability, weight)| probability * weight).sum();
            density.max(f32::MIN_POSITIVE).ln()
        };
        let log_densities: Vec<f32> = allowed.iter().map(log_density).collect();
        let highest = log_densities.iter().copied().fold(f32::MIN, f32::max);
        log_densities.iter().map(|log_density| -(SLOWDOWN * (highest - log_density)).ln_1p()).collect()
    }

    /// The target's own timings of this very table are observations, and no part of the prior.
    fn are_observations(&self, timed: &TimedTable, slot: Slot) -> bool {
        timed.precision == slot.precision && ptr::eq(self.target.known[timed.device], self.target.own)
    }

    fn profile<'t>(&self, timed: &'t TimedTable) -> &'t Profile {
        let log_sharpness = self.target.weights.log_sharpness(self.family);
        timed.profile.get_or_init(|| Profile::new(self.family, timed.timings, log_sharpness, &self.candidates))
    }

    /// The weighted mean of the logarithms of speed by the votes and by each timed table.
    fn expected(&self, slot: Slot, allowed: &[usize]) -> Vec<f32> {
        let centre_weights = self.centre_weights(slot);
        let weight_of_votes = centre_weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let by_votes = self.log_speeds_by_votes(allowed, &centre_weights);
        let mut sums: Vec<f32> = by_votes.iter().map(|log_speed| log_speed * weight_of_votes).collect();
        let mut total_weight = weight_of_votes;
        for timed in &self.timed {
            let similarity = self.target.weight(slot, timed.device, timed.precision);
            let weight_if_trusted = TIMINGS_WORTH * timed.timings.coverage * similarity;
            if weight_if_trusted < NEGLIGIBLE * weight_of_votes || self.are_observations(timed, slot) {
                continue;
            }
            let Profile { log_speeds, trust } = self.profile(timed);
            let weight = weight_if_trusted * trust * trust;
            for (sum, &index) in sums.iter_mut().zip(allowed) {
                *sum += weight * log_speeds[index];
            }
            total_weight += weight;
        }
        sums.iter().map(|sum| sum / total_weight).collect()
    }

    /// The candidates in one precision that keep to `limits`.
    pub fn rank(&self, precision: Precision, limits: Limits) -> Ranking {
        let slot = Slot { family: self.family, precision };
        let allowed = self.allowed(slot, limits);
        let expected = self.expected(slot, &allowed);
        let mut order: Vec<usize> = (0..allowed.len()).collect();
        order.sort_by(|&a, &b| expected[b].total_cmp(&expected[a]));
        Ranking {
            slot,
            rows: order.iter().map(|&place| self.candidates[allowed[place]].clone()).collect(),
            expected: order.iter().map(|&place| expected[place]).collect(),
        }
    }
}
