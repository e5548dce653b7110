//! The live bench of kernels that take a stack of small matrix products.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use kernelseer_dbcsr::bench::{Bench, Job, Report};
use kernelseer_dbcsr::kernel::{Outcome, Setup};

use crate::compiler::{Compiled, Compiler};
use crate::nvrtc::Image;
use crate::pipeline::{Event, Family, Node, Pipeline};
use crate::worker::{Reply, Request};
use crate::{Kernels, Reference};

/// How to measure.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The source.
    pub kernels: Kernels,
    /// Where NVRTC is, if the user says.
    pub nvrtc: Option<PathBuf>,
    /// Compile to PTX and let the driver finish.
    pub ptx: bool,
    /// Where expected results come from.
    pub reference: Reference,
    /// A kernel that runs longer has hung.
    pub timeout: Duration,
    /// Fixes the data and the stacks.
    pub seed: u64,
}

impl Family for Settings {
    type Job = Job;
    type Outcomes = Vec<Outcome>;

    fn compile(&self, compiler: &mut Compiler, job: &Job) -> Result<Compiled> {
        self.kernels.compile(compiler, job.shape, &job.configs)
    }

    fn attach(&self, ordinal: usize, image: Image) -> Request {
        Request::Attach { ordinal, image, reference: self.reference, seed: self.seed }
    }

    fn measure(job: &Job, compiled: Compiled) -> Request {
        Request::Measure(job.clone(), compiled)
    }

    fn outcomes(reply: Reply) -> Result<Vec<Outcome>, Reply> {
        if let Reply::Measured(outcomes) = reply { Ok(outcomes) } else { Err(reply) }
    }
}

/// The node's GPUs of the same kind as its first.
pub struct CudaBench {
    setup: Arc<Setup>,
    pipeline: Pipeline<Settings>,
}

impl CudaBench {
    /// Starts the workers, or says everything that is missing.
    pub fn open(settings: Settings) -> Result<Self> {
        let node = Node::find(settings.nvrtc.as_deref(), settings.ptx)?;
        settings.kernels.check_source(&mut node.installation.compiler())?;
        let (kernel_set, timeout) = (settings.kernels.set().clone(), settings.timeout);
        let setup = Setup { device: node.device().clone(), kernel_set, compiler: node.installation.describe() };
        Ok(Self { setup: Arc::new(setup), pipeline: Pipeline::start(&node, settings, timeout)? })
    }

    /// How many GPUs measure.
    pub fn gpus(&self) -> usize {
        self.pipeline.gpus
    }

    /// The driver's version, where NVML tells it.
    pub fn driver(&self) -> Option<String> {
        self.pipeline.monitor.driver_version()
    }
}

impl Bench for CudaBench {
    fn setup(&self) -> Arc<Setup> {
        self.setup.clone()
    }

    fn capacity(&self) -> usize {
        self.pipeline.capacity()
    }

    fn submit(&mut self, job: Job) {
        self.pipeline.submit(job);
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<Report>> {
        Ok(self.pipeline.receive(patience)?.map(|event| match event {
            Event::Finished(job, outcomes) => Report::Finished(job, outcomes),
            Event::Warning(warning) => Report::Warning(warning),
        }))
    }
}
