//! What a validation found. This one definition is what `validate --json` writes and what `report` reads.

use anyhow::{Context, Result, ensure};
use kernelseer_core::table::percent;
use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::limit::{Limit, Peaks};
use crate::gain::WeightedGain;
use crate::kernel::generic::in_words;
use crate::kernel::{Config, KernelSet, Setup, Shape, Status, Workload};

/// A validation on a GPU. Totals that a report works out again may be missing from a stored one.
#[derive(Debug, Serialize, Deserialize)]
pub struct Validation {
    /// The version of the format. A file without one has the first.
    #[serde(default)]
    pub format: u32,
    /// The GPU and the kernels.
    #[serde(flatten)]
    pub setup: Setup,
    /// Beside the entries of a kernel list: the kernels that ran the generic configuration and those of tables.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table_kernel_set: Option<KernelSet>,
    /// Its version, where NVML told it.
    pub driver: Option<String>,
    /// The card's measured rates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peaks: Option<Peaks>,
    /// It fixed the sample and the stacks.
    pub seed: u64,
    /// The order of every list of times. Speeds are on the first.
    pub workloads: Vec<Workload>,
    /// The order of every list of rivals: the generic kernel, and then other tables.
    pub rivals: Vec<String>,
    /// The entries that were drawn.
    #[serde(default)]
    pub sampled: usize,
    /// Those that ran and were right in every element.
    #[serde(default)]
    pub correct: usize,
    /// Whether all were, and no rival gave a wrong result.
    #[serde(default)]
    pub ok: bool,
    /// Shapes for which DBCSR has no generic kernel, and which it would leave to the CPU.
    #[serde(default)]
    pub cpu_fallback: usize,
    /// One for each rival and workload.
    pub speedups: Vec<Speedup>,
    /// If a model was named.
    pub measured_over_estimated: Option<Comparison>,
    /// The entries' speeds as fractions of their limits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured_over_limit: Option<Comparison>,
    /// One for each entry that was drawn.
    pub shapes: Vec<ShapeResult>,
}

/// The entries' speed over one rival's on one workload.
#[derive(Debug, Serialize, Deserialize)]
pub struct Speedup {
    /// The rival.
    pub over: String,
    /// The workload's name.
    pub workload: String,
    /// With all shapes alike.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// With a log's flops as weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by_flops: Option<WeightedGain>,
}

/// One shape's entry and its rivals.
#[derive(Debug, Serialize, Deserialize)]
pub struct ShapeResult {
    /// The problem.
    #[serde(with = "as_text")]
    pub shape: Shape,
    /// The entry's speed, if it ran and was right.
    pub gflops: Option<f64>,
    /// What the model expected of it.
    pub estimated_gflops: Option<f64>,
    /// What the card allows on the first workload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    /// The table's entry.
    pub entry: Option<Kernel>,
    /// `None` where a rival has no kernel for this shape.
    pub rivals: Vec<Option<Kernel>>,
}

/// One kernel, and how it did.
#[derive(Debug, Serialize, Deserialize)]
pub struct Kernel {
    /// Its parameters.
    #[serde(with = "as_text")]
    pub configuration: Config,
    /// How its attempt ended.
    pub status: Status,
    /// Microseconds on each workload; none after a failure.
    pub us: Vec<f32>,
    /// The cause of a failure.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

/// Shapes and configurations are spelt as on the command line.
pub(super) mod as_text {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(value)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(deserializer: D) -> Result<T, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// A kernel that did not run, or was wrong.
pub(crate) struct Failed<'a> {
    pub shape: Shape,
    /// `None` for the entry.
    pub rival: Option<&'a str>,
    pub kernel: &'a Kernel,
}

impl Kernel {
    /// Its time on the workload at this place in [`Validation::workloads`].
    pub(crate) fn us_on(&self, workload: usize) -> Option<f64> {
        self.us.get(workload).copied().map(f64::from)
    }
}

impl ShapeResult {
    /// The entry's speed over the card's limit.
    pub(crate) fn fraction_of_limit(&self) -> Option<f64> {
        Some(self.gflops? / self.limit?.gflops)
    }

    /// The rival at this place in [`Validation::rivals`].
    pub(crate) fn rival(&self, rival: usize) -> Option<&Kernel> {
        self.rivals.get(rival)?.as_ref()
    }

    /// The entry's speed over a rival's on the first workload, if both ran.
    pub(crate) fn speedup_over(&self, rival: usize) -> Option<f64> {
        Some(self.rival(rival)?.us_on(0)? / self.entry.as_ref()?.us_on(0)?)
    }
}

impl Speedup {
    /// The names of [`Self::cells`].
    pub(crate) fn header() -> Vec<&'static str> {
        [&["speed over", "workload"][..], &Comparison::HEADER].concat()
    }

    /// As a row of a table, in which the rival has this name.
    pub(crate) fn cells(&self, rival: &str) -> Vec<String> {
        self.comparison.row(rival, &self.workload)
    }
}

impl Validation {
    /// The version that is written.
    pub const FORMAT: u32 = 1;
    /// The generic kernel's place among the rivals.
    pub(crate) const GENERIC: usize = 0;

    /// Reads a stored one, and refuses what no run of `validate` prints.
    pub fn parse(json: &str) -> Result<Self> {
        let validation: Self = serde_json::from_str(json)?;
        validation.setup.device.limits.checked()?;
        let main = validation.workloads.first().context("it names no workload")?;
        main.checked()?;
        for result in &validation.shapes {
            let kernels = result.rivals.iter().chain([&result.entry]).flatten();
            let mut times = kernels.flat_map(|kernel| &kernel.us);
            ensure!(times.all(|us| (1e-3..1e9).contains(us)), "it holds a time that no kernel takes");
        }
        Ok(validation)
    }

    /// A rival's name without the folder that it lay in.
    pub(crate) fn short_name(rival: &str) -> &str {
        in_words(rival).rsplit('/').next().unwrap_or(rival)
    }

    /// A sentence each on which kernels ran its rivals, and on the card's limits.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let of_tables = self
            .table_kernel_set
            .iter()
            .map(|set| format!("The generic kernel and the entries of DBCSR's tables ran on the kernel set {set}."));
        let of_limit = self.peaks.iter().zip(&self.measured_over_limit).map(|(peaks, fractions)| {
            format!(
                "The card gave at most {peaks}. The entries reach {} of what that allows their stacks (least: {}, {}).",
                percent(fractions.ratio.geometric_mean),
                percent(fractions.worst),
                fractions.worst_shape
            )
        });
        of_tables.chain(of_limit).collect()
    }

    /// Each shape's entry.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (Shape, &Kernel)> {
        self.shapes.iter().filter_map(|result| Some((result.shape, result.entry.as_ref()?)))
    }

    /// Shape by shape, the entry first.
    pub(crate) fn failures(&self) -> Vec<Failed<'_>> {
        let mut failures = Vec::new();
        for result in &self.shapes {
            let rivals = self.rivals.iter().map(|name| Some(name.as_str())).zip(&result.rivals);
            for (rival, kernel) in [(None, &result.entry)].into_iter().chain(rivals) {
                if let Some(kernel) = kernel
                    && kernel.status != Status::Ok
                {
                    failures.push(Failed { shape: result.shape, rival, kernel });
                }
            }
        }
        failures
    }
}
