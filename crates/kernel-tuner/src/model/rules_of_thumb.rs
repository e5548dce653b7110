//! What is expected of any GPU kernel before anything is known of it: a few hundred threads, whole warps, and powers
//! of two.
//!
//! The penalties are in warped merit. They steer a search's first choices, and it shrinks them as far as its
//! measurements lie close together.

use crate::space::Value;

/// The threads of a warp on NVIDIA's GPUs. AMD's wavefronts have as many, or twice that.
const WARP: f64 = 32.0;
/// The penalty for a block whose warps are all idle lanes, and in proportion for fewer.
const IDLE_LANES: f64 = 0.3;
/// The block that is expected to be best lies between the two usual ones, of 128 and 256 threads.
const USUAL_THREADS: f64 = 160.0;
/// The penalty for a block that is half or twice that. It grows with the square of the doublings.
const PER_DOUBLING: f64 = 0.016;
/// It stops growing here, at about 14 threads, since a few kernels want tiny blocks.
const MAX_FOR_THREADS: f64 = 0.2;
/// The penalty for each value that is no power of two, where its parameter has both kinds.
const NO_POWER_OF_TWO: f64 = 0.04;

pub(super) fn is_power_of_two(value: &Value) -> bool {
    value.whole().is_some_and(|value| value.count_ones() == 1)
}

pub(super) fn product(factors: &[usize], config: &[Value]) -> f64 {
    factors.iter().filter_map(|&parameter| config[parameter].number()).product()
}

/// The fraction of its warps' lanes that a block of so many threads uses.
pub(super) fn lane_use(threads: f64) -> f64 {
    threads / ((threads / WARP).ceil() * WARP)
}

/// The parameters of one space that the rules apply to.
#[derive(Clone, Debug)]
pub(super) struct RulesOfThumb {
    /// The sides of the block; none if it does not vary.
    pub sides: Vec<usize>,
    /// Those that have both powers of two and other values.
    pub mixed: Vec<usize>,
}

impl RulesOfThumb {
    /// 0 for a configuration that keeps all of them, and else less.
    pub fn warped_merit(&self, config: &[Value]) -> f32 {
        let odd_values = self.mixed.iter().filter(|&&parameter| !is_power_of_two(&config[parameter])).count();
        let mut penalty = NO_POWER_OF_TWO * odd_values as f64;
        let threads = product(&self.sides, config);
        if !self.sides.is_empty() && threads.is_normal() && threads > 0.0 {
            penalty += IDLE_LANES * (1.0 - lane_use(threads));
            penalty += (PER_DOUBLING * (threads / USUAL_THREADS).log2().powi(2)).min(MAX_FOR_THREADS);
        }
        -penalty as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::config;

    #[test]
    fn each_rule_adds_its_penalty() {
        let rules = RulesOfThumb { sides: vec![0, 1], mixed: vec![2] };
        // 80 threads are one doubling from the usual, and leave 16 of 96 lanes idle: 0.016 + 0.3 / 6.
        // 8 threads are past the cap, and leave three quarters idle: 0.2 + 0.225.
        for (values, penalty) in [([32, 5, 4], 0.0), ([32, 5, 3], 0.04), ([16, 5, 4], 0.066), ([8, 1, 4], 0.425)] {
            assert!((rules.warped_merit(&config(&values)) + penalty).abs() < 1e-6, "{values:?}");
        }
    }
}
