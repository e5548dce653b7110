//! What became of the stacks, and samples of them.

use std::collections::HashMap;

use crate::protocol::{Request, Route, Sample, Sides, Tally};

/// The latest that are kept of each shape.
const SAMPLES_PER_SHAPE: usize = 2;
/// With their samples, they take at most 92 MB.
const MOST_SAMPLED_SHAPES: usize = 128;

/// One shape's stacks so far.
#[derive(Default)]
struct Sampling {
    seen: u64,
    kept: Vec<Sample>,
}

#[derive(Default)]
pub struct Ledger {
    tallies: HashMap<(Option<Sides>, Route), Tally>,
    samplings: HashMap<Sides, Sampling>,
}

impl Ledger {
    pub fn add(&mut self, new: Tally) {
        let Some(tally) = self.tallies.get_mut(&(new.sides, new.route)) else {
            self.tallies.insert((new.sides, new.route), new);
            return;
        };
        tally.stacks += new.stacks;
        tally.grouped += new.grouped;
        tally.flops += new.flops;
        tally.nanoseconds += new.nanoseconds;
    }

    /// Counts a stack, and says whether it is to be sampled. That makes its thread wait, so it gets rarer and rarer.
    pub fn is_due(&mut self, sides: Sides) -> bool {
        if self.samplings.len() == MOST_SAMPLED_SHAPES && !self.samplings.contains_key(&sides) {
            return false;
        }
        let sampling = self.samplings.entry(sides).or_default();
        sampling.seen += 1;
        sampling.seen.is_power_of_two()
    }

    pub fn keep(&mut self, sample: Sample) {
        let kept = &mut self.samplings.entry(sample.sides).or_default().kept;
        kept.insert(0, sample);
        kept.truncate(SAMPLES_PER_SHAPE);
    }

    pub fn into_request(self) -> Request {
        Request::Finish {
            tallies: self.tallies.into_values().collect(),
            samples: self.samplings.into_values().flat_map(|sampling| sampling.kept).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_samples_of_a_long_run_are_few_and_late() {
        let sides = Sides { m: 1, n: 2, k: 3 };
        let mut ledger = Ledger::default();
        for number in 1..=1000 {
            if ledger.is_due(sides) {
                ledger.keep(Sample { sides, offsets: vec![number] });
            }
        }
        let samples = [512, 256].map(|number| Sample { sides, offsets: vec![number] }).into();
        assert_eq!(ledger.into_request(), Request::Finish { tallies: Vec::new(), samples });
    }
}
