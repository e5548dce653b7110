//! What every section of a report may draw on.

use super::inputs::TableFile;
use crate::kernel::{Blend, Config, Device, Shape, generic_kernel};
use crate::model::Estimator;

/// The worst shapes that a report lists: enough to show what they have in common.
pub(super) const WORST_SHOWN: usize = 8;

pub(super) struct Material<'a> {
    pub table: Option<&'a TableFile>,
    /// The table that it is to replace.
    pub against: Option<&'a TableFile>,
    /// The model, on the table's device.
    pub estimator: Estimator<'a>,
    pub model_name: &'a str,
    pub device: &'a Device,
    /// What gains are estimated on.
    pub blend: &'a Blend,
    pub seed: u64,
}

impl Material<'_> {
    /// Whether this is the table's entry. Without a table, any is.
    pub fn is_entry(&self, shape: Shape, config: Config) -> bool {
        self.table.is_none_or(|table| table.config(shape) == Some(config))
    }

    /// The shape's entry in the table that is replaced.
    pub fn old_entry(&self, shape: Shape) -> Option<Config> {
        self.against?.config(shape)
    }

    /// What DBCSR runs for the shape now; `None` is the CPU.
    pub fn present_kernel(&self, shape: Shape) -> Option<Config> {
        self.old_entry(shape).or(generic_kernel(shape))
    }
}
