//! The tuned shapes of one device and precision, or of a few related devices, as a predictor.
//!
//! A wrong row is worse than none, since DBCSR's built-in rules are within a few per cent of tuned
//! rows. So a shape is left out unless a tuned one is near, and the vote on it is clear.

use kernelseer_learn::stats::quantile;
use serde::{Deserialize, Serialize};

use crate::row::{COLUMNS, DECIDING, SIZES, Tuning, XF};
use crate::vote::{self, Rule, Tally, VOTED, Voter};

/// Fewer tuned shapes than this cannot show which rule is right.
const LEAST_SHAPES: usize = 5;
/// The rules are chosen on at most this many of the shapes, which bounds the time of a fit.
const MOST_TESTS: usize = 400;
/// Sizes are taken from a shape within a factor of two, by the distance between their logarithms.
const REACH: f32 = std::f32::consts::LN_2;
/// A vote is clear if it is clearer than this part of the votes on the training shapes.
const UNCLEAR_SHARE: f64 = 0.25;
/// Whatever those were, a value must on average be likelier right than wrong, and nine in ten will do.
const CONFIDENCE: (f32, f32) = (0.5, 0.9);

/// Why a shape gets no row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    NoNeighbour,
    UnclearVote,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Panel {
    pub tunings: Vec<Tuning>,
    rules: [Rule; VOTED],
    least_confidence: f32,
}

/// A [`Panel`] that is ready to predict.
pub(crate) struct Sitting<'a> {
    panel: &'a Panel,
    voters: Vec<Voter>,
    overall: Tally,
}

impl Panel {
    /// Chooses every setting inside these rows, a list for each device. Those of one device are left out
    /// in turn. Of several, a whole device is, as the panel is then for one that it has not seen.
    pub fn fit(devices: &[&[Tuning]]) -> Self {
        let tunings = devices.concat();
        let groups: Vec<usize> = match devices {
            [_] => (0..tunings.len()).collect(),
            _ => devices.iter().enumerate().flat_map(|(device, rows)| rows.iter().map(move |_| device)).collect(),
        };
        let voters = Vec::from_iter(tunings.iter().map(Voter::new));
        let count = voters.len().min(MOST_TESTS);
        let tests = Vec::from_iter((0..count).map(|test| test * voters.len() / count));
        let rules = vote::choose_rules(&voters, &tests, |voter, test| groups[voter] != groups[test]);

        let confidence = |&test: &usize| {
            let others =
                voters.iter().zip(&groups).filter(|(_, group)| **group != groups[test]).map(|(voter, _)| voter);
            let overall = Tally::of(others.clone(), [0.0; 3], Tally::EVEN);
            f64::from(poll(&rules, others, &overall, tunings[test].sides).1)
        };
        let usual = quantile(&Vec::from_iter(tests.iter().map(confidence)), UNCLEAR_SHARE).unwrap_or(1.0) as f32;
        Self { tunings, rules, least_confidence: usual.clamp(CONFIDENCE.0, CONFIDENCE.1) }
    }

    pub fn sit(&self) -> Sitting<'_> {
        let voters = Vec::from_iter(self.tunings.iter().map(Voter::new));
        Sitting { panel: self, overall: Tally::of(&voters, [0.0; 3], Tally::EVEN), voters }
    }
}

/// The winner of each voted column, and the mean probability of the deciding ones.
fn poll<'a>(
    rules: &[Rule; VOTED],
    voters: impl Iterator<Item = &'a Voter> + Clone,
    overall: &Tally,
    sides: [u32; 3],
) -> ([i32; VOTED], f32) {
    let (mut values, mut confidence, mut tallies) = ([0; VOTED], 0.0, Vec::<([f32; 3], Tally)>::new());
    for (column, rule) in rules.iter().enumerate() {
        // Columns with the same scales share a tally.
        let index = tallies.iter().position(|(scales, _)| *scales == rule.scales).unwrap_or_else(|| {
            tallies.push((rule.scales, Tally::of(voters.clone(), vote::place(sides), rule.scales)));
            tallies.len() - 1
        });
        let (value, probability) = rule.winner(column, sides, &tallies[index].1, overall);
        values[column] = value;
        if DECIDING.contains(&COLUMNS[SIZES + column]) {
            confidence += probability / DECIDING.len() as f32;
        }
    }
    (values, confidence)
}

impl Sitting<'_> {
    /// The nearest tuned shape, and its distance.
    pub fn nearest(&self, sides: [u32; 3]) -> Option<(&Tuning, f32)> {
        let place = vote::place(sides);
        let distances = self.voters.iter().map(|voter| voter.distance(place, [1.0; 3]));
        let (tuning, squared) = self.panel.tunings.iter().zip(distances).min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((tuning, squared.sqrt()))
    }

    pub fn predict(&self, sides: [u32; 3]) -> Result<Tuning, Doubt> {
        let near = |(_, distance): &(&Tuning, f32)| *distance <= REACH + 1e-5 && self.voters.len() >= LEAST_SHAPES;
        let (neighbour, _) = self.nearest(sides).filter(near).ok_or(Doubt::NoNeighbour)?;
        let (values, confidence) = poll(&self.panel.rules, self.voters.iter(), &self.overall, sides);
        let mut tuning = neighbour.fitted_to(sides);
        tuning.values[SIZES..].copy_from_slice(&values);
        tuning.has_xf |= tuning.values[XF] != 0;
        (confidence >= self.panel.least_confidence).then_some(tuning).ok_or(Doubt::UnclearVote)
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::row::tuned_range;

    const AA: usize = 12;
    const AB: usize = 13;

    /// The even shapes from 4 to 20, with random values that `plant` may then change.
    fn panel(plant: impl Fn(&mut Tuning)) -> Panel {
        let mut random = kernelseer_smm::random(1, 0);
        let tuning = |index: u32| {
            let sides = [index / 81, index / 9 % 9, index % 9].map(|step| 4 + 2 * step);
            let values = std::array::from_fn(|column| random.random_range(tuned_range(column, sides)));
            let mut tuning = Tuning { sides, stack_size: 30_000, values, has_xf: true };
            plant(&mut tuning);
            tuning
        };
        Panel::fit(&[&Vec::from_iter((0..729).map(tuning))])
    }

    #[test]
    fn each_column_finds_the_dimension_that_it_follows() {
        let panel = panel(|Tuning { sides: [m, _, k], values, .. }| {
            (values[AA], values[AB]) = (i32::from(*m > 10), 2 * i32::from(*k > 10));
        });
        let used = |column: usize| panel.rules[column - SIZES].scales.map(|scale| scale > 0.0);
        assert_eq!([used(AA), used(AB)], [[true, false, false], [false, false, true]]);
        let sitting = panel.sit();
        assert_eq!(sitting.predict([5, 7, 17]).unwrap().values[AA..=AB], [0, 2]);
        assert_eq!(sitting.predict([5, 7, 45]), Err(Doubt::NoNeighbour));
    }

    #[test]
    fn a_table_of_noise_predicts_nothing() {
        let panel = panel(|_| ());
        assert!((5..20).all(|side| panel.sit().predict([side, 9, side]) == Err(Doubt::UnclearVote)));
    }
}
