//! What every section of a report may draw on.

use super::inputs::TableFile;
use crate::kernel::Blend;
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
    pub device_name: &'a str,
    /// What gains are estimated on.
    pub blend: &'a Blend,
    pub seed: u64,
}
