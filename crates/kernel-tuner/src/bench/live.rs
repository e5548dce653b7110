//! What says how a configuration really does: a GPU, or a record of one.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use kernelseer_core::{Bench as _, Event};
use kernelseer_cuda::FailureKind;
use kernelseer_cuda::launch::{LaunchBench, LaunchSettings, Repeats, Timed, Trial};
use serde_json::{Map, json};

use super::arguments::arguments;
use super::kernel::Kernel;
use crate::{Config, Entry, Failure, Problem, Run, Step, Value};

/// Configurations may finish in any order.
pub trait Bench {
    /// How many unfinished configurations keep it busy.
    fn capacity(&self) -> usize;

    /// Queues a configuration.
    fn submit(&mut self, config: Config) -> Result<()>;

    /// What has happened next, or [`Step::Waiting`] if nothing has within `patience`.
    fn receive(&mut self, patience: Duration) -> Result<Step>;
}

/// Answers from the entries of a run.
pub struct Replay<'a> {
    entries: HashMap<&'a Config, &'a Entry>,
    asked: VecDeque<&'a Entry>,
}

impl<'a> Replay<'a> {
    /// It answers only for this run's configurations.
    pub fn new(run: &'a Run) -> Self {
        Self { entries: run.entries.iter().map(|entry| (&entry.config, entry)).collect(), asked: VecDeque::new() }
    }
}

impl Bench for Replay<'_> {
    fn capacity(&self) -> usize {
        1
    }

    fn submit(&mut self, config: Config) -> Result<()> {
        self.asked.push_back(self.entries.get(&config).context("the record lacks a configuration")?);
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> Result<Step> {
        Ok(self.asked.pop_front().cloned().map_or(Step::Waiting, Step::Measured))
    }
}

/// How to measure.
#[derive(Clone, Debug)]
pub struct LiveSettings {
    /// Folders of headers, besides the kernel's own.
    pub include: Vec<PathBuf>,
    /// Where NVRTC is, if the user says.
    pub nvrtc: Option<PathBuf>,
    /// A configuration whose launches take longer has hung.
    pub timeout: Duration,
    /// Timed launches of a configuration.
    pub iterations: usize,
    /// The absolute tolerance, as Kernel Tuner takes it.
    pub atol: Option<f64>,
    /// Fixes random arguments.
    pub seed: u64,
}

/// Compiles, checks and times a problem's kernel on this node's GPUs.
pub struct Live {
    kernel: Kernel,
    bench: LaunchBench,
    iterations: usize,
    submitted: Vec<Config>,
}

fn entry(config: Config, timed: Timed) -> Entry {
    // By way of text, so that the file shows a single-precision number's own digits.
    let times = Vec::from_iter(timed.ms.iter().filter_map(|ms| ms.to_string().parse::<f64>().ok()));
    let mut fields = Map::new();
    match &timed.failure {
        Some(failure) => fields.insert("detail".into(), json!(failure.detail)),
        None => fields.insert("time".into(), json!(times.iter().sum::<f64>() / times.len() as f64)),
    };
    let spent =
        [("compile_time", timed.compiling), ("verification_time", timed.checking), ("benchmark_time", timed.timing)];
    fields.extend(spent.map(|(name, spent)| (name.into(), json!(spent.as_micros() as f64 / 1e3))));
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    fields.insert("timestamp".into(), json!(now.replace('T', " ").replace('Z', "+00:00")));
    let failure = timed.failure.map(|failure| match failure.kind {
        FailureKind::Compile => Failure::Compile,
        FailureKind::WrongResult => Failure::Correctness,
        FailureKind::Hang => Failure::Timeout,
        _ => Failure::Runtime,
    });
    Entry { config, failure, times, fields }
}

impl Live {
    /// Starts the workers. Outputs without a reference have to be those of `default`.
    pub fn open(problem: &Problem, default: &[Value], settings: &LiveSettings) -> Result<Self> {
        let read = || {
            let kernel = Kernel::new(problem, &settings.include)?;
            anyhow::Ok((kernel.variant(default)?, arguments(problem, settings.atol, settings.seed)?, kernel))
        };
        let (default, arguments, kernel) = read().with_context(|| problem.path.display().to_string())?;
        let (options, nvrtc) = (kernel.options.clone(), settings.nvrtc.clone());
        let bench =
            LaunchBench::open(LaunchSettings { arguments, default, options, nvrtc, timeout: settings.timeout })?;
        Ok(Self { kernel, bench, iterations: settings.iterations, submitted: Vec::new() })
    }

    /// The GPU's name as the driver spells it.
    pub fn device(&self) -> &str {
        &self.bench.device
    }

    /// The hash of the kernel's source, headers and options.
    pub fn source_hash(&self) -> &str {
        &self.kernel.hash
    }

    /// Checks the configurations, and times them in turns so that a drift of the GPU hits all alike.
    pub(crate) fn compare(&mut self, configs: &[Config], rounds: usize, warn: &dyn Fn(&str)) -> Result<Vec<Entry>> {
        let variants = configs.iter().map(|config| self.kernel.variant(config)).collect::<Result<_>>()?;
        self.bench.pipeline.submit(Trial {
            id: 0,
            variants,
            repeats: Repeats { rounds, launches: self.iterations },
        })?;
        loop {
            match self.bench.pipeline.receive(Duration::from_secs(1))? {
                Some(Event::Finished { records: timed, .. }) => {
                    return Ok(configs.iter().cloned().zip(timed).map(|(c, t)| entry(c, t)).collect());
                }
                Some(Event::Warning(warning)) => warn(&warning),
                None => {}
            }
        }
    }
}

impl Bench for Live {
    fn capacity(&self) -> usize {
        self.bench.pipeline.capacity()
    }

    fn submit(&mut self, config: Config) -> Result<()> {
        let (variants, repeats) =
            (vec![self.kernel.variant(&config)?], Repeats { rounds: 1, launches: self.iterations });
        self.bench.pipeline.submit(Trial { id: self.submitted.len(), variants, repeats })?;
        self.submitted.push(config);
        Ok(())
    }

    fn receive(&mut self, patience: Duration) -> Result<Step> {
        Ok(match self.bench.pipeline.receive(patience)? {
            Some(Event::Finished { job: trial, records: mut timed }) => {
                Step::Measured(entry(self.submitted[trial.id].clone(), timed.swap_remove(0)))
            }
            Some(Event::Warning(warning)) => Step::Warning(warning),
            None => Step::Waiting,
        })
    }
}
