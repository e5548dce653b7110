//! The speed to expect of each legal row on a device, before any of them is measured there.
//!
//! The constants here and in the search were chosen on the timings of an H200 and of PoCL.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::kinship::Tie;
use super::weights::{Strays, Weights, Witness, coordinate, softmax};
use crate::known::{Known, Timings};
use crate::rules::broken_rule;
use crate::{Family, Limits, Precision, Row, Slot, Version};

/// A row that is e times less likely to win than another is taken to need this much more time.
const SLOWDOWN: f32 = 0.15;
/// A device's full timings count as much as this many winners: they also tell what loses, and by how much.
const TIMINGS_WORTH: f32 = 200.0;
/// Each member of a default row votes for it, with this share of the vote for its own winner.
const COMPROMISE_WORTH: f32 = 0.3;
/// Timings with a smaller say than this are not worth comparing with every candidate.
const NEGLIGIBLE: f32 = 0.02;
/// Below this logarithm of the best speed, one bad row is as bad as another.
pub(crate) const HOPELESS: f32 = -2.0;

/// A device, and the rows that may be given to it.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub own: &'a Known,
    pub limits: Limits,
    pub version: Version,
}

/// The legal candidates for one row, most promising first.
pub(crate) struct Ranking {
    pub slot: Slot,
    pub rows: Vec<Row>,
    /// The expected logarithm of each one's share of the best speed.
    pub expected: Vec<f32>,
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
        let mut candidates = BTreeSet::from_iter(family.complete_stages());
        candidates.retain(|row| broken_rule(family, row).is_none());
        for one in known {
            let timed = one.timings.iter().flat_map(|(slot, one)| one.trials.iter().map(move |(row, _)| (slot, row)));
            candidates.extend(
                one.rows.iter().chain(timed).filter(|(slot, _)| slot.family == family).map(|(_, row)| row.clone()),
            );
        }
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
        Self { family, target, weights, known, ties, witnesses, candidates: Vec::from_iter(candidates), chances }
    }

    /// The logarithm of each row's share of the best speed in some timings. A row that is not among
    /// them gets the mean of those that are, weighted by nearness.
    fn profile(&self, timings: &Timings, rows: &[&Row]) -> Vec<f32> {
        let sharpness = &self.weights.sharpness[self.family as usize];
        let point = |row: &Row| Vec::from_iter(row.iter().zip(sharpness).map(|(&v, s)| coordinate(v) * s.exp()));
        // The times of gemm_routine are penalties, each a mean loss of speed.
        let offset = f64::from(self.family == Family::GemmRoutine);
        let share = |time: f64| (((timings.best().1 + offset) / (time + offset)).ln() as f32).max(HOPELESS);
        let shares = BTreeMap::from_iter(timings.trials.iter().map(|(row, time)| (row, (point(row), share(*time)))));
        let guess = |row: &Row| {
            let here = point(row);
            let nearness =
                |(there, _): &(Vec<f32>, f32)| -here.iter().zip(there).map(|(a, b)| (a - b).abs()).sum::<f32>();
            let mut weights = Vec::from_iter(shares.values().map(nearness));
            softmax(&mut weights);
            weights.iter().zip(shares.values()).map(|(weight, (_, share))| weight * share).sum()
        };
        rows.iter().map(|row| shares.get(row).map_or_else(|| guess(row), |(_, share)| *share)).collect()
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
        let legal = self
            .candidates
            .iter()
            .zip(&self.chances)
            .filter(|(row, _)| self.target.limits.objection(slot, row).is_none());
        let likelihood =
            |chances: &Vec<f32>| chances.iter().zip(&votes).map(|(chance, vote)| chance * vote).sum::<f32>();
        let (rows, logs): (Vec<&Row>, Vec<f32>) =
            legal.map(|(row, chances)| (row, likelihood(chances).max(f32::MIN_POSITIVE).ln())).unzip();
        let top = logs.iter().copied().fold(f32::MIN, f32::max);

        let mut profiles = Vec::new();
        for (device, one) in self.known.iter().enumerate() {
            // The device's own timings of this very table are observations, and no part of the prior.
            let is_prior =
                |theirs: Slot| theirs.family == self.family && !(theirs == slot && std::ptr::eq(*one, self.target.own));
            for (theirs, timings) in one.timings.iter().filter(|(theirs, _)| is_prior(**theirs)) {
                profiles.push((TIMINGS_WORTH * timings.coverage * weight(device, theirs.precision), timings));
            }
        }
        let winners = votes.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let all = winners + profiles.iter().map(|(say, _)| say).sum::<f32>();
        profiles.retain(|(say, _)| *say >= NEGLIGIBLE * all);
        let all = winners + profiles.iter().map(|(say, _)| say).sum::<f32>();
        let mut expected = Vec::from_iter(logs.iter().map(|log| -(SLOWDOWN * (top - log)).ln_1p() * (winners / all)));
        for (say, timings) in profiles {
            expected.iter_mut().zip(self.profile(timings, &rows)).for_each(|(sum, share)| *sum += say / all * share);
        }
        let mut ranked = Vec::from_iter(rows.into_iter().cloned().zip(expected));
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (rows, expected) = ranked.into_iter().unzip();
        Ranking { slot, rows, expected }
    }
}
