//! The statistics of configurations that were timed in turns.

use kernelseer_core::Ratio;
use kernelseer_core::stats::quantile;

use crate::results::Entry;

fn median(times: &[f64]) -> Option<f64> {
    quantile(times, 0.5)
}

/// The median of all its launches, which a few lucky or disturbed ones do not move. `None` if it failed.
pub(crate) fn median_time(entry: &Entry) -> Option<f64> {
    median(&entry.times)
}

/// The median of each turn.
fn turn_times(entry: &Entry, rounds: usize) -> Vec<f64> {
    let launches = (entry.times.len() / rounds).max(1);
    entry.times.chunks(launches).filter_map(median).collect()
}

/// How many times as fast `entry` was as a `rival` in the same job of so many `rounds`. `None` if either failed.
pub(crate) fn speed_up(entry: &Entry, rival: &Entry, rounds: usize, seed: u64) -> Option<Ratio> {
    Ratio::paired(&turn_times(entry, rounds), &turn_times(rival, rounds), seed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::timed;

    #[test]
    fn turns_are_paired_by_their_medians() {
        let launches = |times: &[f64]| Entry { times: times.into(), ..timed(&[1], 0.0) };
        let entry = launches(&[1.0, 1.0, 50.0, 2.0, 2.0, 2.0]);
        let rival = launches(&[2.0, 2.0, 2.0, 16.0, 0.1, 16.0]);
        // The turns' ratios are 2 / 1 and 16 / 2.
        assert!((speed_up(&entry, &rival, 2, 0).unwrap().geometric_mean - 4.0).abs() < 1e-12);
        assert_eq!(median_time(&entry), Some(2.0));
        assert_eq!(speed_up(&entry, &launches(&[]), 2, 0), None);
    }
}
