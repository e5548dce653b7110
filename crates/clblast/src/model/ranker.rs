//! The speed to expect of each legal row on a device, before any of them is measured there.
//!
//! The constants here and in the search were chosen on the timings of an H200 and of PoCL.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::kinship::Tie;
use super::profile::Profile;
use super::weights::{Strays, Weights, Witness};
use crate::known::{Known, Timings};
use crate::rules::legal_stages;
use crate::{Family, Limits, Precision, Row, Slot, Version};

/// A row that is e times less likely to win than another is taken to need this much more time.
const SLOWDOWN: f32 = 0.15;
/// A device's full timings count as much as this many winners: they also tell what loses, and by how much.
const TIMINGS_WORTH: f32 = 200.0;
/// Each member of a default row votes for it, with this share of the vote for its own winner.
const COMPROMISE_WORTH: f32 = 0.3;
/// Timings with a smaller say than this are not worth comparing with every candidate.
const NEGLIGIBLE: f32 = 0.02;

/// A device, and the rows that may be given to it.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub own: &'a Known,
    pub limits: Limits,
    pub version: Version,
    /// In a replay, the timings whose rows are the only candidates.
    pub recorded: Option<&'a Known>,
}

/// The legal candidates for one row, most promising first.
pub(crate) struct Ranking {
    pub slot: Slot,
    pub rows: Vec<Row>,
    /// The expected logarithm of each one's share of the best speed.
    pub expected: Vec<f32>,
}

impl Ranking {
    pub fn index_of(&self, row: &Row) -> Option<usize> {
        self.rows.iter().position(|candidate| candidate == row)
    }
}

/// What the other devices say about one family on one device.
pub(crate) struct Ranker<'a> {
    family: Family,
    target: Target<'a>,
    weights: &'a Weights,
    known: &'a [&'a Known],
    ties: &'a [Tie],
    /// Each with its column in `chances`, and what it is worth in winners.
    witnesses: Vec<(Witness, usize, f32)>,
    /// Timings by device and precision, with their profiles once those are needed.
    timed: Vec<(usize, Precision, &'a Timings, OnceCell<Profile>)>,
    candidates: Vec<Row>,
    /// For each candidate, the chance of straying to it from each distinct winner.
    chances: Vec<Vec<f32>>,
}

impl<'a> Ranker<'a> {
    /// `ties` are the target's to each of `known`, which may include itself.
    pub fn new(
        family: Family,
        target: Target<'a>,
        weights: &'a Weights,
        known: &'a [&'a Known],
        ties: &'a [Tie],
    ) -> Self {
        // Whole rows only: those of the tuner's complete stages, and those that ran on some device.
        let mut candidates = BTreeSet::from_iter(legal_stages(family));
        let proven = known
            .iter()
            .chain(&target.recorded)
            .flat_map(|one| one.proven_rows())
            .filter(|(slot, _)| slot.family == family);
        candidates.extend(proven.map(|(_, row)| row.clone()));
        candidates.retain(|row| target.version.objection(family, row).is_none());

        let mut witnesses = Vec::from_iter(Witness::all(family, known).into_iter().map(|witness| (witness, 1.0)));
        let shares =
            known.iter().enumerate().flat_map(|(device, one)| one.compromises.iter().map(move |c| (c, device)));
        let shares = Vec::from_iter(shares.filter(|(compromise, _)| compromise.slot.family == family));
        for &(compromise, device) in &shares {
            // One that owes something to a device that is left out goes with it.
            let members = shares.iter().filter(|(other, _)| Arc::ptr_eq(other, compromise)).count();
            if members == compromise.members && target.version.objection(family, &compromise.row).is_none() {
                let places = Witness::places(family, &compromise.row);
                witnesses.push((Witness { device, precision: compromise.slot.precision, places }, COMPROMISE_WORTH));
                candidates.insert(compromise.row.clone());
            }
        }
        let mut winners = BTreeMap::new();
        let witnesses = Vec::from_iter(witnesses.into_iter().map(|(witness, worth)| {
            let next = winners.len();
            let column = *winners.entry(witness.places.clone()).or_insert(next);
            (witness, column, worth)
        }));
        let strays = weights.strays(family);
        let chances = Vec::from_iter(candidates.iter().map(|row| {
            let (towards, mut chances) = (strays.towards(&Witness::places(family, row)), vec![0.0; winners.len()]);
            winners.iter().for_each(|(from, &column)| chances[column] = Strays::log_chance(&towards, from).exp());
            chances
        }));
        let timed = known.iter().enumerate().flat_map(|(device, one)| {
            let own = one.timings.iter().filter(move |(slot, _)| slot.family == family);
            own.map(move |(slot, timings)| (device, slot.precision, timings, OnceCell::new()))
        });
        Self {
            family,
            target,
            weights,
            known,
            ties,
            witnesses,
            timed: timed.collect(),
            candidates: Vec::from_iter(candidates),
            chances,
        }
    }

    pub fn rank(&self, precision: Precision) -> Ranking {
        let slot = Slot { family: self.family, precision };
        let weight = |device: usize, theirs: Precision| {
            self.weights.score(&self.ties[device].features(self.family, precision, theirs, true)).exp()
        };
        let mut votes = vec![0.0; self.chances.first().map_or(0, Vec::len)];
        for (witness, column, worth) in &self.witnesses {
            votes[*column] += worth * weight(witness.device, witness.precision);
        }
        let is_legal = |index: &usize| self.target.limits.objection(slot, &self.candidates[*index]).is_none();
        let recorded = self.target.recorded.and_then(|recorded| recorded.timings.get(&slot));
        let is_recorded =
            |index: &usize| recorded.is_none_or(|all| all.milliseconds(&self.candidates[*index]).is_some());
        let legal = Vec::from_iter((0..self.candidates.len()).filter(is_legal).filter(is_recorded));
        let likelihood = |index: usize| self.chances[index].iter().zip(&votes).map(|(a, b)| a * b).sum::<f32>();
        let logs = Vec::from_iter(legal.iter().map(|&index| likelihood(index).max(f32::MIN_POSITIVE).ln()));
        let top = logs.iter().copied().fold(f32::MIN, f32::max);

        let winners = votes.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let mut sums = Vec::from_iter(logs.iter().map(|log| -(SLOWDOWN * (top - log)).ln_1p() * winners));
        let mut all = winners;
        for (device, theirs, timings, profile) in &self.timed {
            let most = TIMINGS_WORTH * timings.coverage * weight(*device, *theirs);
            // The device's own timings of this very table are observations, and no part of the prior.
            if most < NEGLIGIBLE * winners
                || (*theirs == precision && std::ptr::eq(self.known[*device], self.target.own))
            {
                continue;
            }
            let sharpness = &self.weights.sharpness[self.family as usize];
            let Profile { shares, trust } =
                profile.get_or_init(|| Profile::new(self.family, timings, sharpness, &self.candidates));
            let say = most * trust * trust;
            sums.iter_mut().zip(&legal).for_each(|(sum, &index)| *sum += say * shares[index]);
            all += say;
        }
        let mut ranked =
            Vec::from_iter(legal.iter().zip(sums).map(|(&index, sum)| (self.candidates[index].clone(), sum / all)));
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (rows, expected) = ranked.into_iter().unzip();
        Ranking { slot, rows, expected }
    }
}
