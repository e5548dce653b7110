//! What to replay.

use std::path::PathBuf;

use serde::Serialize;
use strum::{Display, EnumString, VariantArray, VariantNames};

/// A way of choosing what to measure. It displays and parses as the command line spells it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, EnumString, VariantArray, VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Method {
    /// The search, with a model of the other runs.
    Model,
    /// In the order of the geometric mean of the other runs' merits.
    BestElsewhere,
    /// The search, with no earlier data.
    FromNothing,
    /// At random.
    Random,
}

impl Method {
    /// Those of all methods.
    pub const NAMES: &[&str] = <Self as VariantNames>::VARIANTS;
}

/// What a model is not shown of the run that is replayed. It parses as the command line spells it.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum LeaveOut {
    /// Its GPU, at all sizes.
    Gpu,
    /// Its size, on all GPUs.
    Size,
}

impl LeaveOut {
    /// Those of both.
    pub const NAMES: &[&str] = Self::VARIANTS;
}

/// What to replay.
#[derive(Clone, Debug)]
pub struct Options {
    /// The model to score, in place of one that is trained on the other runs.
    pub model: Option<PathBuf>,
    /// The numbers of measurements after which the best so far is noted.
    pub budgets: Vec<usize>,
    /// Each trains a model and makes a search.
    pub seeds: Vec<u64>,
    /// Without it the GPU, or the size if there is only one GPU.
    pub leave_out: Option<LeaveOut>,
    /// Without any, all.
    pub methods: Vec<Method>,
}

impl Options {
    /// Each that is asked for once, in the order in which they are declared.
    pub(super) fn wanted_methods(&self) -> impl Iterator<Item = Method> {
        let all = <Method as VariantArray>::VARIANTS.iter().copied();
        all.filter(|method| self.methods.is_empty() || self.methods.contains(method))
    }
}
