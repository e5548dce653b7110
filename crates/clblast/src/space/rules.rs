//! Which rows are legal. The library checks none of a family's rules, and computes wrong results
//! with a row that breaks one.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{Family, Row, Slot};

/// No device has work-groups larger than this, and it keeps the products below from overflowing.
const MAX_VALUE: u32 = 8192;
const FLAGS: [&str; 11] =
    ["GEMMK", "LOCALPAD", "PADA", "PADB", "PADTRA_PAD", "SA", "SB", "STRM", "STRN", "TRA_PAD", "TRA_SHUFFLE"];
/// These choose an OpenCL vector type.
const WIDTHS: [&str; 9] = ["COPY_VW", "TRA_WPT", "VW", "VW2", "VW3", "VWM", "VWMD", "VWN", "VWND"];

/// What a device allows one work-group, or what a row asks of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Work-items in all.
    pub work_group: u64,
    /// Work-items along the first two dimensions.
    pub work_items: [u64; 2],
    /// LocalDevice memory.
    pub local_bytes: u64,
}

impl Limits {
    /// Anything goes.
    pub const NONE: Self = Self::new(u64::MAX, u64::MAX);

    /// With no narrower limit on a single dimension.
    pub const fn new(work_group: u64, local_bytes: u64) -> Self {
        Self { work_group, work_items: [work_group; 2], local_bytes }
    }

    /// What a row needs. It must obey [`broken_rule`].
    pub(crate) fn needed(slot: Slot, row: &[u32]) -> Self {
        let v = |name: &str| value(slot.family, row, name);
        let (work_items, elements) = match slot.family {
            Family::Copy => ([v("COPY_DIMX"), v("COPY_DIMY")], 0),
            Family::GemmRoutine => ([1, 1], 0),
            Family::Invert => ([4, 4], 16 * (16 + v("LOCALPAD"))),
            Family::Pad => ([v("PAD_DIMX"), v("PAD_DIMY")], 0),
            Family::Padtranspose => {
                let side = v("PADTRA_TILE") * v("PADTRA_WPT");
                ([v("PADTRA_TILE"); 2], side * (side + v("PADTRA_PAD")))
            }
            Family::Transpose => {
                ([v("TRA_DIM"); 2], v("TRA_WPT").pow(2) * v("TRA_DIM") * (v("TRA_DIM") + v("TRA_PAD")))
            }
            Family::TrsvRoutine => ([v("TRSV_BLOCK_SIZE"), 1], 0),
            Family::Xaxpy => ([v("WGS"), 1], 0),
            Family::Xconvgemm | Family::XgemmDirect => {
                ([v("MDIMCD"), v("NDIMCD")], v("WGD") * (2 * v("WGD") + v("PADA") + v("PADB")))
            }
            Family::Xdot => ([v("WGS1").max(v("WGS2")), 1], v("WGS1").max(v("WGS2"))),
            Family::Xgemm => ([v("MDIMC"), v("NDIMC")], v("KWG") * (v("SA") * v("MWG") + v("SB") * v("NWG"))),
            Family::Xgemv => ([v("WGS1"), 1], v("WGS1")),
            Family::XgemvFast => ([v("WGS2"), 1], v("WGS2")),
            Family::XgemvFastRot => ([v("WGS3"), 1], v("WGS3") * (1 + v("WPT3"))),
            Family::Xger => ([v("WGS1"), v("WGS2")], 0),
        };
        let local_bytes = elements * u64::from(slot.precision.bytes());
        Self { work_group: work_items[0] * work_items[1], work_items, local_bytes }
    }

    /// The larger work-group and the larger memory of the two.
    pub(crate) fn widened(self, other: Self) -> Self {
        Self::new(self.work_group.max(other.work_group), self.local_bytes.max(other.local_bytes))
    }

    /// Why a row cannot run within these limits, if it cannot: a rule of its family, or a limit.
    pub fn objection(self, slot: Slot, row: &[u32]) -> Option<String> {
        broken_rule(slot.family, row).or_else(|| {
            let Self { work_group, work_items: [x, y], local_bytes } = Self::needed(slot, row);
            if work_group > self.work_group || x > self.work_items[0] || y > self.work_items[1] {
                return Some(format!("the device does not allow a work-group of {x} x {y}"));
            }
            (local_bytes > self.local_bytes)
                .then(|| format!("it needs {local_bytes} bytes of local memory, of {}", self.local_bytes))
        })
    }
}

fn value(family: Family, row: &[u32], name: &str) -> u64 {
    row[family.names().position(|own| own == name).expect("rules name their family's parameters")].into()
}

/// The first rule of its family that a row breaks, on any device.
pub(crate) fn broken_rule(family: Family, row: &[u32]) -> Option<String> {
    for (name, &value) in family.names().zip(row) {
        let allowed = match value {
            _ if family == Family::GemmRoutine => true,
            _ if FLAGS.contains(&name) => value <= 1,
            _ if WIDTHS.contains(&name) => value.is_power_of_two() && value <= 16,
            // Its reduction halves the work-group at each step.
            _ if family == Family::Xdot => value.is_power_of_two() && value <= MAX_VALUE,
            _ => (1..=MAX_VALUE).contains(&value),
        };
        if !allowed {
            return Some(format!("{name} cannot be {value}"));
        }
    }
    let v = |name: &str| value(family, row, name);
    // The product of `factors`, divided by `divisor` if there is one, must divide `whole`.
    let divides = |factors: &[&str], divisor: Option<&str>, whole: &str| {
        let (product, by) = (factors.iter().map(|name| v(name)).product::<u64>(), divisor.map_or(1, v));
        let divisor = || divisor.map_or(String::new(), |name| format!("/{name}"));
        (product % by != 0 || v(whole) % (product / by) != 0)
            .then(|| format!("{}{} must divide {whole}", factors.join("*"), divisor()))
    };
    let fixed = |values: &[(&str, u64)]| {
        values.iter().find(|&&(name, value)| v(name) != value).map(|(name, value)| format!("{name} must be {value}"))
    };
    match family {
        Family::Invert => fixed(&[("INTERNAL_BLOCK_SIZE", 16), ("TMMWGSX", 4), ("TMMWGSY", 4)]),
        Family::XgemvFast => divides(&["VW2"], None, "WPT2"),
        Family::XgemvFastRot => divides(&["VW3"], None, "WPT3").or_else(|| divides(&["WPT3"], None, "WGS3")),
        Family::Xconvgemm | Family::XgemmDirect => {
            [&["KWID"][..], &["MDIMCD", "VWMD"], &["MDIMAD", "VWMD"], &["NDIMCD", "VWND"], &["NDIMBD", "VWND"]]
                .iter()
                .find_map(|factors| divides(factors, None, "WGD"))
                .or_else(|| ["MDIMAD", "NDIMBD"].iter().find_map(|by| divides(&["MDIMCD", "NDIMCD"], Some(by), "WGD")))
        }
        Family::Xgemm => divides(&["KWI"], None, "KWG")
            .or_else(|| ["MDIMC", "MDIMA"].iter().find_map(|side| divides(&[side, "VWM"], None, "MWG")))
            .or_else(|| ["NDIMC", "NDIMB"].iter().find_map(|side| divides(&[side, "VWN"], None, "NWG")))
            .or_else(|| {
                let broken = if v("GEMMK") == 0 {
                    let loads = ["MDIMA", "NDIMB"].iter().find_map(|by| divides(&["MDIMC", "NDIMC"], Some(by), "KWG"));
                    loads.or_else(|| fixed(&[("KREG", 1)]))
                } else {
                    divides(&["VWN"], None, "KREG")
                        .or_else(|| fixed(&[("MDIMA", v("MDIMC")), ("NDIMB", v("NDIMC")), ("KWG", 1)]))
                        .or_else(|| fixed(&[("SA", 0), ("SB", 0), ("STRM", 0), ("STRN", 0)]))
                };
                broken.map(|rule| format!("with GEMMK={}, {rule}", v("GEMMK")))
            }),
        _ => None,
    }
}

/// A release of CLBlast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub struct Version([u32; 3]);

impl Version {
    /// The first with today's parameter names.
    pub const OLDEST: Self = Self([1, 4, 0]);
    /// The last that gets a legal row wrong. It stands in for a version that cannot be told.
    pub const LAST_FAULTY: Self = Self([1, 6, 2]);
    /// The newest that these rules were checked against.
    pub const NEWEST: Self = Self([1, 7, 0]);

    /// Whether this release has the family's parameters.
    pub fn has(self, family: Family) -> bool {
        family != Family::Xconvgemm || self >= Self([1, 5, 1])
    }

    /// Why this release gets a legal row wrong, if it does; from the library's change log.
    pub fn objection(self, family: Family, row: &[u32]) -> Option<String> {
        let v = |name| value(family, row, name);
        if family != Family::Xgemm || v("GEMMK") == 0 {
            return None;
        }
        if self < Self([1, 5, 0]) {
            return Some("CLBlast before 1.5.0 has faults in the GEMMK=1 kernel".into());
        }
        (self <= Self::LAST_FAULTY && v("MWG") != v("NWG"))
            .then(|| "CLBlast before 1.6.3 computes wrong products with GEMMK=1 unless MWG equals NWG".into())
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A package's revision follows a hyphen, as in 1.5.3-3.
        let release = text.trim().trim_start_matches(['v', 'V']).split('-').next().unwrap_or_default();
        let version = match release.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[major, minor]) => Some(Self([major, minor, 0])),
            Ok(&[major, minor, patch]) => Some(Self([major, minor, patch])),
            _ => None,
        };
        let version = version.context("write a version such as 1.5.3")?;
        ensure!(version >= Self::OLDEST, "releases before {} have other parameters", Self::OLDEST);
        Ok(version)
    }
}

impl Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}.{}", self.0[0], self.0[1], self.0[2])
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

/// What a row has to keep to, beyond the rules of its family.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Constraints {
    pub limits: Limits,
    pub version: Version,
}

impl Constraints {
    pub fn objection(self, slot: Slot, row: &[u32]) -> Option<String> {
        self.limits.objection(slot, row).or_else(|| self.version.objection(slot.family, row))
    }
}

/// What the user says of the device and the library.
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
    pub fn limits_or(&self, others: Limits) -> Limits {
        let local_bytes = self.local_bytes.unwrap_or(others.local_bytes);
        self.work_group.map_or(Limits { local_bytes, ..others }, |size| Limits::new(size, local_bytes))
    }
}

/// The rows of the tuner's complete stages that break no rule.
pub(crate) fn legal_stages(family: Family) -> impl Iterator<Item = Row> {
    family.complete_stages().into_iter().filter(move |row| broken_rule(family, row).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Precision;

    #[test]
    fn as_many_rows_are_legal_as_the_librarys_tuner_tries() {
        let legal = |family: Family| legal_stages(family).count();
        assert_eq!([Family::Xgemm, Family::XgemmDirect, Family::XgemvFast].map(legal), [578 + 407, 46, 30]);
    }

    #[test]
    fn local_memory_counts_the_size_of_an_element() {
        // 4 * 4 * 16 * (16 + 1) = 4352 elements.
        let objection = |precision| {
            Limits::new(256, 32768).objection(Slot { family: Family::Transpose, precision }, &[16, 1, 0, 4])
        };
        assert_eq!(objection(Precision::Single), None);
        assert_eq!(objection(Precision::Double).unwrap(), "it needs 34816 bytes of local memory, of 32768");
    }

    #[test]
    fn oblong_register_tiles_need_a_recent_release() {
        let row = [1, 4, 1, 1, 8, 8, 64, 8, 8, 32, 0, 0, 0, 0, 2, 2];
        let objects = |version: &str| version.parse::<Version>().unwrap().objection(Family::Xgemm, &row).is_some();
        assert_eq!(["1.5.3-3", "v1.6.2", "1.6.3", "1.7"].map(objects), [true, true, false, false]);
    }
}
