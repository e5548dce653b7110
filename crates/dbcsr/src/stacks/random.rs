//! The kind of stack that DBCSR's autotuner times: random blocks of A and B, in runs that each have their own C block.

use rand::Rng;

use super::stack::{Product, Stack};
use crate::kernel::features::OPERAND_BLOCKS;
use crate::kernel::{Random, Shape, Workload};

/// DBCSR's autotuner has 1,000 C blocks, and the last takes what is left of the stack: this many
/// entries with its unseeded `rand`. The length is fixed here, since all these atomic adds go to
/// one block, and 500 more of them slow a small kernel with short groups by up to a tenth.
const TUNING_LAST_RUN: u32 = 500;

/// The run lengths of one stack, which add up to its size.
fn runs(workload: Workload, random: &mut Random) -> Vec<u32> {
    let last_run = (Workload { streams: 1, ..workload } == Workload::TUNING).then_some(TUNING_LAST_RUN);
    let mut left = workload.stack_size - last_run.unwrap_or(0);
    let mut runs = Vec::new();
    while left > 0 {
        let length = random.random_range(workload.run_min..=workload.run_max).min(left);
        runs.push(length);
        left -= length;
    }
    runs.extend(last_run);
    runs
}

pub(super) fn stack(shape: Shape, workload: Workload, random: &mut Random) -> Stack {
    let mut pattern = Vec::with_capacity(workload.stack_size as usize);
    for (c, length) in (0..).zip(runs(workload, random)) {
        for _ in 0..length {
            let a = random.random_range(0..OPERAND_BLOCKS);
            let b = random.random_range(0..OPERAND_BLOCKS);
            pattern.push(Product { a, b, c });
        }
    }
    Stack::of_pattern(shape, pattern)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::random;

    #[test]
    fn runs_fill_the_stack_and_keep_their_range() {
        let mut random = random(1, 0);
        let sampled: Vec<_> = (0..20).map(|_| Workload::sample(&mut random).as_lone_random()).collect();
        for workload in sampled.into_iter().chain(Workload::RANDOM) {
            let runs = runs(workload, &mut random);
            assert_eq!(runs.iter().sum::<u32>(), workload.stack_size);
            // The run that fills the stack may be cut short.
            let drawn = runs.len() - 1 - usize::from(workload == Workload::TUNING);
            assert!(runs[..drawn].iter().all(|run| (workload.run_min..=workload.run_max).contains(run)));
        }
    }

    #[test]
    fn every_tuning_stack_ends_in_the_same_long_run() {
        for seed in 0..20 {
            let runs = runs(Workload::TUNING, &mut random(seed, 0));
            assert!(runs.last() == Some(&500) && (940..1060).contains(&runs.len()));
        }
    }
}
