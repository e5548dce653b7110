//! Dividing a budget in time among the tables.

use std::time::Duration;

fn sum(times: &[Duration]) -> Duration {
    times.iter().fold(Duration::ZERO, |sum, time| sum.saturating_add(*time))
}

/// How long the table with index `next` may measure, its earlier runs included, if each has `spent` so much.
///
/// It gets an equal part of what the tables before it have left, so a resumed run gives a finished table no more.
pub(super) fn time_limit(budget: Duration, spent: &[Duration], next: usize) -> Duration {
    let (before, from_here) = spent.split_at(next);
    let equal_part = budget.saturating_sub(sum(before)) / from_here.len() as u32;
    // A later table may have had more than its part in a run of its own.
    let unspent = budget.saturating_sub(sum(spent));
    equal_part.min(spent[next].saturating_add(unspent))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_a_minute(spent: [u64; 3], next: usize) -> u64 {
        time_limit(Duration::from_secs(60), &spent.map(Duration::from_secs), next).as_secs()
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
}
