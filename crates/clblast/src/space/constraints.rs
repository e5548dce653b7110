//! A device's limits together with the library's release.

use super::limits::Limits;
use super::slot::Slot;
use super::version::Version;

/// What a row has to keep to, beyond the rules of its family.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Constraints {
    pub limits: Limits,
    pub version: Version,
}

impl Constraints {
    /// Why a row cannot be used, if it cannot: a rule of its family, a limit, or a fault of the release.
    pub fn objection(self, slot: Slot, row: &[u32]) -> Option<String> {
        self.limits.objection(slot, row).or_else(|| self.version.objection(slot.family, row))
    }
}

/// Those parts of them that the user gives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Restrictions {
    /// The most work-items in a work-group.
    pub work_group: Option<u64>,
    /// The local memory.
    pub local_bytes: Option<u64>,
    /// The release that will use the rows.
    pub version: Option<Version>,
}

impl Restrictions {
    pub(crate) fn has_all_limits(&self) -> bool {
        self.work_group.is_some() && self.local_bytes.is_some()
    }

    /// The limits given, and `others` for the rest.
    pub(crate) fn limits_or(&self, others: Limits) -> Limits {
        let local_bytes = self.local_bytes.unwrap_or(others.local_bytes);
        match self.work_group {
            Some(work_group) => Limits::new(work_group, local_bytes),
            None => Limits { local_bytes, ..others },
        }
    }
}
