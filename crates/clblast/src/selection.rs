//! Which tables a command is about.

use anyhow::{Result, bail, ensure};

use crate::bench::can_run;
use crate::description::Description;
use crate::space::{Family, Precision, Slot, Workload};

/// Families and precisions. An empty list stands for all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The families that were named.
    pub families: Vec<Family>,
    /// The precisions that were named.
    pub precisions: Vec<Precision>,
}

impl Selection {
    /// Family by family.
    pub(crate) fn slots(&self) -> Vec<Slot> {
        let has_family = |slot: &Slot| self.families.is_empty() || self.families.contains(&slot.family);
        let has_precision = |slot: &Slot| self.precisions.is_empty() || self.precisions.contains(&slot.precision);
        Slot::all().filter(has_family).filter(has_precision).collect()
    }

    /// The same, but with only single precision unless others are named, as in the library's own tuners.
    pub(crate) fn single_by_default(&self) -> Self {
        let precisions = if self.precisions.is_empty() { vec![Precision::Single] } else { self.precisions.clone() };
        Self { families: self.families.clone(), precisions }
    }

    /// Those that can be run on a device. To name one that cannot is an error. With a user's sizes, only GEMM's are
    /// meant unless others are named.
    pub(crate) fn runnable(&self, local: &Description, workload: &Workload) -> Result<Vec<Slot>> {
        if let Some(family) = self.families.iter().find(|&&family| !can_run(family)) {
            bail!("{family} can be predicted but not measured here; CLBlast's own tuner for it is quick");
        }
        if let Some(precision) = self.precisions.iter().find(|precision| !local.precisions.contains(precision)) {
            bail!("{} does not compute in precision {precision}", local.device);
        }
        let mut slots = self.slots();
        slots.retain(|slot| can_run(slot.family) && local.precisions.contains(&slot.precision));
        if workload.is_standard() {
            return Ok(slots);
        }
        if self.families.is_empty() {
            slots.retain(|slot| slot.family.is_of_gemm());
        }
        ensure!(
            slots.iter().any(|slot| slot.family.is_of_gemm()),
            "--size is for xgemm, xgemm_direct and gemm_routine, and --families names none of them"
        );
        for slot in &slots {
            local.admit(workload, slot.precision)?;
        }
        Ok(slots)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{maple, workload};

    #[test]
    fn what_cannot_be_run_is_left_out_unless_it_is_named() {
        let local = maple();
        assert_eq!(Selection::default().slots().len(), 16 * 5);
        assert_eq!(Selection::default().runnable(&local, &Workload::default()).unwrap().len(), 13 * 2);
        assert_eq!(Selection::default().runnable(&local, &workload("8x8x8")).unwrap().len(), 3 * 2);

        let refusal = |selection: Selection| selection.runnable(&local, &workload("8x8x8")).unwrap_err().to_string();
        let invert = Selection { families: vec![Family::Invert], ..Selection::default() };
        assert!(refusal(invert).starts_with("invert can be predicted but not measured"));
        let copy = Selection { families: vec![Family::Copy], ..Selection::default() };
        assert!(refusal(copy).starts_with("--size is for xgemm"));
        let double = Selection { precisions: vec![Precision::Double], ..Selection::default() };
        assert_eq!(refusal(double), "Maple (ARM GPU) does not compute in precision 64");
    }
}
