//! A, B, C and the stacks on the GPU, and the check of what a kernel left in C. This runs in a worker process.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, DeviceRepr, DriverError, PushKernelArg, ValidAsZeroBits};
use kernelseer_cuda::{Gpu, Stopwatch, grid, sweep};
use serde::{Deserialize, Serialize};

use super::memory::with_room_to_grow;
use super::reference::{Seeds, block_sum, element, sums};
use crate::kernel::{Config, Shape, Workload};
use crate::stacks::{Batch, Launch, Stack};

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

/// One workload's stacks on the device, with the sums that the first should add to C.
struct DeviceBatch {
    entries: CudaSlice<i32>,
    /// Where each stack lies in them.
    stacks: Vec<Range<usize>>,
    launches: Vec<Launch>,
    sums: CudaSlice<f64>,
    /// The elements of C that the first stack reaches.
    length: usize,
}

/// Makes room for `length` elements, and says whether the contents were lost.
fn grow<T: DeviceRepr + ValidAsZeroBits>(buffer: &mut CudaSlice<T>, length: usize) -> Result<bool> {
    let too_short = buffer.len() < length;
    if too_short {
        *buffer = buffer.stream().alloc_zeros(with_room_to_grow(length)).context("the GPU is out of memory")?;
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
    seeds: Seeds,
    /// That of the last [`Self::prepare`].
    shape: Shape,
    a: CudaSlice<f64>,
    b: CudaSlice<f64>,
    c: CudaSlice<f64>,
    /// One for each workload, and maybe more from earlier jobs.
    batches: Vec<DeviceBatch>,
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
            seeds: Seeds::new(seed),
            shape: Shape { m: 3, n: 4, k: 5 },
            a: stream.alloc_zeros(1)?,
            b: stream.alloc_zeros(1)?,
            c: stream.alloc_zeros(1)?,
            batches: Vec::new(),
            verdict: stream.alloc_zeros(2)?,
            stream,
        };
        operands.test_the_check(&gpu.stopwatch)?;
        Ok(operands)
    }

    /// The comparison has to pass a right result, and find an error just above the tolerance in it.
    fn test_the_check(&mut self, stopwatch: &Stopwatch) -> Result<()> {
        let batch = Batch::new(self.shape, Workload::new(50, 1, 7)?, None, 0)?;
        let sums = sums(&batch.stacks[0], self.seeds);
        self.prepare(self.shape, &[batch])?;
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
        self.fill(&self.c, self.batches[workload].length + 2 * GUARD, self.seeds.c)
    }

    /// Puts each workload's stacks and expected sums on the device. Other methods name a workload by its place here.
    pub fn prepare(&mut self, shape: Shape, batches: &[Batch]) -> Result<()> {
        self.shape = shape;
        let mut is_lost = false;
        for Batch { extent, .. } in batches {
            is_lost |= grow(&mut self.a, extent.a + GUARD)?;
            is_lost |= grow(&mut self.b, extent.b + GUARD)?;
            grow(&mut self.c, extent.c + 2 * GUARD)?;
        }
        if is_lost {
            self.fill_a_and_b()?;
        }
        while self.batches.len() < batches.len() {
            let entries = self.stream.alloc_zeros(1)?;
            let sums = self.stream.alloc_zeros(1)?;
            self.batches.push(DeviceBatch { entries, stacks: Vec::new(), launches: Vec::new(), sums, length: 0 });
        }
        batches.iter().enumerate().try_for_each(|(workload, batch)| self.upload(workload, batch))
    }

    fn upload(&mut self, workload: usize, batch: &Batch) -> Result<()> {
        let on_device = &mut self.batches[workload];
        let mut entries = Vec::new();
        on_device.stacks.clear();
        for stack in &batch.stacks {
            let start = entries.len();
            entries.extend(stack.entries());
            on_device.stacks.push(start..entries.len());
        }
        on_device.launches.clone_from(&batch.launches);
        grow(&mut on_device.entries, entries.len())?;
        self.stream.memcpy_htod(&entries, &mut on_device.entries)?;

        let first = &batch.stacks[0];
        on_device.length = first.extent().c;
        grow(&mut on_device.sums, on_device.length)?;
        match self.reference {
            Reference::Cpu => Ok(self.stream.memcpy_htod(&sums(first, self.seeds), &mut on_device.sums)?),
            Reference::Gpu => self.sum_on_gpu(workload, first),
        }
    }

    fn sum_on_gpu(&mut self, workload: usize, stack: &Stack) -> Result<()> {
        let DeviceBatch { entries, sums, length, .. } = &mut self.batches[workload];
        self.stream.memset_zeros(&mut sums.slice_mut(..*length))?;
        let shape = self.shape;
        let size = stack.products.len();
        let [m, n, k] = [shape.m, shape.n, shape.k].map(|side| side as i32);
        let mut launch = self.stream.launch_builder(&self.helpers.reference);
        launch.arg(&*entries).arg(&m).arg(&n).arg(&k).arg(&self.a).arg(&self.b).arg(&*sums);
        // SAFETY: the arguments are those of `reference`, and the offsets lie within the buffers.
        unsafe { launch.launch(grid(size as u32, REFERENCE_THREADS))? };

        for product in [stack.products[0], stack.products[size / 2]] {
            let expected = block_sum(stack, product.c, self.seeds);
            let start = product.c as usize;
            let found = self.stream.clone_dtoh(&sums.slice(start..start + expected.len()))?;
            let agree = found.iter().zip(&expected).all(|(found, expected)| (found / expected - 1.0).abs() < TOLERANCE);
            ensure!(agree, "{shape}: this GPU's reference result does not agree with the CPU");
        }
        Ok(())
    }

    /// Queues a kernel under test on the first stack of a workload.
    pub fn launch(&self, kernel: &CudaFunction, config: &Config, workload: usize) -> Result<(), DriverError> {
        let batch = &self.batches[workload];
        self.queue(kernel, config, batch, batch.launches[0], &self.stream)
    }

    /// Queues it on all stacks of a workload, each on its stream.
    pub fn launch_all(
        &self,
        kernel: &CudaFunction,
        config: &Config,
        workload: usize,
        streams: &[Arc<CudaStream>],
    ) -> Result<(), DriverError> {
        let batch = &self.batches[workload];
        batch.launches.iter().try_for_each(|&launch| self.queue(kernel, config, batch, launch, &streams[launch.stream]))
    }

    fn queue(
        &self,
        kernel: &CudaFunction,
        config: &Config,
        batch: &DeviceBatch,
        Launch { stack, c_start, .. }: Launch,
        stream: &CudaStream,
    ) -> Result<(), DriverError> {
        let entries = batch.entries.slice(batch.stacks[stack].clone());
        let size = entries.len() as i32 / 3;
        let c = self.c.slice(GUARD + c_start..);
        let blocks = (size as u32).div_ceil(config.grouping);
        let mut launch = stream.launch_builder(kernel);
        launch.arg(&entries).arg(&size).arg(&self.a).arg(&self.b).arg(&c);
        // SAFETY: the arguments follow the stack calling convention, and the offsets lie within the
        // buffers. What the kernel does cannot be checked, which is why this is a child process.
        unsafe { launch.launch(grid(blocks, config.threads))? };
        Ok(())
    }

    /// Compares every element of C and of the guard zones, and describes what is wrong.
    pub fn mismatch(&mut self, workload: usize, stopwatch: &Stopwatch) -> Result<Option<String>> {
        let DeviceBatch { sums, length, .. } = &self.batches[workload];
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
