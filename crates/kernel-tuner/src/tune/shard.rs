//! One of several disjoint parts of a space.

use sha2::{Digest, Sha256};

use crate::{Budget, Config};

/// Each configuration belongs to a share by its values alone, so that no space has to be listed.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// Which one this is, from 0.
    pub index: usize,
    /// How many there are.
    pub count: usize,
}

impl Share {
    /// The only one.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Whether this share is the one to measure a configuration.
    pub fn has(self, config: &Config) -> bool {
        let hash =
            || config.iter().fold(Sha256::new(), |hash, value| hash.chain_update(format!("{value},"))).finalize();
        let number = || hash().iter().take(4).fold(0, |number, &byte| number << 8 | usize::from(byte));
        self.count == 1 || number() % self.count == self.index
    }

    /// Its budget, counting the `gathered` measurements that all shares start from. The shares are
    /// not equally large, so a budget that covers `all` candidates is not divided.
    pub fn budget(self, whole: Budget, gathered: usize, all: Option<usize>) -> Budget {
        match whole {
            Budget::Measurements(limit) if all.is_none_or(|all| limit < all) => {
                let left = limit.saturating_sub(gathered);
                Budget::Measurements(gathered + left / self.count + usize::from(self.index < left % self.count))
            }
            undivided => undivided,
        }
    }
}
