//! The kinds of files, and telling them from their names and starts.

use std::path::Path;

use kernelseer_core::files::{ModelFormat, is_model, plain_name, start_of};
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

/// The file of a model. The version rises when an older kernelseer could no longer read it.
pub(crate) const MODEL_FORMAT: ModelFormat = ModelFormat { library: "kernel-tuner", version: 2 };
/// Version 2 only adds tuples as values, so a model without any is written for older readers too.
pub(crate) const MODEL_FORMAT_WITHOUT_TUPLES: ModelFormat = ModelFormat { version: 1, ..MODEL_FORMAT };

/// A T1 file has one of these near its start.
const PROBLEM_KEYS: [&str; 2] = ["ConfigurationSpace", "KernelSpecification"];
/// So has a file of results, whatever its format and the order of its members.
const RESULT_KEYS: [&str; 10] = [
    "tune_params_keys",
    "cache",
    "tunable_parameters",
    "version_number",
    "invalidity",
    "timeunit",
    "configuration",
    "benchmark_time",
    "verification_time",
    "__error__",
];
/// A list of results from before Kernel Tuner kept those has only these.
const TIME_KEYS: [&str; 2] = ["time", "times"];
/// The keys of DBCSR's tables and those of CLBlast's results, which may have times too.
const FOREIGN_KEYS: [&[&str]; 3] = [&["algorithm", "m", "n", "k"], &["kernel_family"], &["parameters", "kernel"]];

/// The formats of results. They display and parse as the command line spells them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Kernel Tuner's cache.
    Cache,
    /// The T4 results of the auto-tuning community.
    T4,
    /// What `store_results` writes.
    Results,
    /// The `#define`s of `create_device_targets`. It is only written.
    Header,
    /// Kernel Launcher's wisdom.
    Wisdom,
    /// The list that `tune_kernel` returns. It is only read.
    List,
}

impl Format {
    /// Those of all formats that can be written.
    pub const NAMES: &[&str] = Self::VARIANTS.split_at(Self::List as usize).0;

    /// The one that a file's extension leaves no doubt about.
    pub(crate) fn of_extension(path: &Path) -> Option<Self> {
        match plain_name(path).extension()?.to_str()?.to_lowercase().as_str() {
            "h" | "hpp" | "cuh" => Some(Self::Header),
            "wisdom" => Some(Self::Wisdom),
            _ => None,
        }
    }

    /// Whether it holds only the best configurations, for any number of GPUs and sizes.
    pub(crate) fn is_table(self) -> bool {
        !matches!(self, Self::Cache | Self::T4 | Self::List)
    }
}

pub(crate) fn has_any_key(start: &[u8], keys: &[&str]) -> bool {
    let start = String::from_utf8_lossy(start);
    keys.iter().any(|key| start.contains(&format!("\"{key}\"")))
}

/// Whether a file that starts like this is a T1 problem description.
pub(crate) fn is_problem(start: &[u8]) -> bool {
    has_any_key(start, &PROBLEM_KEYS)
}

fn is_list_of_results(start: &[u8]) -> bool {
    let is_json = start.trim_ascii_start().starts_with(b"[") || has_any_key(start, &["results"]);
    let is_foreign = FOREIGN_KEYS.iter().any(|keys| keys.iter().all(|key| has_any_key(start, &[key])));
    is_json && has_any_key(start, &TIME_KEYS) && !is_foreign
}

/// Whether this file is one of this library's own, its models included.
pub fn recognises(path: &Path) -> bool {
    if Format::of_extension(path) == Some(Format::Wisdom) {
        return true;
    }
    match start_of(path) {
        Ok(start) if is_model(&start) => MODEL_FORMAT.matches(&start),
        Ok(start) => is_problem(&start) || has_any_key(&start, &RESULT_KEYS) || is_list_of_results(&start),
        Err(_) => false,
    }
}
