//! Checking and timing a job's kernels on one GPU. This runs in a worker process.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, DeviceRepr, DriverError, PushKernelArg, ValidAsZeroBits};
use cudarc::nvrtc::Ptx;
use kernelseer_dbcsr::bench::Job;
use kernelseer_dbcsr::kernel::features::OPERAND_BLOCKS;
use kernelseer_dbcsr::kernel::{Config, Outcome, Resources, Shape, Status, Timing, Workload};
use serde::{Deserialize, Serialize};

use crate::compiler::Compiled;
use crate::gpu::{
    SWEEP, Stopwatch, grid, {self},
};
use crate::nvrtc::Image;
use crate::stack::{Seeds, Stack, element};
use crate::worker::Announce;

/// The relative error allowed in an element of C.
const TOLERANCE: f64 = 1e-10;
/// Elements before and after C that must stay as they are: more than the largest block.
const GUARD: usize = 8192;

/// Where the expected result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reference {
    /// Every element is computed on the CPU.
    Cpu,
    /// A plain kernel computes it, and two C blocks of each stack are checked against the CPU.
    Gpu,
}

/// One workload's stack on the device, with the sums that it should add to C.
struct Case {
    entries: CudaSlice<i32>,
    sums: CudaSlice<f64>,
    size: i32,
    length: usize,
}

/// The buffers that kernels run on. They only ever grow, since allocating is slow.
struct Data {
    stream: Arc<CudaStream>,
    a: CudaSlice<f64>,
    b: CudaSlice<f64>,
    c: CudaSlice<f64>,
    cases: Vec<Case>,
}

impl Data {
    fn launch(&self, kernel: &CudaFunction, config: &Config, case: usize) -> Result<(), DriverError> {
        let (case, c) = (&self.cases[case], self.c.slice(GUARD..));
        let mut launch = self.stream.launch_builder(kernel);
        launch.arg(&case.entries).arg(&case.size).arg(&self.a).arg(&self.b).arg(&c);
        // SAFETY: the arguments follow the stack calling convention, and the offsets lie within the
        // buffers. What the kernel does cannot be checked, which is why this is a child process.
        unsafe { launch.launch(grid((case.size as u32).div_ceil(config.grouping), config.threads)) }.map(drop)
    }
}

/// Makes room for `length` elements, and says whether the contents were lost.
fn grow<T: DeviceRepr + ValidAsZeroBits>(buffer: &mut CudaSlice<T>, length: usize) -> Result<bool> {
    let too_short = buffer.len() < length;
    if too_short {
        *buffer = buffer.stream().alloc_zeros(length + length / 4).context("the GPU is out of memory")?;
    }
    Ok(too_short)
}

/// A context on one GPU.
pub(crate) struct Harness {
    data: Data,
    stopwatch: Stopwatch,
    fill: CudaFunction,
    reference: CudaFunction,
    compare: CudaFunction,
    verdict: CudaSlice<u64>,
    source: Reference,
    seed: u64,
    seeds: Seeds,
}

impl Harness {
    pub fn new(ordinal: usize, image: Image, source: Reference, seed: u64) -> Result<Self> {
        let (stream, module, stopwatch) = gpu::attach(ordinal, image)?;
        let mut harness = Self {
            stopwatch,
            fill: module.load_function("fill")?,
            reference: module.load_function("reference")?,
            compare: module.load_function("compare")?,
            verdict: stream.alloc_zeros(2)?,
            data: Data {
                a: stream.alloc_zeros(1)?,
                b: stream.alloc_zeros(1)?,
                c: stream.alloc_zeros(1)?,
                cases: Vec::new(),
                stream,
            },
            source,
            seed,
            seeds: Seeds::new(seed),
        };
        harness.test_the_check()?;
        Ok(harness)
    }

    /// The comparison has to pass a right result, and find an error just above the tolerance in it.
    fn test_the_check(&mut self) -> Result<()> {
        let (shape, workload) = (Shape { m: 3, n: 4, k: 5 }, Workload::new(50, 1, 7)?);
        self.prepare(shape, &[workload])?;
        let sums = Stack::new(shape, workload, self.seed).sums(self.seeds);
        let mut c: Vec<f64> = (0..sums.len() + 2 * GUARD).map(|index| element(self.seeds.c, index)).collect();
        c[GUARD..].iter_mut().zip(&sums).for_each(|(c, sum)| *c += sum);
        for (error, wrong) in [(0.0, false), (2.0 * TOLERANCE, true)] {
            c[GUARD + sums.len() - 1] *= 1.0 + error;
            self.data.stream.memcpy_htod(&c, &mut self.data.c)?;
            ensure!(
                self.judge(shape, 0)?.is_some() == wrong,
                "this GPU's check of results does not agree with the CPU"
            );
        }
        Ok(())
    }

    fn fill(&self, buffer: &CudaSlice<f64>, length: usize, seed: u64) -> Result<()> {
        let length = length.min(buffer.len()) as u64;
        // SAFETY: the arguments are those of `fill`, and the length lies within the buffer.
        unsafe {
            self.data
                .stream
                .launch_builder(&self.fill)
                .arg(buffer)
                .arg(&length)
                .arg(&seed)
                .launch(grid(SWEEP.0, SWEEP.1))?
        };
        Ok(())
    }

    fn fill_operands(&self) -> Result<()> {
        self.fill(&self.data.a, usize::MAX, self.seeds.a)?;
        self.fill(&self.data.b, usize::MAX, self.seeds.b)
    }

    /// Puts each workload's stack and expected sums on the device.
    fn prepare(&mut self, shape: Shape, workloads: &[Workload]) -> Result<()> {
        let operand = |side: u32| (OPERAND_BLOCKS * side * shape.k) as usize + GUARD;
        if grow(&mut self.data.a, operand(shape.m))? | grow(&mut self.data.b, operand(shape.n))? {
            self.fill_operands()?;
        }
        let Data { stream, a, b, c, cases } = &mut self.data;
        while cases.len() < workloads.len() {
            cases.push(Case { entries: stream.alloc_zeros(1)?, sums: stream.alloc_zeros(1)?, size: 0, length: 0 });
        }
        for (case, workload) in cases.iter_mut().zip(workloads) {
            let stack = Stack::new(shape, *workload, self.seed);
            (case.size, case.length) = (workload.stack_size as i32, stack.runs() * stack.block_length());
            grow(&mut case.entries, stack.entries.len())?;
            grow(&mut case.sums, case.length)?;
            grow(c, case.length + 2 * GUARD)?;
            stream.memcpy_htod(&stack.entries, &mut case.entries)?;
            if self.source == Reference::Cpu {
                stream.memcpy_htod(&stack.sums(self.seeds), &mut case.sums)?;
                continue;
            }
            stream.memset_zeros(&mut case.sums.slice_mut(..case.length))?;
            let [m, n, k] = [shape.m, shape.n, shape.k].map(|side| side as i32);
            let mut launch = stream.launch_builder(&self.reference);
            launch.arg(&case.entries).arg(&m).arg(&n).arg(&k).arg(&*a).arg(&*b).arg(&case.sums);
            // SAFETY: the arguments are those of `reference`, and the offsets lie within the buffers.
            unsafe { launch.launch(grid(workload.stack_size, 128))? };
            for run in [0, stack.runs() / 2] {
                let expected = stack.run_sum(run, self.seeds);
                let found = stream.clone_dtoh(&case.sums.slice(run * expected.len()..(run + 1) * expected.len()))?;
                let agree =
                    found.iter().zip(&expected).all(|(found, expected)| (found / expected - 1.0).abs() < TOLERANCE);
                ensure!(agree, "{shape}: this GPU's reference result does not agree with the CPU");
            }
        }
        Ok(())
    }

    /// Compares every element of C and of the guard zones, and describes what is wrong.
    fn judge(&mut self, shape: Shape, case: usize) -> Result<Option<String>> {
        let Data { stream, c, cases, .. } = &self.data;
        let Case { sums, length, .. } = &cases[case];
        stream.memset_zeros(&mut self.verdict)?;
        let (elements, guard) = (*length as u64, GUARD as u64);
        let mut launch = stream.launch_builder(&self.compare);
        launch.arg(c).arg(sums).arg(&elements).arg(&guard).arg(&self.seeds.c).arg(&TOLERANCE).arg(&self.verdict);
        // SAFETY: the arguments are those of `compare`, and C holds the length and both guard zones.
        unsafe { launch.launch(grid(SWEEP.0, SWEEP.1))? };
        self.stopwatch.wait()?;
        let verdict = stream.clone_dtoh(&self.verdict)?;
        if verdict[0] == 0 {
            return Ok(None);
        }
        let (count, first, m) = (verdict[0], !verdict[1] as usize, shape.m as usize);
        let Some(at) = first.checked_sub(GUARD).filter(|at| at < length) else {
            let side = if first < GUARD { "before" } else { "behind" };
            return Ok(Some(format!("{count} wrong, the first in the guard zone {side} C")));
        };
        let found = stream.clone_dtoh(&c.slice(first..=first))?[0];
        let expected = stream.clone_dtoh(&sums.slice(at..=at))?[0] + element(self.seeds.c, first);
        let (block, within) = (at / (m * shape.n as usize), at % (m * shape.n as usize));
        let place = format!("({}, {}) of C block {block}", within % m, within / m);
        Ok(Some(format!("{count} of {length} elements wrong, the first at {place}: {found}, not {expected}")))
    }

    /// Runs a kernel once on each workload. Returns its failure, if it has one.
    fn check(&mut self, job: &Job, kernel: &CudaFunction, config: &Config) -> Result<Option<Outcome>> {
        for case in 0..job.workloads.len() {
            self.fill(&self.data.c, self.data.cases[case].length + 2 * GUARD, self.seeds.c)?;
            if let Err(error) = self.data.launch(kernel, config, case) {
                return Ok(Some(Outcome::failed(Status::LaunchError, error.to_string())));
            }
            if let Some(error) = self.judge(job.shape, case)? {
                // A kernel that writes where it should not may have reached A and B too.
                self.fill_operands()?;
                return Ok(Some(Outcome::failed(Status::WrongResult, error)));
            }
        }
        Ok(None)
    }

    /// Checks the job's kernels, then times the right ones in turns.
    pub fn measure(&mut self, job: &Job, compiled: Compiled, announce: Announce) -> Result<Vec<Outcome>> {
        let Compiled { images, failures, .. } = compiled;
        let mut outcomes = Vec::from_iter(
            failures.into_iter().map(|failure| failure.map(|failure| Outcome::failed(failure.status, failure.detail))),
        );
        self.prepare(job.shape, &job.workloads)?;
        let mut loaded = Vec::new();
        for (Image { bytes, symbols }, indices) in images {
            let module = self.data.stream.context().load_module(Ptx::from_binary(bytes));
            for (symbol, index) in symbols.iter().zip(indices) {
                match module.clone().and_then(|module| module.load_function(symbol)) {
                    _ if outcomes[index].is_some() => {}
                    Ok(kernel) => loaded.push((index, kernel)),
                    Err(error) => outcomes[index] = Some(Outcome::failed(Status::LaunchError, error.to_string())),
                }
            }
        }
        self.stopwatch.wait()?;

        let mut right = Vec::new();
        for (index, kernel) in &loaded {
            announce(*index)?;
            outcomes[*index] = self.check(job, kernel, &job.configs[*index])?;
            if outcomes[*index].is_none() {
                right.push((*index, kernel, Vec::new()));
            }
        }
        for _ in 0..job.rounds {
            for (index, kernel, rounds) in &mut right {
                announce(*index)?;
                let launch = |case| Ok(self.data.launch(kernel, &job.configs[*index], case)?);
                rounds.push(self.stopwatch.time(job.workloads.len(), launch)?);
            }
            right.reverse();
        }
        for (index, kernel, rounds) in right {
            outcomes[index] = Some(summarise(&job.workloads, &rounds, resources(kernel, &job.configs[index])?));
        }
        outcomes.into_iter().map(|outcome| outcome.context("a configuration was not compiled")).collect()
    }
}

fn resources(kernel: &CudaFunction, config: &Config) -> Result<Resources> {
    Ok(Resources {
        registers: kernel.num_regs()? as u32,
        local_bytes: kernel.local_size_bytes()? as u32,
        shared_bytes: kernel.shared_size_bytes()? as u32,
        blocks_per_sm: kernel.occupancy_max_active_blocks_per_multiprocessor(config.threads, 0, None)?,
    })
}

fn median(mut values: Vec<f32>) -> f32 {
    values.sort_by(f32::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// Each workload's median over the rounds, and the scatter of the rounds about it.
fn summarise(workloads: &[Workload], rounds: &[Vec<f32>], resources: Resources) -> Outcome {
    /// Turns a normal sample's median absolute deviation into the standard error of its median.
    const MAD_TO_ERROR: f32 = 1.4826 * 1.2533;
    let timing = |(case, &workload)| Timing { workload, us: median(rounds.iter().map(|round| round[case]).collect()) };
    let timings: Vec<Timing> = workloads.iter().enumerate().map(timing).collect();
    let deviations =
        rounds.iter().flat_map(|round| round.iter().zip(&timings).map(|(us, timing)| (us / timing.us).ln().abs()));
    let noise = MAD_TO_ERROR * median(deviations.collect()) / (rounds.len() as f32).sqrt();
    Outcome { noise, ..Outcome::timed(timings, Some(resources)) }
}
