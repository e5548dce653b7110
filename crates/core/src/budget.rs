//! The limit of a run.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};

/// How much to measure, counting what earlier runs left in the same file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// For so long.
    Time(Duration),
    /// So many configurations, failures included.
    Measurements(usize),
}

/// A time above zero, as users write it.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let duration = humantime::parse_duration(text.trim()).ok().filter(|duration| !duration.is_zero());
    duration.context("write a time such as 90s, 10m or 1h30m")
}

impl Budget {
    /// What the first `round` of `rounds` equal rounds may spend together.
    pub fn until_round(self, round: u16, rounds: u16) -> Self {
        match self {
            Self::Measurements(all) => {
                let part = (all as u128 * u128::from(round)).div_ceil(rounds.into());
                Self::Measurements(part as usize)
            }
            Self::Time(all) => {
                let later_rounds = u32::from(rounds - round);
                Self::Time(all - all / u32::from(rounds) * later_rounds)
            }
        }
    }
}

impl FromStr for Budget {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(count @ 1..) = text.trim().parse() {
            return Ok(Self::Measurements(count));
        }
        let time = parse_duration(text).ok().map(Self::Time);
        time.context("write a time such as 90s or 10m, or a number of measurements such as 200")
    }
}

/// As [`FromStr`] reads it.
impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Measurements(count) => count.fmt(f),
            Self::Time(limit) => humantime::format_duration(*limit).fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_a_count_or_a_time_and_never_zero() {
        assert_eq!(" 200 ".parse::<Budget>().unwrap(), Budget::Measurements(200));
        assert_eq!("1m30s".parse::<Budget>().unwrap(), Budget::Time(Duration::from_secs(90)));
        for refused in ["0", "0s", "-3", "soon", ""] {
            assert!(refused.parse::<Budget>().is_err(), "{refused:?}");
        }
    }

    #[test]
    fn the_last_round_ends_with_the_whole_budget() {
        let rounds = |budget: &str| [1, 2, 3].map(|round| budget.parse::<Budget>().unwrap().until_round(round, 3));
        assert_eq!(rounds("100").map(|budget| budget.to_string()), ["34", "67", "100"]);
        assert_eq!(rounds("3m").map(|budget| budget.to_string()), ["1m", "2m", "3m"]);
    }
}
