//! The tuned shapes of one device and precision, or of a few related devices, as a predictor.
//!
//! A wrong row is worse than none, since DBCSR's built-in rules are within a few per cent of tuned
//! rows. So a shape is left out unless a tuned one is near, and the vote on it is clear. How near
//! and how clear is found by predicting the training shapes from each other.

use kernelseer_core::stats::{mean, quantile};
use serde::{Deserialize, Serialize};

use crate::opencl::parzen::{self, Rule, Tally, VOTED, Voter};
use crate::opencl::row::{COLUMNS, DECIDING, SIZES, Tuning, XF};

/// Fewer tuned shapes than this cannot show which rule is right.
const LEAST_SHAPES: usize = 5;
/// The settings are chosen on at most this many of the shapes, which bounds the time of a fit.
const MOST_TESTS: usize = 400;
/// A neighbour is near if this part of the training shapes have one that is no further away.
const NEAR_SHARE: f64 = 0.9;
/// Whatever those distances are, a step of a quarter in one dimension is near, and over a factor of two is not.
const REACH: (f32, f32) = (0.224, 0.694);
/// The parts of the votes that may count as unclear. With the far shapes, they stay below half.
const UNCLEAR_SHARES: [f64; 4] = [0.0, 0.1, 0.2, 0.3];
/// A blind guess is right one time in three, so this little is never clear. Nine in ten always is.
const CONFIDENCE: (f32, f32) = (0.4, 0.9);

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
    /// The furthest that a neighbour may be, by the distance between the logarithms of the dimensions.
    reach: f32,
    least_confidence: f32,
}

/// A [`Panel`] that is ready to predict.
pub(crate) struct Sitting<'a> {
    panel: &'a Panel,
    voters: Vec<Voter>,
    overall: Tally,
}

/// How a training shape fared when it was left out.
struct Rehearsal {
    distance: f64,
    confidence: f64,
    /// The deciding columns that the vote had right, less those that the commonest values had.
    advantage: f64,
}

fn deciding() -> impl Iterator<Item = usize> {
    (0..VOTED).filter(|column| DECIDING.contains(&COLUMNS[SIZES + column]))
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
        let rules = parzen::choose_rules(&voters, &tests, |voter, test| groups[voter] != groups[test]);
        let ungated = |tunings| Self { tunings, rules, reach: REACH.0, least_confidence: CONFIDENCE.0 };

        let rehearse = |&test: &usize| {
            let others = tunings.iter().zip(&groups).filter(|(_, group)| **group != groups[test]);
            ungated(others.map(|(tuning, _)| *tuning).collect()).sit().rehearse(&tunings[test])
        };
        let rehearsals = Vec::from_iter(tests.iter().filter_map(rehearse));
        let mut panel = ungated(tunings);
        panel.choose_gates(&rehearsals);
        panel
    }

    /// Takes the confidence above which the vote gained most over the commonest values.
    fn choose_gates(&mut self, rehearsals: &[Rehearsal]) {
        let at = |share, figure: fn(&Rehearsal) -> f64| quantile(&Vec::from_iter(rehearsals.iter().map(figure)), share);
        let Some(reach) = at(NEAR_SHARE, |rehearsal| rehearsal.distance) else { return };
        self.reach = (reach as f32).clamp(REACH.0, REACH.1);
        let mut best = f64::NEG_INFINITY;
        for share in UNCLEAR_SHARES {
            let least = at(share, |rehearsal| rehearsal.confidence).filter(|_| share > 0.0).unwrap_or(0.0);
            let kept =
                rehearsals.iter().filter(|rehearsal| rehearsal.distance <= reach && rehearsal.confidence >= least);
            if let Some(advantage) =
                mean(&Vec::from_iter(kept.map(|rehearsal| rehearsal.advantage))).filter(|mean| *mean > best)
            {
                (best, self.least_confidence) = (advantage, (least as f32).clamp(CONFIDENCE.0, CONFIDENCE.1));
            }
        }
    }

    pub fn sit(&self) -> Sitting<'_> {
        let voters = Vec::from_iter(self.tunings.iter().map(Voter::new));
        Sitting { panel: self, overall: Tally::of(&voters, [0.0; 3], Tally::EVEN), voters }
    }
}

impl Sitting<'_> {
    /// The nearest tuned shape, and its distance.
    pub fn nearest(&self, sides: [u32; 3]) -> Option<(&Tuning, f32)> {
        let place = parzen::place(sides);
        let distances = self.voters.iter().map(|voter| voter.distance(place, [1.0; 3]));
        let (tuning, squared) = self.panel.tunings.iter().zip(distances).min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((tuning, squared.sqrt()))
    }

    /// The winner of each voted column, and the mean probability of the deciding ones.
    fn poll(&self, sides: [u32; 3]) -> ([i32; VOTED], f32) {
        let mut tallies = vec![(Tally::EVEN, self.overall.clone())];
        let winners: [(i32, f32); VOTED] = std::array::from_fn(|column| {
            let rule = self.panel.rules[column];
            // Columns with the same scales share a tally.
            let index = tallies.iter().position(|(scales, _)| *scales == rule.scales).unwrap_or_else(|| {
                tallies.push((rule.scales, Tally::of(&self.voters, parzen::place(sides), rule.scales)));
                tallies.len() - 1
            });
            rule.winner(column, sides, &tallies[index].1, &self.overall)
        });
        (
            winners.map(|(value, _)| value),
            deciding().map(|column| winners[column].1).sum::<f32>() / DECIDING.len() as f32,
        )
    }

    fn rehearse(&self, truth: &Tuning) -> Option<Rehearsal> {
        let ((_, distance), (values, confidence)) = (self.nearest(truth.sides)?, self.poll(truth.sides));
        let advantage = |column: usize| {
            let (commonest, _) = self.panel.rules[column].winner(column, truth.sides, &self.overall, &self.overall);
            let hit = |value: i32| f64::from(value == truth.values[SIZES + column]);
            hit(values[column]) - hit(commonest)
        };
        Some(Rehearsal {
            distance: distance.into(),
            confidence: confidence.into(),
            advantage: deciding().map(advantage).sum(),
        })
    }

    pub fn predict(&self, sides: [u32; 3]) -> Result<Tuning, Doubt> {
        let near =
            |(_, distance): &(&Tuning, f32)| *distance <= self.panel.reach + 1e-5 && self.voters.len() >= LEAST_SHAPES;
        let (neighbour, _) = self.nearest(sides).filter(near).ok_or(Doubt::NoNeighbour)?;
        let (values, confidence) = self.poll(sides);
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
    use crate::opencl::row::tuned_range;

    const AA: usize = 12;
    const AB: usize = 13;

    /// The even shapes from 4 to 20, with random values that `plant` may then change.
    fn panel(plant: impl Fn(&mut Tuning)) -> Panel {
        let mut random = crate::kernel::random(1, 0);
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
        assert_eq!(sitting.predict([6, 9, 17]).unwrap().values[AA..=AB], [0, 2]);
        assert_eq!(sitting.predict([5, 7, 45]), Err(Doubt::NoNeighbour));
    }

    #[test]
    fn a_table_of_noise_predicts_nothing() {
        let panel = panel(|_| ());
        assert!((10..20).all(|side| panel.sit().predict([side, 9, side]) == Err(Doubt::UnclearVote)));
    }
}
