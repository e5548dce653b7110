//! Rows that are checked and timed together, and what does that.

use std::time::{Duration, Instant};

use anyhow::Result;
use kernelseer_core::stats::mean;

use super::fault::Fault;
use crate::space::{Row, Rows};

/// The standard error that a speed-up should have.
const WANTED_ERROR: f64 = 0.005;

/// A row, and what is known of it so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rival {
    /// `None` stands for the row that the installed library has for the device.
    pub row: Option<Row>,
    /// Rows of other families that its routine runs with, in place of the library's.
    pub companions: Rows,
    /// Once it has one, it is not run again.
    pub fault: Option<Fault>,
    /// Its time in each turn, as the weighted mean over the timed problems.
    pub milliseconds: Vec<f64>,
    /// The same for each of those problems.
    pub by_problem: Vec<Vec<f64>>,
}

impl Rival {
    pub fn of(row: &Row) -> Self {
        Self { row: Some(row.clone()), ..Self::library() }
    }

    pub fn library() -> Self {
        Self::default()
    }

    pub fn is_sound(&self) -> bool {
        self.fault.is_none()
    }

    /// The time of its fastest turn.
    pub fn fastest(&self) -> f64 {
        lowest(&self.milliseconds)
    }
}

pub(super) fn lowest(times: &[f64]) -> f64 {
    times.iter().copied().fold(f64::INFINITY, f64::min)
}

/// Which of a trial's problems a row's results are compared on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Checks {
    TimedProblems,
    AllProblems,
}

/// Runs the rows of one table. Both methods pass over the rivals that have a fault, and note any that they find.
pub(crate) trait Executor {
    /// Compiles the rivals, and compares their results with the CPU's. An error is no row's fault.
    fn check(&mut self, rivals: &mut [Rival], checks: Checks) -> Result<()>;

    /// Times the rivals in turns, in place of any earlier times.
    fn time(&mut self, rivals: &mut [Rival], turns: usize);

    /// The same, and if the first rival's speed beside the last's scatters, again with as many turns as that needs and
    /// `patience` allows. The cost of the library's temporary buffer can change by half from one turn to the next.
    fn time_until_sure(&mut self, rivals: &mut [Rival], turns: usize, patience: Duration) {
        let start = Instant::now();
        self.time(rivals, turns);
        let affordable = patience.div_duration_f64(start.elapsed()) * turns as f64;
        let [first, .., last] = &*rivals else { return };
        let more = turns_needed(first, last).min(affordable) as usize;
        // The first turns are then given up, so that what is reported does not depend on the choice to go on.
        if more >= 2 * turns {
            self.time(rivals, more);
        }
    }
}

/// For a speed-up with the wanted error.
fn turns_needed(rival: &Rival, other: &Rival) -> f64 {
    let logarithms: Vec<f64> = rival.milliseconds.iter().zip(&other.milliseconds).map(|(a, b)| (a / b).ln()).collect();
    let centre = mean(&logarithms).unwrap_or(0.0);
    let squares: Vec<f64> = logarithms.iter().map(|logarithm| (logarithm - centre).powi(2)).collect();
    mean(&squares).unwrap_or(0.0) / WANTED_ERROR.powi(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first rival's time goes up and down by a factor.
    struct Scattering(f64);

    impl Executor for Scattering {
        fn check(&mut self, _: &mut [Rival], _: Checks) -> Result<()> {
            Ok(())
        }

        fn time(&mut self, rivals: &mut [Rival], turns: usize) {
            rivals[0].milliseconds = [self.0, 1.0 / self.0].into_iter().cycle().take(turns).collect();
            rivals[1].milliseconds = vec![1.0; turns];
        }
    }

    #[test]
    fn scattered_times_get_more_turns_as_far_as_there_is_time() {
        let turns = |scatter: f64, patience| {
            let mut rivals = [Rival::library(), Rival::library()];
            Scattering(scatter.exp()).time_until_sure(&mut rivals, 4, patience);
            rivals[0].milliseconds.len()
        };
        let hour = Duration::from_secs(3600);
        // (0.051 / 0.005)² = 104.
        assert_eq!([turns(0.001, hour), turns(0.051, hour), turns(0.051, Duration::ZERO)], [4, 104, 4]);
    }
}
