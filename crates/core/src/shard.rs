//! One of several disjoint shares of a run.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

/// Share `I` of `N`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u16,
    count: u16,
}

impl Shard {
    /// Which one it is, counted from 0.
    pub fn index(self) -> usize {
        usize::from(self.number - 1)
    }

    /// How many there are.
    pub fn count(self) -> usize {
        self.count.into()
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.trim().parse().ok().zip(n.trim().parse().ok()));
        let (number, count) = numbers.filter(|(_, count)| *count > 0).context("write I/N, such as 2/8")?;
        ensure!((1..=count).contains(&number), "shares are counted from 1/{count} to {count}/{count}");
        Ok(Self { number, count })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}
