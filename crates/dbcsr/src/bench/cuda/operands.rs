//! A, B, C and the stacks on the GPU, and the check of what a kernel left in C. This runs in a worker process.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, DeviceRepr, DriverError, PushKernelArg, ValidAsZeroBits};
use kernelseer_cuda::{Gpu, Stopwatch, grid, sweep};
use serde::{Deserialize, Serialize};

use super::stack::{Seeds, Stack, element};
use crate::kernel::features::OPERAND_BLOCKS;
use crate::kernel::{Config, Shape, Workload};

/// The relative error allowed in an element of C: far above what another order of summing gives, since all terms are
/// positive, and far below what one missing term gives.
const TOLERANCE: f64 = 1e-10;
/// Elements before and after C that must stay as they are: more than the largest block.
const GUARD: usize = 8192;
/// Threads of the reference kernel. Any number is right, and its speed hardly matters.
const REFERENCE_THREADS: u32 = 128;

/// Where the expected result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reference {
    /// Every element is computed on the CPU.
    Cpu,
    /// A plain kernel computes it, and two C blocks of each stack are checked against the CPU.
    Gpu,
}

/// One workload's stack on the device, with the sums that it should add to C.
struct DeviceStack {
    entries: CudaSlice<i32>,
    sums: CudaSlice<f64>,
    /// Its products.
    size: i32,
    /// The elements of C that it adds to.
    length: usize,
}

/// Makes room for `length` elements, and says whether the contents were lost.
fn grow<T: DeviceRepr + ValidAsZeroBits>(buffer: &mut CudaSlice<T>, length: usize) -> Result<bool> {
    let too_short = buffer.len() < length;
    if too_short {
        *buffer = buffer.stream().alloc_zeros(length + length / 4).context("the GPU is out of memory")?;
    }
    Ok(too_short)
}

/// The kernels of `harness.cu`.
struct Helpers {
    fill: CudaFunction,
    reference: CudaFunction,
    compare: CudaFunction,
}

/// The buffers that kernels run on. They only ever grow, since allocating is slow.
pub(super) struct Operands {
    stream: Arc<CudaStream>,
    helpers: Helpers,
    reference: Reference,
    stack_seed: u64,
    seeds: Seeds,
    /// That of the last [`Self::prepare`].
    shape: Shape,
    a: CudaSlice<f64>,
    b: CudaSlice<f64>,
    c: CudaSlice<f64>,
    /// One for each workload, and maybe more from earlier jobs.
    stacks: Vec<DeviceStack>,
    /// The two words in which `compare` answers.
    verdict: CudaSlice<u64>,
}

impl Operands {
    pub fn new(gpu: &Gpu, reference: Reference, seed: u64) -> Result<Self> {
        let stream = gpu.stream.clone();
        let helpers = Helpers {
            fill: gpu.helpers.load_function("fill")?,
            reference: gpu.helpers.load_function("reference")?,
            compare: gpu.helpers.load_function("compare")?,
        };
        let mut operands = Self {
            helpers,
            reference,
            stack_seed: seed,
            seeds: Seeds::new(seed),
            shape: Shape { m: 3, n: 4, k: 5 },
            a: stream.alloc_zeros(1)?,
            b: stream.alloc_zeros(1)?,
            c: stream.alloc_zeros(1)?,
            stacks: Vec::new(),
            verdict: stream.alloc_zeros(2)?,
            stream,
        };
        operands.test_the_check(&gpu.stopwatch)?;
        Ok(operands)
    }

    /// The comparison has to pass a right result, and find an error just above the tolerance in it.
    fn test_the_check(&mut self, stopwatch: &Stopwatch) -> Result<()> {
        let workload = Workload::new(50, 1, 7)?;
        self.prepare(self.shape, &[workload])?;
        let sums = Stack::new(self.shape, workload, self.stack_seed).sums(self.seeds);
        let mut c: Vec<f64> = (0..sums.len() + 2 * GUARD).map(|index| element(self.seeds.c, index)).collect();
        for (element, sum) in c[GUARD..].iter_mut().zip(&sums) {
            *element += sum;
        }
        for (error, is_wrong) in [(0.0, false), (2.0 * TOLERANCE, true)] {
            c[GUARD + sums.len() - 1] *= 1.0 + error;
            self.stream.memcpy_htod(&c, &mut self.c)?;
            let is_found = self.mismatch(0, stopwatch)?.is_some();
            ensure!(is_found == is_wrong, "this GPU's check of results does not agree with the CPU");
        }
        Ok(())
    }

    fn fill(&self, buffer: &CudaSlice<f64>, length: usize, seed: u64) -> Result<()> {
        let length = length.min(buffer.len()) as u64;
        let mut launch = self.stream.launch_builder(&self.helpers.fill);
        launch.arg(buffer).arg(&length).arg(&seed);
        // SAFETY: the arguments are those of `fill`, and the length lies within the buffer.
        unsafe { launch.launch(sweep())? };
        Ok(())
    }

    pub fn fill_a_and_b(&self) -> Result<()> {
        self.fill(&self.a, self.a.len(), self.seeds.a)?;
        self.fill(&self.b, self.b.len(), self.seeds.b)
    }

    /// Gives C and its guard zones the contents that [`Self::mismatch`] takes them to have started from.
    pub fn fill_c(&self, workload: usize) -> Result<()> {
        self.fill(&self.c, self.stacks[workload].length + 2 * GUARD, self.seeds.c)
    }

    /// Puts each workload's stack and expected sums on the device. Other methods name a workload by its place here.
    pub fn prepare(&mut self, shape: Shape, workloads: &[Workload]) -> Result<()> {
        self.shape = shape;
        let length = |side: u32| (OPERAND_BLOCKS * side * shape.k) as usize + GUARD;
        let lost_a = grow(&mut self.a, length(shape.m))?;
        let lost_b = grow(&mut self.b, length(shape.n))?;
        if lost_a || lost_b {
            self.fill_a_and_b()?;
        }
        while self.stacks.len() < workloads.len() {
            let entries = self.stream.alloc_zeros(1)?;
            let sums = self.stream.alloc_zeros(1)?;
            self.stacks.push(DeviceStack { entries, sums, size: 0, length: 0 });
        }
        for (index, workload) in workloads.iter().enumerate() {
            let stack = Stack::new(shape, *workload, self.stack_seed);
            let on_device = &mut self.stacks[index];
            on_device.size = workload.stack_size as i32;
            on_device.length = stack.runs() * stack.block_length();
            grow(&mut on_device.entries, stack.entries.len())?;
            grow(&mut on_device.sums, on_device.length)?;
            grow(&mut self.c, on_device.length + 2 * GUARD)?;
            self.stream.memcpy_htod(&stack.entries, &mut on_device.entries)?;
            match self.reference {
                Reference::Cpu => self.stream.memcpy_htod(&stack.sums(self.seeds), &mut on_device.sums)?,
                Reference::Gpu => self.sum_on_gpu(index, &stack)?,
            }
        }
        Ok(())
    }

    fn sum_on_gpu(&mut self, workload: usize, stack: &Stack) -> Result<()> {
        let DeviceStack { entries, sums, size, length } = &mut self.stacks[workload];
        self.stream.memset_zeros(&mut sums.slice_mut(..*length))?;
        let shape = self.shape;
        let [m, n, k] = [shape.m, shape.n, shape.k].map(|side| side as i32);
        let mut launch = self.stream.launch_builder(&self.helpers.reference);
        launch.arg(&*entries).arg(&m).arg(&n).arg(&k).arg(&self.a).arg(&self.b).arg(&*sums);
        // SAFETY: the arguments are those of `reference`, and the offsets lie within the buffers.
        unsafe { launch.launch(grid(*size as u32, REFERENCE_THREADS))? };

        for run in [0, stack.runs() / 2] {
            let expected = stack.run_sum(run, self.seeds);
            let start = run * expected.len();
            let found = self.stream.clone_dtoh(&sums.slice(start..start + expected.len()))?;
            let agree = found.iter().zip(&expected).all(|(found, expected)| (found / expected - 1.0).abs() < TOLERANCE);
            ensure!(agree, "{shape}: this GPU's reference result does not agree with the CPU");
        }
        Ok(())
    }

    /// Queues a kernel under test on one workload's stack.
    pub fn launch(&self, kernel: &CudaFunction, config: &Config, workload: usize) -> Result<(), DriverError> {
        let stack = &self.stacks[workload];
        let c = self.c.slice(GUARD..);
        let blocks = (stack.size as u32).div_ceil(config.grouping);
        let mut launch = self.stream.launch_builder(kernel);
        launch.arg(&stack.entries).arg(&stack.size).arg(&self.a).arg(&self.b).arg(&c);
        // SAFETY: the arguments follow the stack calling convention, and the offsets lie within the
        // buffers. What the kernel does cannot be checked, which is why this is a child process.
        unsafe { launch.launch(grid(blocks, config.threads))? };
        Ok(())
    }

    /// Compares every element of C and of the guard zones, and describes what is wrong.
    pub fn mismatch(&mut self, workload: usize, stopwatch: &Stopwatch) -> Result<Option<String>> {
        let DeviceStack { sums, length, .. } = &self.stacks[workload];
        self.stream.memset_zeros(&mut self.verdict)?;
        let [elements, guard] = [*length, GUARD].map(|count| count as u64);
        let mut launch = self.stream.launch_builder(&self.helpers.compare);
        launch.arg(&self.c).arg(sums).arg(&elements).arg(&guard).arg(&self.seeds.c).arg(&TOLERANCE).arg(&self.verdict);
        // SAFETY: the arguments are those of `compare`, and C holds the length and both guard zones.
        unsafe { launch.launch(sweep())? };
        stopwatch.wait()?;
        let [wrong, first] = self.stream.clone_dtoh(&self.verdict)?[..] else { bail!("no verdict") };
        if wrong == 0 {
            return Ok(None);
        }

        let first = !first as usize;
        let Some(index) = first.checked_sub(GUARD).filter(|index| index < length) else {
            let side = if first < GUARD { "before" } else { "behind" };
            return Ok(Some(format!("{wrong} wrong, the first in the guard zone {side} C")));
        };
        let found = self.stream.clone_dtoh(&self.c.slice(first..=first))?[0];
        let expected = self.stream.clone_dtoh(&sums.slice(index..=index))?[0] + element(self.seeds.c, first);
        let [m, n] = [self.shape.m, self.shape.n].map(|side| side as usize);
        let block = index / (m * n);
        let within = index % (m * n);
        let place = format!("({}, {}) of C block {block}", within % m, within / m);
        Ok(Some(format!("{wrong} of {length} elements wrong, the first at {place}: {found}, not {expected}")))
    }
}
