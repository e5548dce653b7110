//! The paired comparison: rivals take turns, and their ratio is a geometric mean with a bootstrap interval.

use serde::{Deserialize, Serialize};

use crate::stats::{geometric_interval, geometric_mean};

/// Has each of `rivals` take `rounds` turns, and returns what `take_turn` gave for each, round by round.
///
/// The order is reversed after every round (ABBA), so that a drift of the device's speed hits all alike.
pub fn in_turns<Rival, Time, Error>(
    rivals: &[Rival],
    rounds: usize,
    mut take_turn: impl FnMut(&Rival) -> Result<Time, Error>,
) -> Result<Vec<Vec<Time>>, Error> {
    let mut times: Vec<Vec<Time>> = rivals.iter().map(|_| Vec::with_capacity(rounds)).collect();
    let mut order: Vec<usize> = (0..rivals.len()).collect();
    for _ in 0..rounds {
        for &index in &order {
            times[index].push(take_turn(&rivals[index])?);
        }
        order.reverse();
    }
    Ok(times)
}

/// How many times as fast one rival is as another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ratio {
    /// Over the pairs.
    pub geometric_mean: f64,
    /// A 95% interval for that mean, by the bootstrap over the pairs. One pair gives none.
    pub interval: Option<[f64; 2]>,
}

impl Ratio {
    /// Sums up the ratios of pairs, such as one for each problem. `None` if there is none.
    pub fn of(ratios: &[f64], seed: u64) -> Option<Self> {
        Some(Self { geometric_mean: geometric_mean(ratios)?, interval: geometric_interval(ratios, seed) })
    }

    /// The speed-up of whoever took `times` over the one who took `other_times` in the same rounds.
    pub fn paired(times: &[f64], other_times: &[f64], seed: u64) -> Option<Self> {
        let ratios: Vec<f64> = times.iter().zip(other_times).map(|(time, other)| other / time).collect();
        Self::of(&ratios, seed)
    }

    /// Whether the whole interval lies below 1.
    pub fn is_surely_slower(&self) -> bool {
        self.interval.is_some_and(|[_, high]| high < 1.0)
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    #[test]
    fn a_steady_drift_favours_neither_rival() {
        // The second is twice as slow, and the device slows down by 5% with every turn.
        let mut slowdown = 1.0;
        let take_turn = |time: &f64| {
            slowdown *= 1.05;
            Ok::<_, Infallible>(time * slowdown)
        };
        let times = in_turns(&[1.0, 2.0], 6, take_turn).unwrap();
        let ratio = Ratio::paired(&times[0], &times[1], 0).unwrap();
        assert!((ratio.geometric_mean - 2.0).abs() < 1e-12, "{ratio:?}");
        let [low, high] = ratio.interval.unwrap();
        assert!((2.0 / 1.05..2.0).contains(&low) && 2.0 < high && high <= 2.0 * 1.05, "{ratio:?}");
    }

    #[test]
    fn only_a_loss_beyond_the_scatter_is_sure() {
        let is_sure = |ratios: &[f64]| Ratio::of(ratios, 0).unwrap().is_surely_slower();
        assert!(is_sure(&[0.90, 0.91, 0.89, 0.92, 0.90]));
        assert!(!is_sure(&[0.6, 1.3, 0.7, 1.2, 0.9]));
        assert!(!is_sure(&[0.5]));
    }
}
