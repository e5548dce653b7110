//! The parent's side of the bench.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kernelseer_core::{Bench, Event};
use kernelseer_cuda::{Attachment, Card, Compiled, Compiler, Family, Node, Pipeline, Properties};

use super::compile::{check_source, compile};
use super::harness::{self, Harness, Task};
use super::kernels::Kernels;
use super::memory::stacks_that_fit;
use super::operands::Reference;
use crate::bench::job::{Job, Pick};
use crate::kernel::{
    Config, Device, Limits, Observation, Outcome, Reason, Setup, Shape, Status, Workload, generic_kernel,
};
use crate::stacks::RecordedStacks;

/// How to measure.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The source.
    pub kernels: Kernels,
    /// Where NVRTC is, if the user says.
    pub nvrtc: Option<PathBuf>,
    /// Compile to PTX and let the driver finish, as DBCSR does.
    pub ptx: bool,
    /// Where expected results come from.
    pub reference: Reference,
    /// A kernel that runs longer has hung.
    pub timeout: Duration,
    /// Fixes the data and the stacks.
    pub seed: u64,
    /// The files of a recorded workload.
    pub stack_files: Vec<PathBuf>,
}

impl Settings {
    /// The files that the user named for compiling and replaying, with the headers that they include.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.kernels.files().chain(&self.nvrtc).chain(&self.stack_files)
    }

    /// The GPUs and the compiler, or else everything that is missing.
    pub fn find_node(&self) -> Result<Node> {
        Node::find(self.nvrtc.as_deref(), self.ptx)
    }
}

/// Kernels with the stack calling convention.
pub struct StackKernels {
    settings: Settings,
    recorded: Option<RecordedStacks>,
    setup: Arc<Setup>,
    /// For picks that are [`Pick::is_own`].
    own_kernels: Kernels,
    own_setup: Arc<Setup>,
}

impl Family for StackKernels {
    type Job = Job;
    type Record = Observation;
    type Task = Task;
    type Harness = Harness;

    const HELPERS: &str = include_str!("../../../kernels/harness.cu");

    fn setup(&self, attachment: Attachment) -> harness::Setup {
        let Settings { reference, seed, .. } = self.settings;
        harness::Setup { attachment, reference, recorded: self.recorded.clone(), seed }
    }

    fn compile(&self, compiler: &mut Compiler, job: &Job) -> Result<Compiled> {
        let mut compiled = Compiled::of(job.picks.len());
        for (kernels, are_own) in [(&self.settings.kernels, false), (&self.own_kernels, true)] {
            let picks = job.picks.iter().enumerate().filter(|(_, pick)| pick.is_own() == are_own);
            let configs: Vec<(usize, Config)> = picks.map(|(place, pick)| (place, pick.config)).collect();
            compile(compiler, kernels, job.shape, &configs, &mut compiled)?;
        }
        Ok(compiled)
    }

    fn task(&self, job: &Job) -> Task {
        Task { shape: job.shape, configs: job.configs(), workloads: job.workloads.clone(), rounds: job.rounds }
    }

    fn records(&self, job: &Job, outcomes: Vec<Outcome>) -> Vec<Observation> {
        let mut rows = job.observations(&self.setup, outcomes);
        for row in rows.iter_mut().filter(|row| row.origin.has(Reason::Own)) {
            row.setup = self.own_setup.clone();
        }
        rows
    }
}

/// The device that a card's measurements are of.
pub fn device_of(card: &Card) -> Result<Device> {
    reported_device(&card.name, card.properties)
}

/// The same from what the driver says of a card.
pub fn reported_device(name: &str, reported: Properties) -> Result<Device> {
    let limits = Limits {
        capability: reported.capability,
        warp: reported.warp,
        multiprocessors: reported.multiprocessors,
        threads: reported.threads,
        blocks: reported.blocks,
        registers: reported.registers,
        shared_bytes: reported.shared_bytes,
        bandwidth_gbs: reported.bandwidth_gbs,
        fp64_gflops: reported.fp64_gflops,
    };
    let limits = limits.checked().with_context(|| name.to_owned())?;
    Ok(Device::reported(name, limits))
}

/// The node's GPUs of the same kind as its first.
pub struct Live {
    /// What they measure.
    pub setup: Arc<Setup>,
    /// The same for picks that are [`Pick::is_own`].
    pub own_setup: Arc<Setup>,
    /// The stacks of a recorded workload.
    pub recorded: Option<RecordedStacks>,
    /// The bench.
    pub pipeline: Pipeline<StackKernels>,
}

impl Live {
    /// Starts the workers on a node, whose measurements count as those of `device`.
    pub fn on(node: &Node, device: Device, settings: Settings, shapes: &[Shape]) -> Result<Self> {
        if settings.kernels.set().is_tensor() {
            device.ensure_fp64_mma()?;
        }
        let recorded = stacks_that_fit(&settings.stack_files, shapes, node.card())?;
        check_source(&mut node.installation.compiler(), &settings.kernels)?;
        let kernel_set = settings.kernels.set().clone();
        let setup = Arc::new(Setup { device, kernel_set, compiler: node.installation.describe() });
        let timeout = settings.timeout;
        let own_kernels = Kernels::tensor();
        let own_setup = Arc::new(Setup { kernel_set: own_kernels.set().clone(), ..(*setup).clone() });
        let family = StackKernels {
            settings,
            recorded: recorded.clone(),
            setup: setup.clone(),
            own_kernels,
            own_setup: own_setup.clone(),
        };
        Ok(Self { setup, own_setup, recorded, pipeline: Pipeline::start(node, family, timeout)? })
    }

    /// Compiles, checks and times one small kernel, which shows that all parts work together.
    pub fn try_one_kernel(&mut self, patience: Duration) -> Result<()> {
        let shape = Shape::new(5, 5, 5)?;
        let picks = Pick::each(generic_kernel(shape), Reason::Generic);
        self.pipeline.submit(Job { shape, picks, workloads: vec![Workload::SHORT], rounds: 1 })?;
        loop {
            let event = self.pipeline.receive(patience)?;
            match event.context("the GPU does not answer; nvidia-smi shows what holds it")? {
                Event::Warning(warning) => log::warn!("{warning}"),
                Event::Finished { records, .. } => {
                    let Outcome { status, detail, .. } = &records[0].outcome;
                    ensure!(*status == Status::Ok, "a built-in kernel failed ({}): {detail}", status.name());
                    return Ok(());
                }
            }
        }
    }
}
