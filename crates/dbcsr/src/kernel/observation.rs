//! What was seen of a configuration, and under which conditions.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kernelseer_core::{Failure, Record};
use serde::{Deserialize, Serialize};

use crate::kernel::{Blend, Config, Device, Origin, Reason, Shape, Workload};

/// Whose kernels were measured. Times of different sets are not comparable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelSet {
    /// `builtin` for ours, `dbcsr` for DBCSR's, or the user's choice.
    pub name: String,
    /// A hash of the source; empty where unknown.
    pub hash: String,
}

impl KernelSet {
    /// The name of the kernels in this program.
    pub const BUILTIN: &str = "builtin";
    /// The name of DBCSR's kernels.
    pub const DBCSR: &str = "dbcsr";

    /// Whether nothing that is known of the two sets tells them apart.
    pub fn matches(&self, other: &Self) -> bool {
        self.name.eq_ignore_ascii_case(&other.name)
            && (self.hash.is_empty() || other.hash.is_empty() || self.hash.eq_ignore_ascii_case(&other.hash))
    }
}

impl fmt::Display for KernelSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.hash.is_empty() { f.write_str(&self.name) } else { write!(f, "{} ({})", self.name, self.hash) }
    }
}

/// The conditions of a measurement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    /// The GPU.
    pub device: Device,
    /// The kernels.
    pub kernel_set: KernelSet,
    /// Such as `nvrtc 13.0 cubin`; empty where unknown.
    pub compiler: String,
}

impl Setup {
    /// Whether measurements under the two may be pooled.
    pub fn matches(&self, other: &Self) -> bool {
        self.device == other.device && self.kernel_set.matches(&other.kernel_set)
    }

    /// As [`Self::matches`], and takes the other's hash if it has none itself. So over a series of
    /// setups, one without a hash cannot join two whose hashes differ.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let matches = self.matches(other);
        if matches && self.kernel_set.hash.is_empty() {
            self.kernel_set.hash.clone_from(&other.kernel_set.hash);
        }
        matches
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device {}, kernel set {}", self.device.name, self.kernel_set)
    }
}

/// How an attempt to run a configuration ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It ran, and its result was right.
    Ok,
    /// The compiler refused it.
    CompileError,
    /// The driver would not load or start it.
    LaunchError,
    /// It crashed on the GPU.
    Fault,
    /// It ran past the time limit.
    Hang,
    /// An element of C or of a guard zone was wrong.
    WrongResult,
}

impl Status {
    const ALL: [Self; 6] =
        [Self::Ok, Self::CompileError, Self::LaunchError, Self::Fault, Self::Hang, Self::WrongResult];

    /// As files spell it.
    pub fn name(self) -> &'static str {
        ["ok", "compile_error", "launch_error", "fault", "hang", "wrong_result"][self as usize]
    }
}

impl FromStr for Status {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|status| status.name().eq_ignore_ascii_case(text));
        known.with_context(|| format!("unknown status {text:?}; known are {}", Self::ALL.map(Status::name).join(", ")))
    }
}

/// What the driver reports of a compiled kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    /// Registers of a thread.
    pub registers: u32,
    /// Local memory of a thread, which is mostly spilled registers.
    pub local_bytes: u32,
    /// Static shared memory of a block.
    pub shared_bytes: u32,
    /// Blocks resident on a multiprocessor.
    pub blocks_per_sm: u32,
}

/// The time of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The stack.
    pub workload: Workload,
    /// Microseconds.
    pub us: f32,
}

/// Everything that one attempt showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// How it ended.
    pub status: Status,
    /// Known once the kernel has loaded.
    pub resources: Option<Resources>,
    /// One for each workload; none after a failure.
    pub timings: Vec<Timing>,
    /// The scatter of repeated timings, as the standard error of a log time; 0 where unknown.
    pub noise: f32,
    /// The cause of a failure, in words. It is not stored.
    pub detail: String,
}

impl Outcome {
    /// A success with these times.
    pub fn timed(timings: Vec<Timing>, resources: Option<Resources>) -> Self {
        Self { status: Status::Ok, resources, timings, noise: 0.0, detail: String::new() }
    }

    /// A failure and its cause.
    pub fn failed(status: Status, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into(), ..Self::timed(Vec::new(), None) }
    }

    /// Microseconds on one workload, if it was timed.
    pub fn us(&self, workload: Workload) -> Option<f32> {
        self.timings.iter().find(|timing| timing.workload == workload).map(|timing| timing.us)
    }

    /// The logarithm of the blended time, if all of the blend's workloads were timed.
    pub fn cost(&self, blend: &Blend) -> Option<f32> {
        blend.parts().iter().map(|&(workload, weight)| Some(weight * self.us(workload)?.ln())).sum()
    }
}

/// One measurement of one configuration.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    /// Where, and with which kernels.
    pub setup: Arc<Setup>,
    /// The problem.
    pub shape: Shape,
    /// The kernel's parameters.
    pub config: Config,
    /// What happened.
    pub outcome: Outcome,
    /// Why it was measured.
    pub origin: Origin,
    /// Seconds of measuring before it arrived.
    pub elapsed_s: f32,
}

impl Observation {
    /// Whether it was copied from a recording, and not measured.
    pub fn is_replayed(&self) -> bool {
        self.origin.has(Reason::Replay)
    }

    /// Its shape and configuration, for messages.
    pub fn kernel(&self) -> String {
        format!("{} {}", self.shape, self.config)
    }
}

/// Tells a measurement from the copies of it that other files hold. A kernel that was timed again is a new one.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ObservationKey {
    shape: Shape,
    config: Config,
    is_final: bool,
    us_bits: Vec<u32>,
    elapsed_bits: u32,
}

impl Record for Observation {
    type Key = ObservationKey;

    fn key(&self) -> ObservationKey {
        ObservationKey {
            shape: self.shape,
            config: self.config,
            is_final: self.origin.has(Reason::Final),
            us_bits: self.outcome.timings.iter().map(|timing| timing.us.to_bits()).collect(),
            elapsed_bits: self.elapsed_s.to_bits(),
        }
    }

    fn failure(&self) -> Option<Failure<'_>> {
        let Outcome { status, detail, .. } = &self.outcome;
        (*status != Status::Ok).then(|| Failure { kind: status.name(), detail })
    }

    fn elapsed(&self) -> Duration {
        Duration::try_from_secs_f32(self.elapsed_s.max(0.0)).unwrap_or(Duration::MAX)
    }

    fn set_elapsed(&mut self, elapsed: Duration) {
        self.elapsed_s = elapsed.as_secs_f32();
    }
}
