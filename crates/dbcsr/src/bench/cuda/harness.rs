//! Checking and timing a job's kernels on one GPU. This runs in a worker process.

use anyhow::{Context, Result};
use cudarc::driver::CudaFunction;
use kernelseer_core::in_turns;
use kernelseer_core::worker::{Service, Steps};
use kernelseer_cuda::{Attachment, Failure, FailureKind, Gpu, Module, Request};
use serde::{Deserialize, Serialize};

use super::operands::{Operands, Reference};
use crate::kernel::{Config, Outcome, Resources, Shape, Status, Timing, Workload};
use crate::stacks::{Batch, RecordedStacks};

/// Timed launches of a kernel on a lone random stack in one turn: the fewest whose median ignores an outlier.
const LAUNCHES: usize = 3;
/// Turns a normal sample's median absolute deviation into its standard deviation (1.4826), and that into the standard
/// error of its median, times the root of its size (the root of half pi).
const MAD_TO_ERROR: f32 = 1.4826 * 1.2533;

/// What a measuring process starts from.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub(super) attachment: Attachment,
    pub(super) reference: Reference,
    pub(super) recorded: Option<RecordedStacks>,
    pub(super) seed: u64,
}

/// What it has to know of a job.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub(super) shape: Shape,
    pub(super) configs: Vec<Config>,
    pub(super) workloads: Vec<Workload>,
    pub(super) rounds: usize,
}

/// A loaded configuration.
struct Kernel {
    /// In its job.
    place: usize,
    config: Config,
    function: CudaFunction,
}

impl Kernel {
    fn resources(&self) -> Result<Resources> {
        Ok(Resources {
            registers: self.function.num_regs()? as u32,
            local_bytes: self.function.local_size_bytes()? as u32,
            shared_bytes: self.function.shared_size_bytes()? as u32,
            blocks_per_sm: self.function.occupancy_max_active_blocks_per_multiprocessor(
                self.config.threads,
                0,
                None,
            )?,
        })
    }
}

fn outcome_of(failure: Failure) -> Outcome {
    let status = match failure.kind {
        FailureKind::Compile => Status::CompileError,
        FailureKind::Launch => Status::LaunchError,
        FailureKind::Fault => Status::Fault,
        FailureKind::Hang => Status::Hang,
        FailureKind::WrongResult => Status::WrongResult,
    };
    Outcome::failed(status, failure.detail)
}

/// A context on one GPU.
pub struct Harness {
    gpu: Gpu,
    operands: Operands,
    recorded: Option<RecordedStacks>,
    seed: u64,
}

impl Service for Harness {
    const NAME: &str = "dbcsr-stacks";
    type Setup = Setup;
    type Request = Request<Task>;
    type Reply = Vec<Outcome>;

    fn start(setup: Setup, _: &mut Steps) -> Result<Self> {
        let gpu = Gpu::attach(setup.attachment)?;
        let operands = Operands::new(&gpu, setup.reference, setup.seed)?;
        Ok(Self { gpu, operands, recorded: setup.recorded, seed: setup.seed })
    }

    /// Checks the job's kernels, then times the right ones in turns.
    fn answer(&mut self, Request { task, compiled }: Request<Task>, steps: &mut Steps) -> Result<Vec<Outcome>> {
        let mut outcomes: Vec<_> = compiled.failures.into_iter().map(|failure| failure.map(outcome_of)).collect();
        let batch_of = |&workload| Batch::new(task.shape, workload, self.recorded.as_ref(), self.seed);
        let batches: Vec<Batch> = task.workloads.iter().map(batch_of).collect::<Result<_>>()?;
        self.operands.prepare(task.shape, &batches)?;
        let loaded = self.load(compiled.modules, &task, &mut outcomes);
        self.gpu.stopwatch.wait()?;

        let mut right = Vec::new();
        for kernel in &loaded {
            steps.begin(kernel.place)?;
            match self.check(kernel, task.workloads.len())? {
                Some(failure) => outcomes[kernel.place] = Some(failure),
                None => right.push(kernel),
            }
        }

        let times = in_turns(&right, task.rounds, |kernel| {
            steps.begin(kernel.place)?;
            self.time(kernel, &task.workloads, &batches)
        })?;
        for (kernel, rounds) in right.iter().zip(times) {
            outcomes[kernel.place] = Some(summarise(&task.workloads, &rounds, kernel.resources()?));
        }
        outcomes.into_iter().map(|outcome| outcome.context("a configuration was not compiled")).collect()
    }
}

impl Harness {
    /// Loads the kernels that have no outcome yet. Those that the driver refuses get one.
    fn load(&self, modules: Vec<Module>, task: &Task, outcomes: &mut [Option<Outcome>]) -> Vec<Kernel> {
        let mut loaded = Vec::new();
        for Module { image, places } in modules {
            let module = self.gpu.load(image.bytes);
            for (symbol, place) in image.symbols.iter().zip(places) {
                if outcomes[place].is_some() {
                    continue;
                }
                match module.clone().and_then(|module| module.load_function(symbol)) {
                    Ok(function) => loaded.push(Kernel { place, config: task.configs[place], function }),
                    Err(error) => outcomes[place] = Some(Outcome::failed(Status::LaunchError, error.to_string())),
                }
            }
        }
        loaded
    }

    /// Runs a kernel once on each workload. Returns its failure, if it has one.
    fn check(&mut self, kernel: &Kernel, workloads: usize) -> Result<Option<Outcome>> {
        for workload in 0..workloads {
            self.operands.fill_c(workload)?;
            if let Err(error) = self.operands.launch(&kernel.function, &kernel.config, workload) {
                return Ok(Some(Outcome::failed(Status::LaunchError, error.to_string())));
            }
            if let Some(mismatch) = self.operands.mismatch(workload, &self.gpu.stopwatch)? {
                // A kernel that writes where it should not may have reached A and B too.
                self.operands.fill_a_and_b()?;
                return Ok(Some(Outcome::failed(Status::WrongResult, mismatch)));
            }
        }
        Ok(None)
    }

    /// One turn: the microseconds of a stack of each workload.
    fn time(&mut self, kernel: &Kernel, workloads: &[Workload], batches: &[Batch]) -> Result<Vec<f32>> {
        let Kernel { function, config, .. } = kernel;
        let mut times = Vec::with_capacity(workloads.len());
        for (place, (workload, batch)) in workloads.iter().zip(batches).enumerate() {
            let ms = if workload.is_lone_random() {
                let launch = || Ok(self.operands.launch(function, config, place)?);
                median(self.gpu.stopwatch.time(LAUNCHES, launch)?)
            } else {
                let launch = |streams: &_| Ok(self.operands.launch_all(function, config, place, streams)?);
                let stacks = batch.products() as f32 / workload.stack_size as f32;
                self.gpu.stopwatch.time_on_streams(workload.streams.into(), launch)? / stacks
            };
            times.push(1e3 * ms);
        }
        Ok(times)
    }
}

fn median(mut values: Vec<f32>) -> f32 {
    values.sort_by(f32::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// Each workload's median over the rounds, and the scatter of the rounds about it.
fn summarise(workloads: &[Workload], rounds: &[Vec<f32>], resources: Resources) -> Outcome {
    let mut timings = Vec::new();
    let mut deviations = Vec::new();
    for (index, &workload) in workloads.iter().enumerate() {
        let times: Vec<f32> = rounds.iter().map(|round| round[index]).collect();
        let us = median(times.clone());
        deviations.extend(times.iter().map(|time| (time / us).ln().abs()));
        timings.push(Timing { workload, us });
    }
    let noise = MAD_TO_ERROR * median(deviations) / (rounds.len() as f32).sqrt();
    Outcome { noise, ..Outcome::timed(timings, Some(resources)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_disturbed_round_moves_neither_the_time_nor_the_noise() {
        let resources = Resources { registers: 32, local_bytes: 0, shared_bytes: 0, blocks_per_sm: 1 };
        let summary = |times: [f32; 5]| summarise(&[Workload::SHORT], &times.map(|us| vec![us]), resources);
        let calm = summary([100.0, 101.0, 99.0, 98.0, 103.0]);
        assert_eq!(calm.us(Workload::SHORT), Some(100.0));
        // The median deviation is that of 99, which is 1.005%.
        assert!((calm.noise - 0.01005 * 1.858 / 5f32.sqrt()).abs() < 1e-5, "{}", calm.noise);
        assert_eq!(summary([100.0, 101.0, 99.0, 98.0, 900.0]), calm);
    }
}
