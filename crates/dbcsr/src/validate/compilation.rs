//! What `validate --compile-only` found. This one definition is what it writes and what `report` reads.

use serde::{Deserialize, Serialize};

use super::schema::as_text;
use crate::kernel::{Config, KernelSet, Shape};

/// An entry that was drawn.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Drawn {
    #[serde(with = "as_text")]
    pub shape: Shape,
    #[serde(with = "as_text")]
    pub configuration: Config,
}

/// An entry that does not compile, or cannot launch.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Refusal {
    #[serde(with = "as_text")]
    pub shape: Shape,
    pub detail: String,
}

/// Which of a sample's entries compile.
#[derive(Debug, Serialize, Deserialize)]
pub struct Compilation {
    /// The version of the format. A file without one has the first.
    #[serde(default)]
    pub(crate) format: u32,
    pub(crate) device: String,
    pub(crate) kernel_set: KernelSet,
    pub(crate) compiler: String,
    pub(crate) sampled: usize,
    pub(crate) compiled: usize,
    /// Whether all do.
    pub ok: bool,
    pub(crate) failures: Vec<Refusal>,
    /// Empty in a file of the first release.
    #[serde(default)]
    pub(crate) entries: Vec<Drawn>,
}

impl Compilation {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let Self { device, kernel_set, compiler, sampled, compiled, failures, .. } = self;
        let mut lines: Vec<String> =
            failures.iter().map(|Refusal { shape, detail }| format!("{shape}: {detail}")).collect();
        lines.push(format!(
            "{compiled} of {sampled} entries compile for the {device} (kernel set {kernel_set}, {compiler}). \
             Nothing was run."
        ));
        lines
    }
}
