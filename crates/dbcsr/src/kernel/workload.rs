//! The stacks that a kernel is timed on.

use std::fmt;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use rand::Rng;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::random::Random;

/// Keeps the element offsets of 80 x 80 blocks within 32 bits, with room to spare.
const MAX_STACK_SIZE: u32 = 100_000;

/// DBCSR's autotuner has 1,000 C blocks, and the last takes what is left of the stack: this many
/// entries with its unseeded `rand`. The length is fixed here, since all these atomic adds go to
/// one block, and 500 more of them slow a small kernel with short groups by up to a tenth.
const TUNING_LAST_RUN: u32 = 500;

/// Bounds the runs of a sampled workload, whose mean then reaches 32: twice that of DBCSR's autotuner.
const MAX_SAMPLED_RUN: f64 = 64.0;

/// The workloads that have names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum StandardWorkload {
    /// [`Workload::TUNING`].
    Tuning,
    /// [`Workload::LONG`].
    Long,
    /// [`Workload::SHORT`].
    Short,
}

impl StandardWorkload {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Tuning, Self::Long, Self::Short];

    /// The one that this workload is, if any.
    pub fn of(workload: Workload) -> Option<Self> {
        Self::ALL.into_iter().find(|standard| standard.workload() == workload)
    }

    /// As flags and files spell it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Its stack.
    pub fn workload(self) -> Workload {
        match self {
            Self::Tuning => Workload::TUNING,
            Self::Long => Workload::LONG,
            Self::Short => Workload::SHORT,
        }
    }
}

/// A stack's size and the lengths of its runs, the adjacent entries that share a C block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Workload {
    /// Products in the stack.
    pub stack_size: u32,
    /// The shortest run.
    pub run_min: u32,
    /// The longest run. Lengths are uniform between the two.
    pub run_max: u32,
}

impl Workload {
    /// What DBCSR's autotuner times.
    pub const TUNING: Self = Self { stack_size: 16_005, run_min: 4, run_max: 27 };
    /// A full CP2K stack with short runs.
    pub const LONG: Self = Self { stack_size: 30_000, run_min: 1, run_max: 7 };
    /// A small stack, which barely fills the GPU.
    pub const SHORT: Self = Self { stack_size: 4000, run_min: 1, run_max: 15 };
    /// The three that have names.
    pub const STANDARD: [Self; 3] = [Self::TUNING, Self::LONG, Self::SHORT];
    /// Their names, which [`StandardWorkload`] parses.
    pub const NAMES: [&str; 3] = *StandardWorkload::VARIANTS.as_array().expect("there are three");

    /// The span of real stacks, which is what the models learn from.
    pub const KNOWN_STACK_SIZES: RangeInclusive<u32> = 1000..=30_000;

    /// Refuses an empty or oversized stack, and an empty range of run lengths.
    pub fn new(stack_size: u32, run_min: u32, run_max: u32) -> Result<Self> {
        ensure!((1..=MAX_STACK_SIZE).contains(&stack_size), "stack size {stack_size} is outside 1..{MAX_STACK_SIZE}");
        ensure!(
            1 <= run_min && run_min <= run_max && run_max <= MAX_STACK_SIZE,
            "run lengths {run_min}..{run_max} are no range within 1..{MAX_STACK_SIZE}"
        );
        Ok(Self { stack_size, run_min, run_max })
    }

    /// A workload from the span of real ones: any known stack size, and mean runs of 1 to 32.
    pub fn sample(random: &mut Random) -> Self {
        // Both are log-uniform.
        let least = f64::from(*Self::KNOWN_STACK_SIZES.start());
        let most = f64::from(*Self::KNOWN_STACK_SIZES.end());
        let stack_size = (least * (most / least).powf(random.random())).round() as u32;
        let run_max = MAX_SAMPLED_RUN.powf(random.random()) as u32;
        Self { stack_size, run_min: 1, run_max }
    }

    /// The mean length of a run.
    pub fn mean_run(self) -> f32 {
        (self.run_min + self.run_max) as f32 / 2.0
    }

    /// The run lengths of one stack, which add up to its size.
    pub fn runs(self, random: &mut Random) -> Vec<u32> {
        let last_run = (self == Self::TUNING).then_some(TUNING_LAST_RUN);
        let mut left = self.stack_size - last_run.unwrap_or(0);
        let mut runs = Vec::new();
        while left > 0 {
            let length = random.random_range(self.run_min..=self.run_max).min(left);
            runs.push(length);
            left -= length;
        }
        if let Some(length) = last_run {
            runs.push(length);
        }
        runs
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match StandardWorkload::of(*self) {
            Some(standard) => f.pad(standard.name()),
            None => f.pad(&format!("{} entries in runs of {}..{}", self.stack_size, self.run_min, self.run_max)),
        }
    }
}

/// What a choice is made for: a weighted geometric mean of times.
#[derive(Clone, Debug, PartialEq)]
pub struct Blend {
    parts: Vec<(Workload, f32)>,
}

impl Blend {
    /// The standard workloads at 2:1:1.
    pub fn standard() -> Self {
        Self { parts: vec![(Workload::TUNING, 0.5), (Workload::LONG, 0.25), (Workload::SHORT, 0.25)] }
    }

    /// One workload alone.
    pub fn only(workload: Workload) -> Self {
        Self { parts: vec![(workload, 1.0)] }
    }

    /// Its workloads with their weights, which add up to 1.
    pub fn parts(&self) -> &[(Workload, f32)] {
        &self.parts
    }

    /// Its workloads.
    pub fn workloads(&self) -> Vec<Workload> {
        self.parts.iter().map(|(workload, _)| *workload).collect()
    }

    /// The workload that speeds are quoted on.
    pub fn main(&self) -> Workload {
        let (workload, _) = self.parts[0];
        workload
    }
}

impl fmt::Display for Blend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts[..] {
            [(workload, _)] => write!(f, "the workload \"{workload}\""),
            _ => f.write_str("the tuning, long and short workloads at 2:1:1"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_fill_the_stack_and_keep_their_range() {
        let mut random = crate::kernel::random(1, 0);
        let sampled: Vec<_> = (0..20).map(|_| Workload::sample(&mut random)).collect();
        for workload in sampled.into_iter().chain(Workload::STANDARD) {
            let runs = workload.runs(&mut random);
            assert_eq!(runs.iter().sum::<u32>(), workload.stack_size);
            // The run that fills the stack may be cut short.
            let drawn = runs.len() - 1 - usize::from(workload == Workload::TUNING);
            assert!(runs[..drawn].iter().all(|run| (workload.run_min..=workload.run_max).contains(run)));
        }
    }

    #[test]
    fn a_standard_workload_goes_by_its_name() {
        assert_eq!(Workload::STANDARD.map(|workload| workload.to_string()), ["tuning", "long", "short"]);
        assert_eq!("Long".parse::<StandardWorkload>().unwrap().workload(), Workload::LONG);
        assert_eq!(Workload::new(500, 1, 3).unwrap().to_string(), "500 entries in runs of 1..3");
    }

    #[test]
    fn every_tuning_stack_ends_in_the_same_long_run() {
        for seed in 0..20 {
            let runs = Workload::TUNING.runs(&mut crate::kernel::random(seed, 0));
            assert!(runs.last() == Some(&500) && (940..1060).contains(&runs.len()));
        }
    }
}
