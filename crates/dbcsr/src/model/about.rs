//! What a model says about itself: where it comes from, and how well it does.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::kernel::{Device, KernelSet, Limits, Scope};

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
    /// The GPUs on which its times of stacks like DBCSR's were taken, or else its prior's.
    #[serde(default)]
    pub stream_sources: Vec<Device>,
    /// The seed of its training.
    pub seed: u64,
    /// How it does on shapes that were held out.
    pub quality: Quality,
}

fn joined_names(devices: &[Device]) -> String {
    let names: Vec<&str> = devices.iter().map(|device| device.name.as_str()).collect();
    names.join(" + ")
}

impl About {
    /// The names of the GPUs that its data come from.
    pub fn source_names(&self) -> String {
        joined_names(&self.sources)
    }

    /// What its estimates of stacks like DBCSR's rest on, unless that is times of the GPUs of its other data.
    pub fn stream_caveat(&self) -> Option<String> {
        if self.stream_sources.is_empty() {
            return Some("It has no times of stacks like DBCSR's; lone random stacks stand in for them.".into());
        }
        let is_foreign = !self.stream_sources.iter().any(|device| self.knows(&device.limits));
        let sources = joined_names(&self.stream_sources);
        is_foreign.then(|| format!("What it knows of stacks like DBCSR's is transferred from the {sources}."))
    }

    /// Whether it has data of a GPU with these limits.
    pub fn knows(&self, device: &Limits) -> bool {
        self.sources.iter().any(|source| source.limits.resembles(device))
    }
}

impl fmt::Display for About {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut counts = Vec::new();
        if self.measurements > 0 {
            counts.push(format!("{} measurements", self.measurements));
        }
        if self.winners > 0 {
            counts.push(format!("{} table entries", self.winners));
        }
        let counts = counts.join(" and ");
        write!(f, "{}, kernel set {}, {counts} of {} shapes", self.source_names(), self.kernel_set.name, self.shapes)?;
        if let Some(prior) = &self.prior {
            write!(f, ", starting from a model of [{prior}]")?;
        }
        Ok(())
    }
}

/// Held-out figures, on the tuning workload where it was timed. Each is `None` without data for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// Shapes that were held out.
    pub shapes: usize,
    /// The speed of the first choice among a shape's measured configurations, over that of the
    /// best of them: the geometric mean over shapes.
    pub first_choice: Option<f64>,
    /// The same for a choice at random.
    pub random_choice: Option<f64>,
    /// The median over shapes of Spearman's correlation between estimated and measured times.
    pub rank_correlation: Option<f64>,
    /// The median relative error of an estimated time.
    pub time_error: Option<f64>,
    /// The mean fraction of the autotuner's candidates that a table's entry is ranked above.
    pub winner_above: Option<f64>,
}
