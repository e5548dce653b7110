//! What every family of kernels is measured by: a compiling process for each core feeds a measuring
//! process for each GPU, which is started anew after a fault or a hang.

use std::collections::HashSet;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
use kernelseer_dbcsr::kernel::{Device, Status};

use crate::Target;
use crate::compiler::{Compiled, Compiler, Failure, Installation};
use crate::gpu::Card;
use crate::monitor::Monitor;
use crate::nvrtc::Image;
use crate::worker::{Reply, Request, Silence, Worker, unexpected};

const HARNESS: &str = include_str!("../kernels/harness.cu");

/// For everything but a kernel's own run: starting the driver, a CPU reference, finishing PTX.
const PREPARATION_LIMIT: Duration = Duration::from_secs(300);

/// What differs from one family of kernels to another.
pub(crate) trait Family: Clone + Send + 'static {
    /// Kernels to check and time together.
    type Job: Send + 'static;
    /// What became of them.
    type Outcomes: Send + 'static;

    fn compile(&self, compiler: &mut Compiler, job: &Self::Job) -> Result<Compiled>;
    /// Readies a process for a GPU, given the image of the harness's own kernels.
    fn attach(&self, ordinal: usize, harness: Image) -> Request;
    fn measure(job: &Self::Job, compiled: Compiled) -> Request;
    /// The outcomes, or the reply if it is another.
    fn outcomes(reply: Reply) -> Result<Self::Outcomes, Reply>;
}

/// Something that a pipeline has to say.
#[derive(Debug)]
pub enum Event<Job, Outcomes> {
    /// A job, and what became of its kernels.
    Finished(Job, Outcomes),
    /// Something that may distort the times.
    Warning(String),
}

type EventOf<F> = Event<<F as Family>::Job, <F as Family>::Outcomes>;

/// This node's GPUs, and an NVRTC for the first.
pub(crate) struct Node {
    cards: Vec<Card>,
    pub installation: Installation,
}

impl Node {
    /// Finds both, or says everything that is missing.
    pub fn find(nvrtc: Option<&Path>, ptx: bool) -> Result<Self> {
        let cards = match Worker::start(None)?.ask(&Request::Survey, PREPARATION_LIMIT) {
            Ok(Reply::Cards(cards)) => Ok(cards),
            other => Err(unexpected(other, "starting the CUDA driver")),
        };
        let capability = cards.as_ref().map_or(u32::MAX, |cards| cards[0].device.limits.capability);
        match (cards, Installation::find(nvrtc, Target { capability, ptx })) {
            (Err(no_gpu), Err(no_nvrtc)) => bail!("{no_gpu}. Also, {no_nvrtc}"),
            (cards, installation) => Ok(Self { cards: cards?, installation: installation? }),
        }
    }

    pub fn device(&self) -> &Device {
        &self.cards[0].device
    }

    /// The first GPU's name as the driver spells it.
    pub fn reported_name(&self) -> &str {
        &self.cards[0].name
    }
}

/// The workers of the node's GPUs of the same kind as its first.
pub(crate) struct Pipeline<F: Family> {
    jobs: Sender<F::Job>,
    events: Receiver<Result<EventOf<F>>>,
    pub monitor: Monitor,
    cores: usize,
    pub gpus: usize,
}

impl<F: Family> Pipeline<F> {
    /// Starts the workers. A kernel that runs for longer than `timeout` has hung.
    pub fn start(node: &Node, family: F, timeout: Duration) -> Result<Self> {
        let image = node.installation.compiler().run(HARNESS, Vec::new(), Vec::new())?;
        let image = image.map_err(|log| anyhow!("NVRTC does not work:\n{log}"))?;
        let device = node.device();
        let (cards, others): (Vec<Card>, _) = node.cards.iter().cloned().partition(|card| card.device == *device);
        let monitor = Monitor::new(cards.clone());
        let ((jobs, to_compile), (compiled, to_measure), (event, events)) =
            (unbounded::<F::Job>(), unbounded(), unbounded());
        for Card { ordinal, device: other, .. } in others {
            let warning =
                format!("GPU {ordinal} ({}) is not used, since it differs from GPU 0 ({})", other.name, device.name);
            let _ = event.send(Ok(Event::Warning(warning)));
        }
        // Each thread ends, and with it its process, when the pipeline is dropped and the channels close.
        let cores = thread::available_parallelism().map_or(1, usize::from);
        for _ in 0..cores {
            let (mut compiler, family) = (node.installation.compiler(), family.clone());
            let (to_compile, compiled) = (to_compile.clone(), compiled.clone());
            thread::spawn(move || {
                to_compile.iter().try_for_each(|job| compiled.send((family.compile(&mut compiler, &job), job)).ok())
            });
        }
        for card in &cards {
            let mut runner = Runner { attach: family.attach(card.ordinal, image.clone()), timeout, worker: None };
            let (to_measure, event) = (to_measure.clone(), event.clone());
            thread::spawn(move || {
                // Creating the context takes a second, which the first programs need anyway.
                if let Err(error) = runner.attach().map(|worker| runner.worker = Some(worker)) {
                    return event.send(Err(error)).ok();
                }
                to_measure.iter().try_for_each(|(compiled, job)| {
                    let outcomes = compiled.and_then(|compiled| runner.measure::<F>(&job, compiled));
                    event.send(outcomes.map(|outcomes| Event::Finished(job, outcomes))).ok()
                })
            });
        }
        Ok(Self { jobs, events, monitor, cores, gpus: cards.len() })
    }

    /// How many unfinished jobs keep it busy.
    pub fn capacity(&self) -> usize {
        self.cores + self.cores / 4 + 2 * self.gpus
    }

    pub fn submit(&self, job: F::Job) {
        // If the workers are gone, `receive` says so.
        let _ = self.jobs.send(job);
    }

    /// The next event, or `None` if there is none within `patience`.
    pub fn receive(&mut self, patience: Duration) -> Result<Option<EventOf<F>>> {
        if let Some(warning) = self.monitor.next_warning() {
            return Ok(Some(Event::Warning(warning)));
        }
        match self.events.recv_timeout(patience) {
            Ok(event) => event.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => bail!("the measuring processes have ended"),
        }
    }
}

/// Keeps one GPU's measuring process going through faults and hangs.
struct Runner {
    attach: Request,
    timeout: Duration,
    worker: Option<Worker>,
}

impl Runner {
    /// The last answer to a request, and the kernel that was running by then.
    fn ask(&self, worker: &mut Worker, request: &Request) -> (Result<Reply, Silence>, Option<usize>) {
        let (mut answer, mut running) = (worker.ask(request, PREPARATION_LIMIT), None);
        while let Ok(Reply::Running(index)) = answer {
            (answer, running) = (worker.next(self.timeout), Some(index));
        }
        (answer, running)
    }

    fn blame(&self, answer: Result<Reply, Silence>) -> Failure {
        match answer {
            Err(Silence::TimedOut) => Failure {
                status: Status::Hang,
                detail: format!("still running after {:?}; --timeout raises the limit", self.timeout),
            },
            other => Failure { status: Status::Fault, detail: unexpected(other, "it ran").to_string() },
        }
    }

    fn attach(&self) -> Result<Worker> {
        let mut worker = Worker::start(None)?;
        match self.ask(&mut worker, &self.attach) {
            (Ok(Reply::Attached), _) => Ok(worker),
            (other, Some(_)) => {
                bail!(
                    "the default configuration, which gives the expected output, failed: {}",
                    self.blame(other).detail
                )
            }
            (other, None) => Err(unexpected(other, "starting on the GPU")),
        }
    }

    /// Measures a job. A kernel that takes the process down is marked, and the rest run in a new one.
    fn measure<F: Family>(&mut self, job: &F::Job, mut compiled: Compiled) -> Result<F::Outcomes> {
        let (mut retried, mut died_in) = (false, HashSet::new());
        loop {
            let mut worker = self.worker.take().map_or_else(|| self.attach(), Ok)?;
            let (answer, running) = self.ask(&mut worker, &F::measure(job, compiled.clone()));
            let other = match answer.map(F::outcomes) {
                Ok(Ok(outcomes)) => {
                    self.worker = Some(worker);
                    return Ok(outcomes);
                }
                Ok(Err(reply)) => Ok(reply),
                Err(silence) => Err(silence),
            };
            match running {
                // A kernel's fault comes as a reply. A silent end may be a kill from outside, unless it recurs.
                Some(index) if matches!(other, Err(Silence::Died)) && died_in.insert(index) => {}
                Some(index) => compiled.failures[index] = Some(self.blame(other)),
                // No kernel of this job has run, but an earlier one may have damaged the context.
                None if !retried => retried = true,
                None => return Err(unexpected(other, "preparing its data")),
            }
        }
    }
}
