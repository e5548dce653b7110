//! The conditions of a measurement, and when two measurements may be pooled.

use std::fmt;
use std::sync::Once;

use serde::{Deserialize, Serialize};

use super::device::Device;

/// How a hash starts that also depends on the order of the files and on their blanks. Older files have such hashes, and
/// the built-in kernels, which are one fixed text, still do. A letter keeps spreadsheets from taking it for a number.
const OLD_HASH: [char; 2] = ['h', 'H'];
/// How one starts that depends on neither.
const NEW_HASH: [char; 2] = ['s', 'S'];

/// Whose kernels were measured. Times of different sets are not comparable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelSet {
    /// `builtin` or `tensor` for ours, `dbcsr` for DBCSR's, or the user's choice.
    pub name: String,
    /// A hash of the source; empty where unknown.
    pub hash: String,
}

impl KernelSet {
    /// The name of the kernels in this program.
    pub const BUILTIN: &str = "builtin";
    /// The name of those together with the tensor-core kernels.
    pub const TENSOR: &str = "tensor";
    /// The name of DBCSR's kernels.
    pub const DBCSR: &str = "dbcsr";
    /// The name of other kernels, unless the user gives one.
    pub const CUSTOM: &str = "custom";

    /// Whether it has the tensor-core kernels.
    pub fn is_tensor(&self) -> bool {
        self.name.eq_ignore_ascii_case(Self::TENSOR) && self.hash.starts_with(OLD_HASH)
    }

    /// A hash of the new kind with these digits.
    pub fn new_hash(digits: &str) -> String {
        format!("{}{digits}", NEW_HASH[0])
    }

    fn is_older_than(&self, other: &Self) -> bool {
        self.hash.starts_with(OLD_HASH) && other.hash.starts_with(NEW_HASH)
    }

    /// Whether nothing that is known of the two sets tells them apart. An old hash cannot be compared with a new one,
    /// so there the name decides. The first such match of a run gets a note.
    pub fn matches(&self, other: &Self) -> bool {
        static NOTE: Once = Once::new();
        if !self.name.eq_ignore_ascii_case(&other.name) {
            return false;
        }
        let (old, new) = if other.is_older_than(self) { (other, self) } else { (self, other) };
        if old.is_older_than(new) {
            NOTE.call_once(|| {
                log::info!("The kernel set {old} has a hash of the old kind, and counts as {new} by its name.");
            });
            return true;
        }
        self.hash.is_empty() || other.hash.is_empty() || self.hash.eq_ignore_ascii_case(&other.hash)
    }
}

impl fmt::Display for KernelSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.hash.is_empty() { f.write_str(&self.name) } else { write!(f, "{} ({})", self.name, self.hash) }
    }
}

/// The conditions of a measurement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    /// The GPU.
    pub device: Device,
    /// The kernels.
    pub kernel_set: KernelSet,
    /// Such as `nvrtc 13.0 cubin`; empty where unknown.
    pub compiler: String,
}

impl Setup {
    /// Whether measurements under the two may be pooled.
    pub fn matches(&self, other: &Self) -> bool {
        self.device == other.device && self.kernel_set.matches(&other.kernel_set)
    }

    /// As [`Self::matches`], and takes the other's hash if it has none itself, or an old one. So over a series of
    /// setups, one of those cannot join two whose new hashes differ.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let matches = self.matches(other);
        if matches && (self.kernel_set.hash.is_empty() || self.kernel_set.is_older_than(&other.kernel_set)) {
            self.kernel_set.hash.clone_from(&other.kernel_set.hash);
        }
        matches
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device {}, kernel set {}", self.device.name, self.kernel_set)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn setup(hash: &str) -> Setup {
        let kernel_set = KernelSet { name: KernelSet::BUILTIN.into(), hash: hash.into() };
        Setup { device: Device::named("H100").unwrap(), kernel_set, compiler: String::new() }
    }

    #[test]
    fn a_setup_without_a_hash_cannot_join_two_whose_hashes_differ() {
        let mut pooled = setup("");
        assert!(pooled.matches(&setup("b")));
        assert!(pooled.absorb(&setup("a")));
        assert!(!pooled.absorb(&setup("b")));
    }

    #[test]
    fn an_old_hash_pools_with_one_new_hash_of_its_name() {
        assert!(setup("h1").matches(&setup("s2")) && setup("s2").matches(&setup("h1")));
        assert!(!setup("h1").matches(&setup("h2")) && !setup("s1").matches(&setup("s2")));
        assert!(!setup("h1").kernel_set.matches(&KernelSet { name: "mine".into(), hash: "s1".into() }));
        let mut pooled = setup("h1");
        assert!(pooled.absorb(&setup("s2")) && pooled.absorb(&setup("h1")));
        assert!(!pooled.absorb(&setup("s3")));
    }
}
