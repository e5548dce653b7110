//! What is settled for one table before its first measurement.

use std::collections::BTreeSet;

use super::gemm_chooser::GemmChooser;
use super::ranked_chooser::RankedChooser;
use super::search::Chooser;
use crate::bench::Trial;
use crate::gemm::{Lattice, Prior};
use crate::model::{KnownDevice, Ranking};
use crate::space::{Family, GemmSize, Row, Slot, Workload};

/// Taken for a recording that does not give its device's. Few GPUs are more than ten times larger or smaller.
const USUAL_COMPUTE_UNITS: u32 = 16;
/// A kernel is tuned for the sizes that it would get if the threshold moved by up to this factor.
const THRESHOLD_MARGIN: u32 = 2;

/// The candidates of a table where no budget is given. A budget in time is divided in this proportion.
pub(super) fn usual_count(family: Family) -> usize {
    match family {
        Family::Xgemm => 60,
        Family::XgemmDirect => 36,
        // It has no candidates, but compiles both kernels twice.
        Family::GemmRoutine => 30,
        _ => 12,
    }
}

/// The part of a workload that a family is tuned for, given the library's `threshold`. Where one program multiplies
/// both tiny and huge matrices, neither kernel's row then suffers for sizes that the other will get.
pub(super) fn workload_of(family: Family, workload: &Workload, threshold: Option<u32>) -> Workload {
    let is_near = |size: GemmSize| match (family, threshold) {
        (Family::Xgemm, Some(threshold)) => size.edge() >= threshold / THRESHOLD_MARGIN,
        (Family::XgemmDirect, Some(threshold)) => size.edge() / THRESHOLD_MARGIN <= threshold,
        _ => true,
    };
    if family.is_of_gemm() { workload.part(is_near) } else { Workload::default() }
}

pub(super) struct Plan {
    pub ranking: Ranking,
    pub workload: Workload,
}

impl Plan {
    /// At the size of the library's tuner.
    pub fn standard(ranking: Ranking) -> Self {
        Self { ranking, workload: Workload::default() }
    }

    pub fn slot(&self) -> Slot {
        self.ranking.slot
    }

    /// Only for a family that can be run.
    pub fn trial(&self) -> Trial {
        Trial::new(self.slot(), &self.workload)
    }

    /// For GEMM's kernels, it goes beyond the ranking's rows if `lattice_for` gives it a lattice.
    pub fn chooser(
        &self,
        known: &KnownDevice,
        lattice_for: impl FnOnce(&Trial) -> Option<Lattice>,
        seed: u64,
    ) -> Box<dyn Chooser + '_> {
        if !self.slot().family.is_gemm_kernel() {
            return Box::new(RankedChooser::new(&self.ranking));
        }
        let trial = self.trial();
        let prior = Prior::new(&trial, known.device.device_type, known.compute_units.unwrap_or(USUAL_COMPUTE_UNITS));
        let mut chooser = GemmChooser::new(&self.ranking, prior, lattice_for(&trial), seed);
        chooser.excluded = faulty_rows(known, self.slot());
        Box::new(chooser)
    }
}

fn faulty_rows(known: &KnownDevice, slot: Slot) -> BTreeSet<Row> {
    let excluded = known.excluded.get(&slot).into_iter().flatten();
    excluded.filter(|(_, cause)| cause.is_fault()).map(|(row, _)| row.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::workload;

    #[test]
    fn each_kernel_gets_the_sizes_near_its_side_of_the_threshold_and_never_none() {
        let mixed = workload("32x32x32,1000x1000x1000,4096x4096x4096");
        let part = |family, workload: &Workload| workload_of(family, workload, Some(896));
        assert_eq!(part(Family::XgemmDirect, &mixed), workload("32x32x32,1000x1000x1000"));
        assert_eq!(part(Family::Xgemm, &mixed), workload("1000x1000x1000,4096x4096x4096"));
        assert_eq!(part(Family::GemmRoutine, &mixed), mixed);
        assert_eq!(part(Family::Xgemm, &workload("32x32x32")), workload("32x32x32"));
        assert!(part(Family::Copy, &mixed).is_standard());
    }
}
