//! The speed model: two members, each a network for a kernel's registers and one for its time.
//!
//! Each member leaves out a different tenth of the shapes. That gives a held-out quality at no
//! extra cost, while every shape is still learnt from. Their mean is the estimate, and their
//! difference shows where measuring would teach most.

mod choice;
mod confidence;
mod estimator;
mod explain;
mod file;
mod importance;
mod member;
mod neighbours;
pub mod shipped;
mod train;

use std::collections::BTreeSet;
use std::fmt;

pub use choice::choose;
pub use confidence::{Confidence, Outside, Speed};
pub use estimator::Estimator;
pub use explain::{Sensitivity, Use};
use kernelseer_learn::Classifier;
use member::Member;
use serde::{Deserialize, Serialize};
use train::calibration::Errors;
pub use train::fit::{Effort, Training};
pub use train::quality::Quality;
pub use train::winner::Winner;

use crate::kernel::{Config, Device, KernelSet, Limits, Scope, Shape, Workload};

/// A fitted model.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What it was trained on.
    pub about: About,
    learnt: Learnt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Learnt {
    members: [Member; 2],
    /// Says from a kernel's features whether it will fail.
    fails: Classifier,
    /// The kernels that were seen to fail, whether or not they make a rule.
    failed: BTreeSet<(Shape, Config)>,
    /// The shapes that it or its prior learnt from.
    shapes: BTreeSet<Shape>,
    /// Those of them that were seen only on other devices or kernels.
    foreign_shapes: BTreeSet<Shape>,
    /// How far its estimates miss.
    errors: Errors,
    /// The tables' entries, each with the multiprocessors of its device.
    entries: Vec<(Shape, Config, u32)>,
}

/// A model's provenance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct About {
    /// The GPU that it is for.
    pub device: Device,
    /// The GPUs that its data come from: that one, unless it was trained for transfer.
    pub sources: Vec<Device>,
    /// The kernels that its data come from.
    pub kernel_set: KernelSet,
    /// The compilers that its data name.
    pub compilers: BTreeSet<String>,
    /// The names of the files that it learnt from.
    pub files: Vec<String>,
    /// Configurations that were timed.
    pub measurements: usize,
    /// Configurations that failed.
    pub failures: usize,
    /// Entries of tuned tables.
    pub winners: usize,
    /// Shapes among these.
    pub shapes: usize,
    /// The model that it started from, in words.
    pub prior: Option<String>,
    /// The configurations that it chooses among.
    pub scope: Scope,
    /// Whether it learnt from configurations that DBCSR's autotuner does not try, on its own GPUs.
    pub measured_freely: bool,
    /// The seed of its training.
    pub seed: u64,
    /// How it does on shapes that were left out.
    pub quality: Quality,
}

impl About {
    /// The names of the GPUs that its data come from.
    pub fn source_names(&self) -> String {
        Vec::from_iter(self.sources.iter().map(|device| device.name.as_str())).join(" + ")
    }

    /// Whether it has data of a GPU with these limits.
    pub fn knows(&self, device: &Limits) -> bool {
        self.sources.iter().any(|source| source.limits == *device)
    }
}

impl fmt::Display for About {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [(self.measurements, "measurements"), (self.winners, "table entries")];
        let counts: Vec<String> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(n, what)| format!("{n} {what}")).collect();
        write!(
            f,
            "{}, kernel set {}, {} of {} shapes",
            self.source_names(),
            self.kernel_set.name,
            counts.join(" and "),
            self.shapes
        )?;
        self.prior.as_ref().map_or(Ok(()), |prior| write!(f, ", starting from a model of [{prior}]"))
    }
}

impl Model {
    /// Whether it, or the model that it started from, learnt from this shape.
    pub fn has_seen(&self, shape: Shape) -> bool {
        self.learnt.shapes.contains(&shape)
    }

    /// The workload of all its data, if they have only one. It then ranks configurations alike on any other.
    pub fn only_workload(&self) -> Option<Workload> {
        self.learnt.members[0].only_workload()
    }

    /// Whether it has data of this shape on this very device.
    pub fn has_seen_on(&self, device: &Limits, shape: Shape) -> bool {
        self.about.knows(device) && self.has_seen(shape) && !self.learnt.foreign_shapes.contains(&shape)
    }
}
