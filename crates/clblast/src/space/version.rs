//! The library's releases, and the legal rows that they get wrong.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};
use serde::Serialize;

use super::family::Family;
use super::parameter::Parameter::{GEMMK, MWG, NWG};

/// A release of CLBlast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

impl Version {
    /// The first with today's parameter names.
    pub(crate) const OLDEST: Self = Self::new(1, 4, 0);
    /// The first in which the GEMMK=1 kernel is right for square tiles.
    const FIRST_WITH_REGISTER_TILES: Self = Self::new(1, 5, 0);
    /// The first with parameters for `xconvgemm`.
    const FIRST_WITH_CONVGEMM: Self = Self::new(1, 5, 1);
    /// The last whose lookup gives an Adreno no architecture.
    pub(crate) const LAST_WITHOUT_ADRENOS: Self = Self::new(1, 5, 3);
    /// The last that gets a legal row wrong. It stands in for a version that cannot be told.
    pub const LAST_FAULTY: Self = Self::new(1, 6, 2);
    const FIRST_WITHOUT_FAULTS: Self = Self::new(1, 6, 3);
    /// The newest that these rules were checked against.
    pub(crate) const NEWEST: Self = Self::new(1, 7, 0);

    const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    /// Whether this release has the family's parameters.
    pub(crate) fn has(self, family: Family) -> bool {
        family != Family::Xconvgemm || self >= Self::FIRST_WITH_CONVGEMM
    }

    /// The first release that has a row's family, and gets the row right.
    pub(crate) fn first_for(family: Family, row: &[u32]) -> Self {
        let changes =
            [Self::OLDEST, Self::FIRST_WITH_REGISTER_TILES, Self::FIRST_WITH_CONVGEMM, Self::FIRST_WITHOUT_FAULTS];
        let is_right = |release: &Self| release.has(family) && release.objection(family, row).is_none();
        changes.into_iter().find(is_right).expect("the last of them gets every row right")
    }

    /// The last patch that this minor release may get.
    pub(crate) fn last_patch(self) -> Self {
        Self { patch: 99, ..self }
    }

    /// 10603 for 1.6.3.
    pub(crate) fn as_number(self) -> u64 {
        u64::from(self.major) * 10_000 + u64::from(self.minor) * 100 + u64::from(self.patch)
    }

    /// Why this release gets a legal row wrong, if it does; from the library's change log.
    pub(crate) fn objection(self, family: Family, row: &[u32]) -> Option<String> {
        if family != Family::Xgemm || family.value(row, GEMMK) == 0 {
            return None;
        }
        if self < Self::FIRST_WITH_REGISTER_TILES {
            return Some("CLBlast before 1.5.0 has faults in the GEMMK=1 kernel".into());
        }
        if self <= Self::LAST_FAULTY && family.value(row, MWG) != family.value(row, NWG) {
            return Some("CLBlast before 1.6.3 computes wrong products with GEMMK=1 unless MWG equals NWG".into());
        }
        None
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A package's revision follows a hyphen, as in 1.5.3-3.
        let release = text.trim().trim_start_matches(['v', 'V']).split('-').next().unwrap_or_default();
        let numbers: Result<Vec<u32>, _> = release.split('.').map(str::parse).collect();
        let version = match numbers.as_deref() {
            Ok(&[major, minor]) => Self::new(major, minor, 0),
            Ok(&[major, minor, patch]) => Self::new(major, minor, patch),
            _ => bail!("write a version such as 1.5.3"),
        };
        ensure!(version >= Self::OLDEST, "releases before {} have other parameters", Self::OLDEST);
        Ok(version)
    }
}

impl Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn oblong_register_tiles_need_a_recent_release() {
        let row = Family::Xgemm.row(&[(GEMMK, 1), (MWG, 64), (NWG, 32)]);
        let objects = |version: &str| version.parse::<Version>().unwrap().objection(Family::Xgemm, &row).is_some();
        assert_eq!(["1.5.3-3", "v1.6.2", "1.6.3", "1.7"].map(objects), [true, true, false, false]);
        assert_eq!(Version::first_for(Family::Xgemm, &row).as_number(), 10603);
        assert_eq!(Version::first_for(Family::Xgemv, &[32, 1]), Version::OLDEST);
    }
}
