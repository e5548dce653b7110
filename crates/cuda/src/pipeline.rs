//! The live bench: a compiling process for each core feeds a measuring process for each GPU.
//!
//! Each process has a thread that waits for it. The threads end, and with them the processes, when the pipeline is
//! dropped and the channels close.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Error, Result, anyhow, bail, ensure};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
use kernelseer_core::{Bench, Event};

use crate::card::{Card, NO_GPU};
use crate::compiled::Compiled;
use crate::compiler::Compiler;
use crate::family::Family;
use crate::gpu::Attachment;
use crate::monitor::Monitor;
use crate::node::Node;
use crate::nvrtc::Image;
use crate::runner::{Runner, Unavailable};

/// What comes before every family's helper kernels.
const COMMON: &str = include_str!("../kernels/common.cu");

/// What a GPU's thread passes on.
enum News<F: Family> {
    Finished { job: F::Job, records: Vec<F::Record> },
    Ended(Card, Stop<F>),
}

/// Why a GPU's thread gave up.
struct Stop<F: Family> {
    error: Error,
    /// The job that it had taken.
    job: Option<F::Job>,
}

/// A job between the two stages.
struct Ready<F: Family> {
    job: F::Job,
    compiled: Result<Compiled>,
}

/// Measures a family's kernels on the node's GPUs of the same kind as its first.
pub struct Pipeline<F: Family> {
    jobs: Sender<F::Job>,
    news: Receiver<News<F>>,
    monitor: Monitor,
    cores: usize,
    gpus: usize,
}

pub(crate) fn compile_helpers(node: &Node, helpers: &str) -> Result<Image> {
    let source = [COMMON, helpers].concat();
    let image = node.installation.compiler().run(&source, &[], Vec::new())?;
    image.map_err(|log| anyhow!("NVRTC does not work:\n{log}"))
}

fn compile_jobs<F: Family>(family: &F, mut compiler: Compiler, jobs: Receiver<F::Job>, ready: Sender<Ready<F>>) {
    for job in jobs {
        let compiled = family.compile(&mut compiler, &job);
        if ready.send(Ready { job, compiled }).is_err() {
            return;
        }
    }
}

fn measure_jobs<F: Family>(
    family: &F,
    attachment: Attachment,
    timeout: Duration,
    ready: Receiver<Ready<F>>,
    news: &Sender<News<F>>,
) -> Result<(), Stop<F>> {
    // Creating the context takes a second, which the first programs need anyway.
    let mut runner = Runner::start(family.setup(attachment), timeout).map_err(|error| Stop { error, job: None })?;
    for Ready { job, compiled } in ready {
        let records = match compiled.and_then(|compiled| runner.measure(family, &job, compiled)) {
            Ok(records) => records,
            Err(error) => return Err(Stop { error, job: Some(job) }),
        };
        if news.send(News::Finished { job, records }).is_err() {
            break;
        }
    }
    Ok(())
}

impl<F: Family> Pipeline<F> {
    /// Starts the workers. A kernel that runs for longer than `timeout` has hung.
    pub fn start(node: &Node, family: F, timeout: Duration) -> Result<Self> {
        let helpers = compile_helpers(node, F::HELPERS)?;
        let first = node.card();
        let (cards, others): (Vec<Card>, Vec<Card>) = node.cards.iter().cloned().partition(|card| card.is_like(first));
        for card in others {
            log::warn!("{card} is not used, since it differs from {first}");
        }
        let monitor = Monitor::new(cards.clone());

        let family = Arc::new(family);
        let (jobs, jobs_to_compile) = unbounded();
        let (compiled_jobs, jobs_to_measure) = unbounded();
        let (news_sender, news) = unbounded();
        let cores = thread::available_parallelism().map_or(1, usize::from);
        for _ in 0..cores {
            let family = family.clone();
            let compiler = node.installation.compiler();
            let (input, output) = (jobs_to_compile.clone(), compiled_jobs.clone());
            thread::spawn(move || compile_jobs(&*family, compiler, input, output));
        }
        for card in cards.iter().cloned() {
            let family = family.clone();
            let attachment = Attachment { ordinal: card.ordinal, helpers: helpers.clone() };
            let (input, output) = (jobs_to_measure.clone(), news_sender.clone());
            thread::spawn(move || {
                if let Err(stop) = measure_jobs(&*family, attachment, timeout, input, &output) {
                    // If nobody listens, the run is over anyway.
                    let _ = output.send(News::Ended(card, stop));
                }
            });
        }
        Ok(Self { jobs, news, monitor, cores, gpus: cards.len() })
    }

    /// How many GPUs measure.
    pub fn gpus(&self) -> usize {
        self.gpus
    }

    /// The driver's version, where NVML tells it.
    pub fn driver(&self) -> Option<String> {
        self.monitor.driver_version()
    }

    /// Goes on without a GPU that cannot be had, and returns the warning. Any other cause ends the run.
    fn leave_out(&mut self, card: &Card, Stop { error, job }: Stop<F>) -> Result<String> {
        let cause = error.downcast::<Unavailable>()?;
        self.gpus -= 1;
        ensure!(self.gpus > 0, "{NO_GPU}: {card} was the last, and {cause}");
        self.monitor.forget(card);
        if let Some(job) = job {
            self.submit(job)?;
        }
        Ok(format!("{card} is not used, since {cause}"))
    }
}

impl<F: Family> Bench for Pipeline<F> {
    type Job = F::Job;
    type Record = F::Record;

    /// One job for each compiler and a few to spare, and for each GPU one that runs and one that waits.
    fn capacity(&self) -> usize {
        self.cores + self.cores / 4 + 2 * self.gpus
    }

    fn submit(&mut self, job: F::Job) -> Result<()> {
        // If the workers are gone, `receive` says why.
        let _ = self.jobs.send(job);
        Ok(())
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<Event<F::Job, F::Record>>> {
        if let Some(warning) = self.monitor.next_warning() {
            return Ok(Some(Event::Warning(warning)));
        }
        match self.news.recv_timeout(patience) {
            Ok(News::Finished { job, records }) => Ok(Some(Event::Finished { job, records })),
            Ok(News::Ended(card, stop)) => Ok(Some(Event::Warning(self.leave_out(&card, stop)?))),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => bail!("the measuring processes have ended"),
        }
    }
}
