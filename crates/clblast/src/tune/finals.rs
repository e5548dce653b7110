//! The final of a table: the fastest few are timed again beside the library's own row, and the winner is checked on
//! every problem.

use std::slice;
use std::time::Duration;

use anyhow::Result;

use super::measurement::{Measurement, Standing, fastest_first};
use crate::bench::{Checks, Executor, Rival};

/// One timing each may have been lucky or not. Each further finalist costs as much time as the library's row.
const FINALISTS: usize = 3;
/// Enough for an interval that tells a clear loss, at a third of the time that `validate` takes.
pub(super) const FINAL_TURNS: usize = 5;
/// For further turns where the times scatter. It is about as long as a round.
pub(super) const FINAL_PATIENCE: Duration = Duration::from_secs(1);

/// A final that was held.
#[derive(Debug)]
pub(super) struct Final {
    /// All that entered, each with its lowest time, or with the fault that the final found.
    pub measurements: Vec<Measurement>,
    /// The fastest that is right on every problem.
    pub winner: Option<Rival>,
    /// The library's own row, with its times from the same turns.
    pub library: Rival,
}

impl Final {
    /// A finalist with a fault leaves, and the final is held again with the next fastest.
    pub fn hold(executor: &mut impl Executor, measurements: Vec<Measurement>, patience: Duration) -> Result<Self> {
        let mut result = Self { measurements, winner: None, library: Rival::library() };
        for measurement in &mut result.measurements {
            measurement.standing = Standing::Unconfirmed;
        }
        while result.winner.is_none() {
            let mut finalists = fastest_first(&result.measurements);
            finalists.truncate(FINALISTS);
            if finalists.is_empty() {
                break;
            }
            result.winner = result.attempt(executor, &finalists, patience)?;
        }
        Ok(result)
    }

    /// Notes that the library's own row is at least as fast as the winner.
    pub fn concede(&mut self) {
        for winner in self.measurements.iter_mut().filter(|measurement| measurement.standing == Standing::Winner) {
            winner.standing = Standing::SlowerThanLibrary;
        }
    }

    /// The winner among these measurements, or `None` if one of them had to leave.
    fn attempt(
        &mut self,
        executor: &mut impl Executor,
        finalists: &[usize],
        patience: Duration,
    ) -> Result<Option<Rival>> {
        let mut rivals: Vec<Rival> = finalists.iter().map(|&index| Rival::of(&self.measurements[index].row)).collect();
        rivals.push(self.library.clone());
        // They have yet to be compiled in the one process that they share.
        executor.check(&mut rivals, Checks::TimedProblems)?;
        executor.time_until_sure(&mut rivals, FINAL_TURNS, patience);
        self.library = rivals.pop().expect("it was just pushed");
        for (&index, rival) in finalists.iter().zip(&rivals) {
            self.measurements[index].update(rival);
        }
        if !rivals.iter().all(Rival::is_sound) {
            return Ok(None);
        }

        // Times only fall, so the fastest of all is still a finalist.
        let fastest = fastest_first(&self.measurements)[0];
        let place = finalists.iter().position(|&index| index == fastest).expect("the fastest is a finalist");
        let mut winner = rivals.swap_remove(place);
        executor.check(slice::from_mut(&mut winner), Checks::AllProblems)?;
        self.measurements[fastest].update(&winner);
        if winner.is_sound() {
            self.measurements[fastest].standing = Standing::Winner;
        }
        Ok(winner.is_sound().then_some(winner))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::Row;
    use crate::testing::MockExecutor;
    use crate::tune::measurement::Outcome;

    /// Rows that really take 10 to 40 ms, of which the search saw the fastest at a bad moment.
    fn hold(wrong_rows: Vec<Row>) -> Final {
        let seen = [(10, 25.0), (20, 20.0), (30, 30.0), (40, 45.0)];
        let measurements = seen.map(|(value, time)| Measurement::new(vec![value], Outcome::Milliseconds(time)));
        let mut executor = MockExecutor { library_milliseconds: 15.0, wrong_rows };
        Final::hold(&mut executor, measurements.into(), FINAL_PATIENCE).unwrap()
    }

    fn times(result: &Final) -> Vec<Option<f64>> {
        result.measurements.iter().map(Measurement::milliseconds).collect()
    }

    #[test]
    fn the_three_fastest_are_timed_again_and_keep_their_lowest_times() {
        let result = hold(Vec::new());
        assert_eq!(times(&result), [Some(10.0), Some(20.0), Some(30.0), Some(45.0)]);
        assert_eq!(result.winner.unwrap().row, Some(vec![10]));
        assert_eq!(result.library.milliseconds, [15.0; FINAL_TURNS]);
    }

    #[test]
    fn a_winner_that_is_wrong_on_another_problem_gives_way_to_the_next() {
        let result = hold(vec![vec![10]]);
        assert_eq!(times(&result), [None, Some(20.0), Some(30.0), Some(40.0)]);
        assert_eq!(result.winner.unwrap().row, Some(vec![20]));
        let confirmed: Vec<bool> =
            result.measurements.iter().map(|measurement| measurement.standing == Standing::Winner).collect();
        assert_eq!(confirmed, [false, true, false, false]);
    }

    #[test]
    fn if_all_are_wrong_there_is_no_winner() {
        let result = hold(vec![vec![10], vec![20], vec![30], vec![40]]);
        assert_eq!(times(&result), [None; 4]);
        assert!(result.winner.is_none());
    }
}
