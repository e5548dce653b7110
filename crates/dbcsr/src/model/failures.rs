//! Which kernels are expected to fail: by a decision tree over their features, or because they did.

use std::collections::BTreeSet;

use kernelseer_learn::Classifier;
use serde::{Deserialize, Serialize};

use crate::kernel::features::{Kernel, KernelRow};
use crate::kernel::{Config, Shape};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Failures {
    pub classifier: Classifier,
    /// The kernels that were seen to fail, whether or not they make a rule.
    pub observed: BTreeSet<(Shape, Config)>,
}

impl Failures {
    pub fn expects(&self, kernel: &Kernel, row: &KernelRow) -> bool {
        self.classifier.predict(row) || self.observed.contains(&(kernel.shape, kernel.config))
    }
}
