//! Which cards have FP64 tensor cores, and how fast those are.

use anyhow::{Result, ensure};

use crate::kernel::{Device, Limits};

/// `mma` takes doubles from this compute capability on.
const LEAST_CAPABILITY: u32 = 80;
/// A multiprocessor with full FP64 units has 80 GFLOP/s or more, and one with the token two about 10. Its tensor cores
/// are no faster than those two.
const LEAST_FAST_GFLOPS: u32 = 30;

impl Limits {
    /// Whether the tensor-core kernels run at all.
    pub fn has_fp64_mma(&self) -> bool {
        self.capability >= LEAST_CAPABILITY
    }

    /// Whether they are worth searching.
    pub fn has_fast_fp64_mma(&self) -> bool {
        self.has_fp64_mma() && self.fp64_gflops >= LEAST_FAST_GFLOPS * self.multiprocessors
    }

    /// These limits, with the tensor cores' peak as the rate of arithmetic. By the data sheets it is twice the other on
    /// the A100 and the H100, and the same on later cards.
    pub(crate) fn with_tensor_peak(&self) -> Self {
        let factor = if matches!(self.capability, 80 | 90) { 2 } else { 1 };
        Self { fp64_gflops: factor * self.fp64_gflops, ..*self }
    }
}

impl Device {
    /// Refuses a card that lacks the instructions of the tensor-core kernels.
    pub fn ensure_fp64_mma(&self) -> Result<()> {
        let Self { name, limits } = self;
        let needs = format!("the tensor-core kernels need the FP64 mma instructions of sm_{LEAST_CAPABILITY} or newer");
        ensure!(!limits.is_amd(), "{needs}, and the {name} is AMD's");
        ensure!(limits.has_fp64_mma(), "{needs}, and the {name} is sm_{}", limits.capability);
        Ok(())
    }

    /// The same before a search, with a note if it will pass them over.
    pub(crate) fn announce_tensor_cores(&self) -> Result<()> {
        self.ensure_fp64_mma()?;
        if !self.limits.has_fast_fp64_mma() {
            log::info!(
                "The FP64 tensor cores of the {} are slow, so only DBCSR's five algorithms are searched.",
                self.name
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cards_with_full_fp64_units_count_as_fast() {
        let is_fast = |name| Device::named(name).unwrap().limits.has_fast_fp64_mma();
        assert!(["A100", "A30", "H100", "GH200", "B200"].into_iter().all(is_fast));
        assert!(!["V100", "A40", "L40S", "B300", "Mi250"].into_iter().any(is_fast));
    }

    #[test]
    fn a_card_without_the_instructions_is_told_why() {
        let refusal = |name| Device::named(name).unwrap().ensure_fp64_mma().unwrap_err().to_string();
        assert!(refusal("V100").ends_with("of sm_80 or newer, and the V100 is sm_70"));
        assert!(refusal("Mi250").ends_with("the Mi250 is AMD's"));
        assert!(Device::named("A40").unwrap().ensure_fp64_mma().is_ok());
    }
}
