//! The most that a card gives a kernel, as measured: its FP64 arithmetic, and reading its cache and its memory.

use anyhow::Result;
use cudarc::driver::PushKernelArg;
use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};
use kernelseer_core::worker::{Service, Steps, Worker};
use serde::{Deserialize, Serialize};

use crate::compiler::worker_settings;
use crate::gpu::{Attachment, Gpu, grid};
use crate::node::{Node, PREPARATION_LIMIT};
use crate::pipeline::compile_helpers;

/// The fastest of this many launches counts.
const LAUNCHES: usize = 3;
/// In a block.
const THREADS: u32 = 256;
/// As many blocks as a multiprocessor of an H100 holds.
const BLOCKS_PER_MULTIPROCESSOR: u32 = 8;
/// Of a thread in one round of `peak_arithmetic`.
const FLOPS_PER_ROUND: f64 = 128.0;
/// They take an H100 a millisecond, which is long beside the launch.
const ARITHMETIC_ROUNDS: i32 = 2048;
/// A buffer of this fraction of the cache stays in it, also where each of its two halves keeps a copy.
const CACHED_FRACTION: usize = 4;
/// Reading that buffer so often takes about as long as the arithmetic.
const CACHED_ROUNDS: i32 = 512;
/// Of a buffer this many times the cache's size, next to nothing is still there when it is read again.
const UNCACHED_SIZES: usize = 16;
/// Reading it so often takes about as long, too.
const UNCACHED_ROUNDS: i32 = 4;
/// Stands in for a cache whose size the driver does not tell.
const LEAST_CACHE_BYTES: usize = 1 << 20;

/// One card's measured rates.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ceilings {
    /// On its tensor cores, if they take doubles.
    pub fp64_gflops: f64,
    /// Of its second-level cache.
    pub cache_gbs: f64,
    /// Of its memory.
    pub memory_gbs: f64,
    /// The size of that cache.
    pub cache_bytes: usize,
}

impl Node {
    /// Measures its first card, which takes a second.
    pub fn ceilings(&self) -> Result<Ceilings> {
        let helpers = compile_helpers(self, include_str!("../kernels/ceilings.cu"))?;
        let attachment = Attachment { ordinal: self.card().ordinal, helpers };
        let ceilings = Worker::<Gauge>::new(attachment, worker_settings(PREPARATION_LIMIT)).ask(&());
        ceilings.map_err(|failure| failure.into_error("measuring the card's limits"))
    }
}

/// The process on the card.
pub(crate) struct Gauge {
    gpu: Gpu,
    blocks: u32,
}

impl Service for Gauge {
    const NAME: &str = "cuda-ceilings";
    type Setup = Attachment;
    type Request = ();
    type Reply = Ceilings;

    fn start(attachment: Attachment, _: &mut Steps) -> Result<Self> {
        let gpu = Gpu::attach(attachment)?;
        let multiprocessors = gpu.stream.context().attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        Ok(Self { gpu, blocks: BLOCKS_PER_MULTIPROCESSOR * multiprocessors as u32 })
    }

    fn answer(&mut self, (): (), _: &mut Steps) -> Result<Ceilings> {
        let cache_bytes = self.gpu.stream.context().attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize;
        let cache_bytes = cache_bytes.max(LEAST_CACHE_BYTES);
        Ok(Ceilings {
            fp64_gflops: self.arithmetic()?,
            cache_gbs: self.reading(cache_bytes / CACHED_FRACTION, CACHED_ROUNDS)?,
            memory_gbs: self.reading(cache_bytes * UNCACHED_SIZES, UNCACHED_ROUNDS)?,
            cache_bytes,
        })
    }
}

/// Billions a second, for this many in each launch.
fn best_rate(count: f64, milliseconds: Vec<f32>) -> f64 {
    count / 1e6 / f64::from(milliseconds.into_iter().fold(f32::INFINITY, f32::min))
}

impl Gauge {
    fn arithmetic(&mut self) -> Result<f64> {
        let Gpu { stream, helpers, stopwatch } = &mut self.gpu;
        let kernel = helpers.load_function("peak_arithmetic")?;
        let unused = stream.alloc_zeros::<f64>(1)?;
        let milliseconds = stopwatch.time(LAUNCHES, || {
            let mut launch = stream.launch_builder(&kernel);
            launch.arg(&unused).arg(&ARITHMETIC_ROUNDS);
            // SAFETY: the arguments are those of `peak_arithmetic`.
            unsafe { launch.launch(grid(self.blocks, THREADS))? };
            Ok(())
        })?;
        Ok(best_rate(f64::from(self.blocks * THREADS) * f64::from(ARITHMETIC_ROUNDS) * FLOPS_PER_ROUND, milliseconds))
    }

    fn reading(&mut self, bytes: usize, rounds: i32) -> Result<f64> {
        let Gpu { stream, helpers, stopwatch } = &mut self.gpu;
        let kernel = helpers.load_function("peak_read")?;
        let buffer = stream.alloc_zeros::<u8>(bytes)?;
        let pairs = (bytes / size_of::<[f64; 2]>()) as u64;
        let milliseconds = stopwatch.time(LAUNCHES, || {
            let mut launch = stream.launch_builder(&kernel);
            launch.arg(&buffer).arg(&pairs).arg(&rounds);
            // SAFETY: the arguments are those of `peak_read`, and the pairs lie within the buffer.
            unsafe { launch.launch(grid(self.blocks, THREADS))? };
            Ok(())
        })?;
        Ok(best_rate(bytes as f64 * f64::from(rounds), milliseconds))
    }
}
