//! What differs from one family of kernels to another.

use anyhow::Result;
use kernelseer_core::worker::Service;
use serde::{Deserialize, Serialize};

use crate::compiled::Compiled;
use crate::compiler::Compiler;
use crate::gpu::Attachment;

/// A job as the process on the GPU gets it.
#[derive(Serialize, Deserialize)]
pub struct Request<Task> {
    /// What to do with the kernels.
    pub task: Task,
    /// The kernels.
    pub compiled: Compiled,
}

/// Kernels that are compiled, checked and timed in one way.
pub trait Family: Send + Sync + 'static {
    /// Kernels to check and time together.
    type Job: Send;
    /// What became of one of them.
    type Record: Send;
    /// What the process on the GPU has to know of a job.
    type Task;
    /// That process. Before it runs a kernel it begins a step, numbered by the kernel's place in the job.
    type Harness: Service<Setup: Send, Request = Request<Self::Task>>;

    /// The source of the kernels that the harness uses itself. It may use what `kernels/common.cu` defines.
    const HELPERS: &str;

    /// What the harness on one card starts from.
    fn setup(&self, attachment: Attachment) -> <Self::Harness as Service>::Setup;

    /// Compiles a job's kernels.
    fn compile(&self, compiler: &mut Compiler, job: &Self::Job) -> Result<Compiled>;

    /// See [`Self::Task`].
    fn task(&self, job: &Self::Job) -> Self::Task;

    /// The harness's reply as a record for each kernel.
    fn records(&self, job: &Self::Job, reply: <Self::Harness as Service>::Reply) -> Vec<Self::Record>;
}
