//! The stacks that a kernel is timed on, and how many streams launch them.

use std::fmt;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use rand::Rng;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumString, IntoEnumIterator, IntoStaticStr, VariantNames};

use super::random::Random;

/// Keeps the element offsets of 80 x 80 blocks within 32 bits, with room to spare.
pub(crate) const MAX_STACK_SIZE: u32 = 100_000;

/// Generating a stack takes time and memory for each of them.
const MAX_INNER_BLOCKS: u32 = 4_000_000;

/// A GPU runs at most this many kernels at once.
const MAX_STREAMS: u32 = 128;

/// Bounds the runs of a sampled random stack, whose mean then reaches 32: twice that of DBCSR's autotuner.
const MAX_SAMPLED_RUN: u32 = 64;

/// One sampled workload in so many is a random stack, so that the autotuner's kind stays known at any size.
const RANDOM_STACK_RARITY: u32 = 5;

/// The fills of sampled matrices, from a dense one to that of a large system in linear scaling.
const SAMPLED_FILLS: [u8; 4] = [100, 60, 30, 15];

/// The streams of a sampled workload. One comes twice, since it differs most from the others.
const SAMPLED_STREAMS: [u16; 6] = [1, 1, 2, 4, 8, Workload::MOST_KNOWN_STREAMS];

/// The workloads that have names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum StandardWorkload {
    /// [`Workload::TUNING`].
    Tuning,
    /// [`Workload::LONG`].
    Long,
    /// [`Workload::SHORT`].
    Short,
    /// [`Workload::FULL`].
    Full,
    /// [`Workload::LONE`].
    Lone,
    /// [`Workload::SMALL`].
    Small,
}

impl StandardWorkload {
    /// The one that this workload is, if any.
    pub fn of(workload: Workload) -> Option<Self> {
        Self::iter().find(|standard| standard.workload() == workload)
    }

    /// As flags and files spell it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Its stacks.
    pub fn workload(self) -> Workload {
        match self {
            Self::Tuning => Workload::TUNING,
            Self::Long => Workload::LONG,
            Self::Short => Workload::SHORT,
            Self::Full => Workload::FULL,
            Self::Lone => Workload::LONE,
            Self::Small => Workload::SMALL,
        }
    }
}

/// Where a workload's stacks come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum StackKind {
    /// Each product draws its blocks of A and B at random, as in DBCSR's autotuner.
    #[default]
    Random,
    /// A multiplication of block-sparse matrices, in the order in which DBCSR would send it.
    Generated,
    /// A user's file. The workload's other fields sum it up.
    Recorded,
}

/// Stacks of one kind and size, and the streams that launch them at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Workload {
    /// Products in a stack.
    pub stack_size: u32,
    /// The shortest run of adjacent products that share a C block.
    pub run_min: u32,
    /// The longest run. A random stack's lengths are uniform between the two; for the others only the mean counts.
    pub run_max: u32,
    /// Where the stacks come from.
    #[serde(default)]
    pub kind: StackKind,
    /// The share of the blocks of A and B that are set. Random stacks have 100.
    #[serde(default = "dense")]
    pub fill_percent: u8,
    /// How many launch at once.
    #[serde(default = "one_stream")]
    pub streams: u16,
}

const fn dense() -> u8 {
    100
}

const fn one_stream() -> u16 {
    1
}

/// A whole number whose logarithm is uniform.
fn log_uniform(range: RangeInclusive<u32>, random: &mut Random) -> u32 {
    let least = f64::from(*range.start());
    let most = f64::from(*range.end());
    (least * (most / least).powf(random.random())).round() as u32
}

impl Workload {
    /// What DBCSR's autotuner times.
    pub const TUNING: Self = Self::random(16_005, 4, 27);
    /// A long random stack with short runs.
    pub const LONG: Self = Self::random(30_000, 1, 7);
    /// A short random stack, which barely fills the GPU.
    pub const SHORT: Self = Self::random(4000, 1, 15);
    /// What DBCSR's threads send in a large multiplication.
    pub const FULL: Self = Self::generated(30_000, 20, 60, Self::USUAL_STREAMS);
    /// The same from a single thread.
    pub const LONE: Self = Self { streams: 1, ..Self::FULL };
    /// What the threads send for small dense matrices.
    pub const SMALL: Self = Self::generated(2000, 16, 100, Self::USUAL_STREAMS);
    /// Those with names that are lone random stacks. Version 1 of the observations has no others.
    pub const RANDOM: [Self; 3] = [Self::TUNING, Self::LONG, Self::SHORT];
    /// All that have names.
    pub const STANDARD: [Self; 6] = [Self::TUNING, Self::LONG, Self::SHORT, Self::FULL, Self::LONE, Self::SMALL];
    /// Their names, which [`StandardWorkload`] parses.
    pub const NAMES: [&str; 6] = *StandardWorkload::VARIANTS.as_array().expect("there are six");

    /// As many as the driver gives queues of their own. More overlap little better.
    pub const USUAL_STREAMS: u16 = 8;
    /// The most that the models learn from.
    pub const MOST_KNOWN_STREAMS: u16 = 16;
    /// The sizes that they learn from.
    pub const KNOWN_STACK_SIZES: RangeInclusive<u32> = 500..=30_000;
    /// The same for random stacks.
    pub const KNOWN_RANDOM_STACK_SIZES: RangeInclusive<u32> = 1000..=30_000;
    /// The mean runs of the generated stacks that the models learn from.
    pub const KNOWN_RUNS: RangeInclusive<u32> = 1..=128;

    const fn random(stack_size: u32, run_min: u32, run_max: u32) -> Self {
        Self { stack_size, run_min, run_max, kind: StackKind::Random, fill_percent: dense(), streams: one_stream() }
    }

    const fn generated(stack_size: u32, mean_run: u32, fill_percent: u8, streams: u16) -> Self {
        Self { stack_size, run_min: mean_run, run_max: mean_run, kind: StackKind::Generated, fill_percent, streams }
    }

    /// A lone random stack. Refuses an empty or oversized one, and an empty range of run lengths.
    pub fn new(stack_size: u32, run_min: u32, run_max: u32) -> Result<Self> {
        Self::random(stack_size, run_min, run_max).checked()
    }

    /// Refuses one that no stack can have.
    pub fn checked(self) -> Result<Self> {
        let Self { stack_size, run_min, run_max, fill_percent, streams, .. } = self;
        ensure!((1..=MAX_STACK_SIZE).contains(&stack_size), "stack size {stack_size} is outside 1..{MAX_STACK_SIZE}");
        ensure!(
            1 <= run_min && run_min <= run_max && run_max <= MAX_STACK_SIZE,
            "run lengths {run_min}..{run_max} are no range within 1..{MAX_STACK_SIZE}"
        );
        self.with_fill(fill_percent.into())?;
        ensure!(
            self.kind != StackKind::Generated || self.inner_blocks() <= MAX_INNER_BLOCKS,
            "runs of {} at a fill of {fill_percent}% take a matrix of over {MAX_INNER_BLOCKS} blocks a row",
            self.mean_run()
        );
        self.with_streams(streams.into())
    }

    /// The same stacks on so many streams.
    pub fn with_streams(self, streams: u32) -> Result<Self> {
        ensure!((1..=MAX_STREAMS).contains(&streams), "a count of {streams} streams is outside 1..{MAX_STREAMS}");
        Ok(Self { streams: streams as u16, ..self })
    }

    /// The same for matrices with this share of their blocks set.
    pub fn with_fill(self, percent: u32) -> Result<Self> {
        ensure!((1..=100).contains(&percent), "a fill of {percent}% is outside 1..100");
        Ok(Self { fill_percent: percent as u8, ..self })
    }

    /// A workload from the span that the models are to know.
    pub fn sample(random: &mut Random) -> Self {
        if random.random_ratio(1, RANDOM_STACK_RARITY) {
            let stack_size = log_uniform(Self::KNOWN_RANDOM_STACK_SIZES, random);
            return Self::random(stack_size, 1, log_uniform(1..=MAX_SAMPLED_RUN, random));
        }
        Self::generated(
            log_uniform(Self::KNOWN_STACK_SIZES, random),
            log_uniform(Self::KNOWN_RUNS, random),
            *SAMPLED_FILLS.choose(random).expect("there are fills"),
            *SAMPLED_STREAMS.choose(random).expect("there are streams"),
        )
    }

    /// Whether [`Self::sample`] draws its like.
    pub fn is_like_samples(self) -> bool {
        if self.kind == StackKind::Random {
            let is_known_size = Self::KNOWN_RANDOM_STACK_SIZES.contains(&self.stack_size);
            return self.streams == 1 && is_known_size && self.run_min + self.run_max <= 1 + MAX_SAMPLED_RUN;
        }
        Self::KNOWN_STACK_SIZES.contains(&self.stack_size) && Self::KNOWN_RUNS.contains(&(self.mean_run() as u32))
    }

    /// Whether it is one random stack that has the GPU to itself, as in DBCSR's autotuner.
    pub fn is_lone_random(self) -> bool {
        self.kind == StackKind::Random && self.streams == 1
    }

    /// The lone random stack that is most like it: what all streams launch at once, up to a full stack.
    pub fn as_lone_random(self) -> Self {
        let at_once = (self.stack_size * u32::from(self.streams)).min(Self::LONG.stack_size);
        Self::random(at_once.max(self.stack_size), self.run_min, self.run_max)
    }

    /// The mean length of a run.
    pub fn mean_run(self) -> f32 {
        (self.run_min + self.run_max) as f32 / 2.0
    }

    /// The blocks along the inner dimension that give a C block its mean run. A product needs two blocks to be set.
    pub fn inner_blocks(self) -> u32 {
        let fill = f32::from(self.fill_percent) / 100.0;
        (self.mean_run().min(self.stack_size as f32) / (fill * fill)).round() as u32
    }

    /// About how many different blocks of A a stack reads, and as many of B, if it is not a random one.
    pub fn distinct_blocks(self) -> f32 {
        let stack_size = self.stack_size as f32;
        // C is square, and a run takes the share `fill` of a block row of A.
        let rows = (stack_size / self.mean_run()).sqrt();
        let blocks_per_row = self.mean_run() * 100.0 / f32::from(self.fill_percent);
        (rows * blocks_per_row).min(stack_size)
    }

    /// In words, whether it has a name or not.
    pub fn describe(self) -> String {
        let Self { stack_size, run_min, run_max, fill_percent, streams, .. } = self;
        let mean_run = self.mean_run();
        let stacks = match self.kind {
            StackKind::Random => format!("{stack_size} entries in runs of {run_min}..{run_max}"),
            StackKind::Generated => format!("{stack_size} entries in runs of {mean_run}, {fill_percent}% fill"),
            StackKind::Recorded => format!("recorded stacks of {stack_size} entries"),
        };
        match streams {
            _ if self.is_lone_random() => stacks,
            1 => format!("{stacks}, 1 stream"),
            _ => format!("{stacks}, {streams} streams"),
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match StandardWorkload::of(*self) {
            Some(standard) => f.pad(standard.name()),
            None => f.pad(&self.describe()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_standard_workload_goes_by_its_name() {
        assert_eq!(Workload::STANDARD.map(|workload| workload.to_string()), Workload::NAMES);
        assert_eq!("Long".parse::<StandardWorkload>().unwrap().workload(), Workload::LONG);
        assert_eq!(Workload::new(500, 1, 3).unwrap().to_string(), "500 entries in runs of 1..3");
        let on_four = Workload::FULL.with_streams(4).unwrap();
        assert_eq!(on_four.to_string(), "30000 entries in runs of 20, 60% fill, 4 streams");
    }

    #[test]
    fn samples_are_valid_and_of_both_kinds() {
        let mut random = crate::kernel::random(1, 0);
        let samples: Vec<Workload> = (0..200).map(|_| Workload::sample(&mut random)).collect();
        assert!(samples.iter().all(|sample| sample.checked().is_ok() && sample.is_like_samples()));
        assert!((20..60).contains(&samples.iter().filter(|sample| sample.is_lone_random()).count()));
    }

    #[test]
    fn the_lone_stand_in_holds_what_all_streams_launch_up_to_a_full_stack() {
        let sizes = [Workload::SMALL, Workload::FULL].map(|workload| workload.as_lone_random().stack_size);
        assert_eq!(sizes, [16_000, 30_000]);
        let oversized = Workload::new(90_000, 1, 7).unwrap();
        assert_eq!(oversized.as_lone_random(), oversized);
    }

    #[test]
    fn a_stored_workload_without_the_later_fields_is_a_lone_random_stack() {
        let stored = r#"{"stack_size": 16005, "run_min": 4, "run_max": 27}"#;
        assert_eq!(serde_json::from_str::<Workload>(stored).unwrap(), Workload::TUNING);
    }
}
