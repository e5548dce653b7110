//! What a model is trained on, and for how long.

use std::path::PathBuf;

use super::winner::Winner;
use crate::kernel::{Observation, Setup};
use crate::model::fitted::Model;

/// The model that a training or a run of `tune` starts from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    /// The built-in one that is nearest to the GPU.
    BuiltIn,
    /// The one in this file.
    Model(PathBuf),
    /// None at all.
    Nothing,
}

/// How long to train.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// A few seconds at most, to steer measuring.
    Quick,
    /// For a model that is kept.
    Full,
}

impl Effort {
    /// How often a new network sees each row.
    pub(super) fn epochs(self) -> usize {
        match self {
            Self::Quick => 40,
            Self::Full => 100,
        }
    }

    /// The most rows that a network is shown, repeats included. This bounds the time whatever the data.
    pub(super) fn most_samples(self) -> usize {
        match self {
            Self::Quick => 800_000,
            Self::Full => 4_200_000,
        }
    }
}

/// What to train on, and how.
#[derive(Clone, Debug)]
pub struct Training<'a> {
    /// The device that the model is for, and the kernel set of all the data. Data of other devices count the less, the
    /// more these differ from it.
    pub setup: &'a Setup,
    /// Measurements and failures. Those of probe shapes are passed over.
    pub observations: &'a [Observation],
    /// Entries of tuned tables.
    pub winners: &'a [Winner],
    /// The model to start from.
    pub prior: Option<&'a Model>,
    /// The names of the files that the data come from.
    pub files: Vec<String>,
    /// How long to train.
    pub effort: Effort,
    /// Fixes every random choice.
    pub seed: u64,
}

impl Training<'_> {
    /// Fewer timed configurations than this teach nothing that holds for another shape.
    pub const LEAST_MEASUREMENTS: usize = 100;

    /// The prior, if it learnt from the same kernels.
    pub(super) fn prior_of_same_kernels(&self) -> Option<&Model> {
        self.prior.filter(|prior| prior.about.kernel_set.matches(&self.setup.kernel_set))
    }

    /// The prior, if it learnt from the same kernels on this very device.
    pub(super) fn prior_of_same_setup(&self) -> Option<&Model> {
        self.prior_of_same_kernels().filter(|prior| prior.about.knows(&self.setup.device.limits))
    }
}
