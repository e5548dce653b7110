//! Dividing a budget among the tables, and a table's among its rounds.

use std::time::Duration;

use kernelseer_core::Budget;

use super::finals::FINAL_PATIENCE;
use super::plan::usual_count;
use super::search::SMALLEST_ROUND;
use crate::space::Family;

/// The part of a table's time that its search leaves for the last round's overrun and for the final.
const PART_FOR_FINAL: f64 = 0.15;
/// A count is spread over at least so many rounds, as far as the smallest round allows, since each learns from the last.
const FEWEST_ROUNDS: usize = 4;

/// A table's claim on a budget in time.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub family: Family,
    /// In all runs so far.
    pub spent: Duration,
}

fn spent_by(claims: &[Claim]) -> Duration {
    claims.iter().fold(Duration::ZERO, |sum, claim| sum.saturating_add(claim.spent))
}

/// How long the table with index `next` may take, its earlier runs included.
///
/// It gets its part of what the tables before it have left, so a resumed run gives a finished table no more.
fn time_limit(budget: Duration, claims: &[Claim], next: usize) -> Duration {
    let (before, from_here) = claims.split_at(next);
    let weight = |claim: &Claim| usual_count(claim.family) as u32;
    let part = budget.saturating_sub(spent_by(before)) / from_here.iter().map(weight).sum() * weight(&claims[next]);
    // A later table may have had more than its part in a run of its own.
    let unspent = budget.saturating_sub(spent_by(claims));
    part.min(claims[next].spent.saturating_add(unspent))
}

/// What the search of the table with index `next` may spend of the budget that the user gave, if any.
pub(super) fn search_budget(given: Option<Budget>, claims: &[Claim], next: usize) -> Budget {
    match given {
        Some(Budget::Time(whole)) => Budget::Time(time_limit(whole, claims, next).mul_f64(1.0 - PART_FOR_FINAL)),
        Some(each @ Budget::Measurements(_)) => each,
        None => Budget::Measurements(usual_count(claims[next].family)),
    }
}

/// The time for further turns in the final after a search with this budget. It stays within what was set aside, since
/// the later tables would pay for more.
pub(super) fn final_patience(search: Budget) -> Duration {
    match search {
        Budget::Time(time) => time.mul_f64(PART_FOR_FINAL).min(FINAL_PATIENCE),
        Budget::Measurements(_) => FINAL_PATIENCE,
    }
}

/// Tables are tuned in the order of this.
pub(super) fn lateness(family: Family) -> u8 {
    match family {
        // A threshold depends on the rows of all that GEMM runs.
        Family::GemmRoutine => 2,
        // One of its rounds can compile for ten seconds, and would leave the tables after it nothing.
        Family::XgemvFast => 1,
        _ => 0,
    }
}

/// How many candidates are compiled at once, by up to so many workers.
pub(super) fn round_size(family: Family, budget: Budget, workers: usize) -> usize {
    let count = match budget {
        Budget::Measurements(count) => count,
        Budget::Time(_) => usual_count(family),
    };
    (count / FEWEST_ROUNDS).max(SMALLEST_ROUND).min(workers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_a_minute(spent: [u64; 3], next: usize) -> u64 {
        let claims = spent.map(|seconds| Claim { family: Family::Copy, spent: Duration::from_secs(seconds) });
        time_limit(Duration::from_secs(60), &claims, next).as_secs_f64().round() as u64
    }

    #[test]
    fn what_one_table_leaves_or_overdraws_goes_to_the_rest() {
        assert_eq!(of_a_minute([0, 0, 0], 0), 20);
        assert_eq!(of_a_minute([4, 0, 0], 1), 28);
        assert_eq!(of_a_minute([30, 0, 0], 1), 15);
        assert_eq!(of_a_minute([30, 40, 0], 2), 0);
    }

    #[test]
    fn a_resumed_run_goes_on_with_the_table_that_was_interrupted() {
        assert_eq!(of_a_minute([22, 5, 0], 0), 20);
        assert_eq!(of_a_minute([22, 5, 0], 1), 19);
    }

    #[test]
    fn what_later_tables_spent_in_earlier_runs_counts() {
        assert_eq!(of_a_minute([0, 0, 55], 0), 5);
    }

    #[test]
    fn gemm_gets_five_times_the_time_of_a_small_family() {
        let claims = [Family::Xgemm, Family::Copy].map(|family| Claim { family, spent: Duration::ZERO });
        assert_eq!(time_limit(Duration::from_secs(72), &claims, 0), Duration::from_secs(60));
    }

    #[test]
    fn a_short_search_gets_a_short_final() {
        let patience = |seconds| final_patience(Budget::Time(Duration::from_secs(seconds))).as_secs_f64();
        assert_eq!([patience(2), patience(60)], [0.3, 1.0]);
    }

    #[test]
    fn many_workers_serve_only_a_large_budget() {
        let size = |count, workers| round_size(Family::Xgemm, Budget::Measurements(count), workers);
        assert_eq!([size(60, 12), size(12, 12), size(3, 12), size(60, 1)], [12, 3, 2, 1]);
    }
}
