//! The problems on which the rows of one table are timed and checked.

use super::problem::{Problem, problems};
use crate::space::{Family, Slot, WeightedSize, Workload};

/// Without a user's sizes, the whole of GEMM is timed on cubes of these edges, which lie on both sides of most
/// thresholds. Each is called so often that it has as much work as the others.
const MIXED_CUBES: [usize; 3] = [256, 512, 1024];

/// A problem, and its part in a row's time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Timed {
    pub problem: Problem,
    /// 0 for one that is only reported.
    pub weight: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Trial {
    pub slot: Slot,
    /// A row's time is the weighted mean over these.
    pub timed: Vec<Timed>,
    /// A row must be right on these too.
    pub untimed: Vec<Problem>,
}

fn mixed_cubes() -> Vec<Timed> {
    let largest = MIXED_CUBES[MIXED_CUBES.len() - 1];
    MIXED_CUBES.map(|edge| Timed { problem: Problem::cube(edge), weight: (largest / edge).pow(3) as f64 }).into()
}

impl Trial {
    /// A workload counts for GEMM's tables only, whose standard size is then timed too, with no weight. The family must
    /// be one that can be run.
    pub fn new(slot: Slot, workload: &Workload) -> Self {
        let (&standard, others) = problems(slot.family).split_first().expect("the family can be run");
        let Workload { sizes, layout, transposes } = workload;
        let of_user = |&WeightedSize { size, weight }: &WeightedSize| Timed {
            problem: Problem::Gemm { size, layout: *layout, transposes: *transposes },
            weight,
        };
        let mut timed = if slot.family.is_of_gemm() && !workload.is_standard() {
            sizes.iter().map(of_user).collect()
        } else if slot.family == Family::GemmRoutine {
            mixed_cubes()
        } else {
            vec![Timed { problem: standard, weight: 1.0 }]
        };
        if timed.iter().all(|timed| timed.problem != standard) {
            timed.push(Timed { problem: standard, weight: 0.0 });
        }
        Self { slot, timed, untimed: others.into() }
    }

    /// Of one problem.
    pub fn only(slot: Slot, problem: Problem) -> Self {
        Self { slot, timed: vec![Timed { problem, weight: 1.0 }], untimed: Vec::new() }
    }

    /// The part that a search needs.
    pub fn weighted_part(&self) -> Self {
        let timed = self.timed.iter().copied().filter(|timed| timed.weight > 0.0).collect();
        Self { slot: self.slot, timed, untimed: Vec::new() }
    }

    pub fn is_standard(&self, problem: Problem) -> bool {
        problems(self.slot.family).first() == Some(&problem)
    }

    /// The weighted mean of a time for each timed problem.
    pub fn mean(&self, milliseconds: impl IntoIterator<Item = f64>) -> f64 {
        let weighted: f64 = self.timed.iter().zip(milliseconds).map(|(timed, time)| timed.weight * time).sum();
        weighted / self.timed.iter().map(|timed| timed.weight).sum::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::workload;

    #[test]
    fn the_standard_size_is_timed_beside_the_users_but_has_no_weight() {
        let trial = Trial::new(Slot::single(Family::Xgemm), &workload("8x8x8:3,16x8x8"));
        assert!(trial.is_standard(trial.timed[2].problem));
        // (3 * 1 + 5) / 4.
        assert_eq!(trial.mean([1.0, 5.0, 100.0]), 2.0);
        assert_eq!(trial.weighted_part().timed.len(), 2);

        assert_eq!(Trial::new(Slot::single(Family::Xgemm), &workload("1024x1024x1024")).timed.len(), 1);
        assert_eq!(Trial::new(Slot::single(Family::Xaxpy), &workload("8x8x8")).timed.len(), 1);
    }
}
