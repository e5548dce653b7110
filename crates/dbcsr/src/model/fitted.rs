//! The parts of a fitted model. Its file stores them by position, so their order and types are fixed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::about::About;
use super::conformal::Intervals;
use super::failures::Failures;
use super::member::{Member, RandomStack};
use crate::kernel::{Config, Limits, Scope, Shape, Workload};

/// A fitted model.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What it was trained on.
    pub about: About,
    pub(crate) learnt: Learnt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Learnt {
    pub members: [Member; 2],
    pub failures: Failures,
    pub shapes: SeenShapes,
    pub intervals: Intervals,
    pub entries: Vec<TunedEntry>,
}

/// The shapes that a model or its prior learnt from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SeenShapes {
    pub all: BTreeSet<Shape>,
    /// Those of them that were seen only on other devices or kernels.
    pub foreign: BTreeSet<Shape>,
}

/// An entry of a table that a model learnt from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TunedEntry {
    pub shape: Shape,
    pub config: Config,
    /// Of the device that it was tuned on.
    pub multiprocessors: u32,
}

impl Model {
    /// Whether it, or the model that it started from, learnt from this shape.
    pub fn has_seen(&self, shape: Shape) -> bool {
        self.learnt.shapes.all.contains(&shape)
    }

    /// Whether it has data of this shape on this very device.
    pub fn has_seen_on(&self, device: &Limits, shape: Shape) -> bool {
        self.about.knows(device) && self.has_seen(shape) && !self.learnt.shapes.foreign.contains(&shape)
    }

    /// The workload of all its data, if they have only one. It then ranks configurations alike on any other.
    pub fn only_workload(&self) -> Option<Workload> {
        self.first_member().only_stack.map(RandomStack::workload)
    }

    /// Whether it, or the model that it started from, learnt from stacks like DBCSR's on several streams.
    pub fn knows_streams(&self) -> bool {
        self.first_member().knows_streams()
    }

    /// Whether it has learnt the tensor-core kernels, and chooses among them too.
    pub fn has_tensor_kernels(&self) -> bool {
        self.about.scope == Scope::TensorCores
    }

    /// The same model, choosing only among DBCSR's algorithms.
    pub fn without_tensor_kernels(mut self) -> Self {
        if self.has_tensor_kernels() {
            self.about.scope = Scope::Legal;
        }
        self
    }

    /// The member that answers where one is enough.
    pub(crate) fn first_member(&self) -> &Member {
        &self.learnt.members[0]
    }
}
