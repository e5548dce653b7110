//! The live bench: a compiling process for each core feeds a measuring process for each GPU.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
use kernelseer_smm::{Bench, Job, Outcome, Report, Setup, Status};

use crate::compiler::Compiled;
use crate::gpu::Card;
use crate::monitor::Monitor;
use crate::nvrtc::Image;
use crate::worker::{Reply, Request, Silence, Worker, unexpected};
use crate::{Kernels, Reference, Target, Toolchain, harness};

/// For everything but a kernel's own run: starting the driver, a CPU reference, finishing PTX.
const PREPARATION_LIMIT: Duration = Duration::from_secs(300);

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

/// The node's GPUs of the same kind as its first.
pub struct CudaBench {
    setup: Arc<Setup>,
    jobs: Sender<Job>,
    reports: Receiver<Result<Report>>,
    monitor: Monitor,
    cores: usize,
    gpus: usize,
}

impl CudaBench {
    /// Starts the workers, or says everything that is missing.
    pub fn open(settings: Settings) -> Result<Self> {
        let cards = match Worker::start(None)?.ask(&Request::Survey, PREPARATION_LIMIT) {
            Ok(Reply::Cards(cards)) => Ok(cards),
            other => Err(unexpected(other, "starting the CUDA driver")),
        };
        let capability = cards.as_ref().map_or(u32::MAX, |cards| cards[0].device.limits.capability);
        let target = Target { capability, ptx: settings.ptx };
        let (cards, toolchain) =
            match (cards, Toolchain::find(settings.nvrtc.as_deref(), settings.kernels.clone(), target)) {
                (Err(no_gpu), Err(no_nvrtc)) => bail!("{no_gpu}. Also, {no_nvrtc}"),
                (cards, toolchain) => (cards?, toolchain?),
            };
        let mut compiler = toolchain.compiler();
        compiler.check_source()?;
        let image = compiler
            .run(harness::SOURCE, Vec::new(), Vec::new())?
            .map_err(|log| anyhow!("NVRTC does not work:\n{log}"))?;

        let device = cards[0].device.clone();
        let (cards, others): (Vec<Card>, _) = cards.into_iter().partition(|card| card.device == device);
        let monitor = Monitor::new(cards.clone());
        let ((jobs, to_compile), (compiled, to_measure), (report, reports)) =
            (unbounded::<Job>(), unbounded(), unbounded());
        for Card { ordinal, device: other, .. } in others {
            let warning =
                format!("GPU {ordinal} ({}) is not used, since it differs from GPU 0 ({})", other.name, device.name);
            report.send(Ok(Report::Warning(warning)))?;
        }
        // Each thread ends, and with it its process, when the bench is dropped and the channels close.
        let cores = thread::available_parallelism().map_or(1, usize::from);
        for _ in 0..cores {
            let (toolchain, to_compile, compiled) = (toolchain.clone(), to_compile.clone(), compiled.clone());
            thread::spawn(move || {
                let mut compiler = toolchain.compiler();
                to_compile
                    .iter()
                    .try_for_each(|job| compiled.send((compiler.compile(job.shape, &job.configs), job)).ok())
            });
        }
        for card in &cards {
            let mut runner =
                Runner { ordinal: card.ordinal, image: image.clone(), settings: settings.clone(), worker: None };
            let (to_measure, report) = (to_measure.clone(), report.clone());
            thread::spawn(move || {
                // Creating the context takes a second, which the first programs need anyway.
                if let Err(error) = runner.attach().map(|worker| runner.worker = Some(worker)) {
                    return report.send(Err(error)).ok();
                }
                to_measure.iter().try_for_each(|(compiled, job)| {
                    let outcomes = compiled.and_then(|compiled| runner.measure(&job, compiled));
                    report.send(outcomes.map(|outcomes| Report::Finished(job, outcomes))).ok()
                })
            });
        }
        let setup = Setup { device, kernel_set: settings.kernels.set().clone(), compiler: toolchain.describe() };
        Ok(Self { setup: Arc::new(setup), jobs, reports, monitor, cores, gpus: cards.len() })
    }

    /// How many GPUs measure.
    pub fn gpus(&self) -> usize {
        self.gpus
    }

    /// The driver's version, where NVML tells it.
    pub fn driver(&self) -> Option<String> {
        self.monitor.driver_version()
    }
}

impl Bench for CudaBench {
    fn setup(&self) -> Arc<Setup> {
        self.setup.clone()
    }

    fn capacity(&self) -> usize {
        self.cores + self.cores / 4 + 2 * self.gpus
    }

    fn submit(&mut self, job: Job) {
        // If the workers are gone, `receive` says so.
        let _ = self.jobs.send(job);
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<Report>> {
        if let Some(warning) = self.monitor.next_warning() {
            return Ok(Some(Report::Warning(warning)));
        }
        match self.reports.recv_timeout(patience) {
            Ok(report) => report.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => bail!("the measuring processes have ended"),
        }
    }
}

/// Keeps one GPU's measuring process going through faults and hangs.
struct Runner {
    ordinal: usize,
    image: Image,
    settings: Settings,
    worker: Option<Worker>,
}

impl Runner {
    fn attach(&self) -> Result<Worker> {
        let Settings { reference, seed, .. } = self.settings;
        let mut worker = Worker::start(None)?;
        match worker.ask(
            &Request::Attach { ordinal: self.ordinal, image: self.image.clone(), reference, seed },
            PREPARATION_LIMIT,
        ) {
            Ok(Reply::Attached) => Ok(worker),
            other => Err(unexpected(other, "starting on the GPU")),
        }
    }

    /// Measures a job. A kernel that takes the process down is marked, and the rest run in a new one.
    fn measure(&mut self, job: &Job, mut compiled: Compiled) -> Result<Vec<Outcome>> {
        let mut retried = false;
        loop {
            let mut worker = self.worker.take().map_or_else(|| self.attach(), Ok)?;
            let (mut answer, mut running) =
                (worker.ask(&Request::Measure(job.clone(), compiled.clone()), PREPARATION_LIMIT), None);
            while let Ok(Reply::Running(index)) = answer {
                (answer, running) = (worker.next(self.settings.timeout), Some(index));
            }
            match (answer, running) {
                (Ok(Reply::Measured(outcomes)), _) => {
                    self.worker = Some(worker);
                    return Ok(outcomes);
                }
                (Err(Silence::TimedOut), Some(index)) => {
                    let detail = format!("still running after {:?}; --timeout raises the limit", self.settings.timeout);
                    compiled.failures[index] = Some(Outcome::failed(Status::Hang, detail));
                }
                (other, Some(index)) => {
                    compiled.failures[index] =
                        Some(Outcome::failed(Status::Fault, unexpected(other, "it ran").to_string()));
                }
                // No kernel of this job has run, but an earlier one may have damaged the context.
                (_, None) if !retried => retried = true,
                (other, None) => return Err(unexpected(other, "preparing a stack")),
            }
        }
    }
}
