//! What came of an attempt to run a configuration.

use anyhow::anyhow;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::blend::Blend;
use super::workload::Workload;

/// How an attempt to run a configuration ended.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, EnumString, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[strum(parse_err_ty = anyhow::Error, parse_err_fn = unknown_status)]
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

fn unknown_status(text: &str) -> anyhow::Error {
    anyhow!("unknown status {text:?}; known are {}", Status::VARIANTS.join(", "))
}

impl Status {
    /// As files spell it.
    pub fn name(self) -> &'static str {
        self.into()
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
        Self { status, resources: None, timings: Vec::new(), noise: 0.0, detail: detail.into() }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_read_in_any_letter_case() {
        assert_eq!("Wrong_Result".parse::<Status>().unwrap(), Status::WrongResult);
        let message = "good".parse::<Status>().unwrap_err().to_string();
        let known = "ok, compile_error, launch_error, fault, hang, wrong_result";
        assert_eq!(message, format!("unknown status \"good\"; known are {known}"));
    }
}
