//! A vote of tuned shapes on a column, in which near shapes count more.
//!
//! One column follows m, another k, and some follow nothing. So each has its own [`Rule`]: the one
//! under which the training rows, each left out in turn, are likeliest.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::opencl::row::{COLUMNS, SIZES, Tuning, tuned_range};

/// The columns that are voted on.
pub(crate) const VOTED: usize = COLUMNS.len() - SIZES;
/// Their values lie in -2..=10, the range of LU for the largest shape.
const LOWEST: i32 = -2;
const VALUES: usize = 13;
/// How far a vote carries, in the logarithm of a dimension: from a tenth to over a factor of two.
const WIDTHS: [f32; 4] = [0.1, 0.2, 0.4, 0.8];
/// How many near shapes it takes to outweigh the whole table.
const SHRINKAGES: [f32; 3] = [1.0, 4.0, 16.0];
/// Beyond this squared distance, a shape's weight is below 1e-4.
const NEGLIGIBLE: f32 = 18.5;

/// A tuned shape, ready to vote.
pub(crate) struct Voter {
    pub place: [f32; 3],
    ballot: [usize; VOTED],
}

pub(crate) fn place(sides: [u32; 3]) -> [f32; 3] {
    sides.map(|side| (side as f32).ln())
}

impl Voter {
    pub fn new(tuning: &Tuning) -> Self {
        let slot =
            |column: usize| (tuning.values[SIZES + column].clamp(LOWEST, LOWEST + VALUES as i32 - 1) - LOWEST) as usize;
        Self { place: place(tuning.sides), ballot: std::array::from_fn(slot) }
    }

    /// The squared distance from a place, with each axis stretched by its scale.
    pub fn distance(&self, place: [f32; 3], scales: [f32; 3]) -> f32 {
        (0..3).map(|axis| ((self.place[axis] - place[axis]) * scales[axis]).powi(2)).sum()
    }
}

/// The weight behind each value of each column.
#[derive(Clone)]
pub(crate) struct Tally {
    weights: [[f32; VALUES]; VOTED],
    total: f32,
}

impl Tally {
    /// All count alike under these scales.
    pub const EVEN: [f32; 3] = [0.0; 3];

    pub fn of<'a>(voters: impl IntoIterator<Item = &'a Voter>, place: [f32; 3], scales: [f32; 3]) -> Self {
        let mut tally = Self { weights: [[0.0; VALUES]; VOTED], total: 0.0 };
        for voter in voters {
            let distance = voter.distance(place, scales);
            if distance < NEGLIGIBLE {
                let weight = (-distance / 2.0).exp();
                tally.total += weight;
                tally.weights.iter_mut().zip(voter.ballot).for_each(|(weights, slot)| weights[slot] += weight);
            }
        }
        tally
    }
}

/// How one column is voted on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rule {
    /// How much each of m, n and k matters.
    pub scales: [f32; 3],
    shrinkage: f32,
}

impl Rule {
    fn probability(&self, column: usize, slot: usize, near: &Tally, all: &Tally) -> f32 {
        let overall = (all.weights[column][slot] + 1.0 / VALUES as f32) / (all.total + 1.0);
        (near.weights[column][slot] + self.shrinkage * overall) / (near.total + self.shrinkage)
    }

    /// The likeliest value within the tuned range, and its probability.
    pub fn winner(&self, column: usize, sides: [u32; 3], near: &Tally, all: &Tally) -> (i32, f32) {
        let allowed = tuned_range(SIZES + column, sides).zip(0..VALUES);
        let odds = allowed.map(|(value, _)| (value, self.probability(column, (value - LOWEST) as usize, near, all)));
        odds.max_by(|a, b| a.1.total_cmp(&b.1)).expect("no range is empty")
    }
}

/// Even weights, and each width on each subset of the dimensions.
fn candidate_scales() -> Vec<[f32; 3]> {
    let subsets =
        (1..8).flat_map(|subset| WIDTHS.map(|width| [0, 1, 2].map(|axis| f32::from(subset >> axis & 1u8) / width)));
    [Tally::EVEN].into_iter().chain(subsets).collect()
}

/// Chooses each column's rule. Each of the `tests` is a voter's index, and is voted on by those that `may_vote`.
pub(crate) fn choose_rules(
    voters: &[Voter],
    tests: &[usize],
    may_vote: impl Fn(usize, usize) -> bool + Sync,
) -> [Rule; VOTED] {
    let tallies = |scales: [f32; 3]| {
        let tally = |&test: &usize| {
            let others = (0..voters.len()).filter(|&index| may_vote(index, test)).map(|index| &voters[index]);
            Tally::of(others, voters[test].place, scales)
        };
        Vec::from_iter(tests.iter().map(tally))
    };
    let overall = tallies(Tally::EVEN);
    let judge = |scales: [f32; 3]| {
        let near = tallies(scales);
        SHRINKAGES.map(|shrinkage| {
            let rule = Rule { scales, shrinkage };
            let surprise = |column: usize| {
                let cases = tests.iter().zip(&near).zip(&overall);
                cases
                    .map(|((&test, near), all)| -rule.probability(column, voters[test].ballot[column], near, all).ln())
                    .sum()
            };
            (rule, std::array::from_fn::<f32, VOTED, _>(surprise))
        })
    };
    let judged: Vec<_> = candidate_scales().into_par_iter().flat_map_iter(judge).collect();
    // Among so many rules some fit noise. So that a column follows nothing is held as likely as all the others together.
    let head_start = (judged.len() as f32 / SHRINKAGES.len() as f32).ln();
    std::array::from_fn(|column| {
        let cost = |(rule, surprises): &&(Rule, [f32; VOTED])| {
            surprises[column] - if rule.scales == Tally::EVEN { head_start } else { 0.0 }
        };
        judged.iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("there are candidates").0
    })
}
