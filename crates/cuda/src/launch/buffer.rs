//! An argument on the device, and the check of what a kernel left in it. This runs in a worker process.

use anyhow::{Context, Result, bail};
use cudarc::driver::{CudaFunction, CudaSlice, CudaView, DevicePtr, PushKernelArg};

use super::argument::{Argument, Check, Element, Tolerance};
use crate::gpu::{Gpu, sweep};

/// Bytes before and behind each buffer that must stay as they are. It keeps the buffer aligned.
const GUARD: usize = 4096;
/// Neither zero nor all ones, which is what stray writes mostly are.
const GUARD_BYTE: u8 = 0xA5;
/// Enough numbers to tell their magnitude. It is prime, so that the stride does not follow an array's rows.
const SAMPLE: usize = 65_521;

/// How far an output may be off.
#[derive(Clone, Copy)]
struct Limits {
    absolute: f64,
    relative: f64,
    /// For all differences together.
    sum: f64,
}

/// The median magnitude of the numbers that are neither zero nor special.
fn typical_magnitude(element: Element, bytes: &[u8]) -> f64 {
    let numbers = bytes.chunks(element.bytes());
    let odd_stride = (numbers.len() / SAMPLE) | 1;
    let magnitudes = numbers.step_by(odd_stride).map(|number| element.read(number).abs());
    let mut sample: Vec<f64> = magnitudes.filter(|number| number.is_normal()).collect();
    sample.sort_by(f64::total_cmp);
    sample.get(sample.len() / 2).copied().unwrap_or(0.0)
}

impl Limits {
    fn new(tolerance: Tolerance, element: Element, expected: &[u8]) -> Self {
        match tolerance {
            Tolerance::Each { absolute, relative } => Self { absolute, relative, sum: f64::INFINITY },
            Tolerance::Sum(sum) => Self { absolute: sum, relative: 0.0, sum },
            Tolerance::Rounding => {
                let relative = match element.bytes() {
                    2 => 1e-2,
                    4 => 1e-4,
                    _ => 1e-9,
                };
                // A sum that cancels to nearly nothing keeps the rounding of its terms.
                Self { absolute: relative * typical_magnitude(element, expected), relative, sum: f64::INFINITY }
            }
        }
    }
}

/// What an output has to be.
struct Expected {
    contents: CudaSlice<u8>,
    limits: Limits,
}

fn upload_guarded(gpu: &Gpu, bytes: &[u8]) -> Result<CudaSlice<u8>> {
    let guarded = [&[GUARD_BYTE; GUARD], bytes, &[GUARD_BYTE; GUARD]].concat();
    let buffer = gpu.stream.clone_htod(&guarded).context("the GPU is out of memory")?;
    gpu.stopwatch.wait()?;
    Ok(buffer)
}

fn between_guards(buffer: &CudaSlice<u8>) -> CudaView<'_, u8> {
    buffer.slice(GUARD..buffer.len() - GUARD)
}

/// An argument that lives on the device, between its guard zones.
pub(super) struct Buffer {
    pub argument: Argument,
    initial: CudaSlice<u8>,
    /// What the kernel works on.
    live: CudaSlice<u8>,
    expected: Option<Expected>,
}

impl Buffer {
    pub fn new(gpu: &Gpu, argument: &Argument) -> Result<Self> {
        let initial = upload_guarded(gpu, &argument.bytes(&argument.contents)?)?;
        let live = gpu.stream.alloc_zeros(initial.len()).context("the GPU is out of memory")?;
        let mut buffer = Self { argument: argument.clone(), initial, live, expected: None };
        if let Some(Check { expected: Some(reference), .. }) = &argument.check {
            buffer.expect(gpu, &argument.bytes(reference)?)?;
        }
        Ok(buffer)
    }

    fn expect(&mut self, gpu: &Gpu, bytes: &[u8]) -> Result<()> {
        if let Some(check) = &self.argument.check {
            let limits = Limits::new(check.tolerance, self.argument.element, bytes);
            self.expected = Some(Expected { contents: upload_guarded(gpu, bytes)?, limits });
        }
        Ok(())
    }

    /// From now on the output has to be what it is now.
    pub fn expect_present_contents(&mut self, gpu: &Gpu) -> Result<()> {
        let bytes = gpu.stream.clone_dtoh(&between_guards(&self.live))?;
        self.expect(gpu, &bytes)
    }

    /// The pointer that the kernel gets.
    pub fn address(&self, gpu: &Gpu) -> u64 {
        let (start, _) = self.live.device_ptr(&gpu.stream);
        start + GUARD as u64
    }

    pub fn initial_contents(&self) -> CudaView<'_, u8> {
        between_guards(&self.initial)
    }

    pub fn restore(&mut self, gpu: &Gpu) -> Result<()> {
        Ok(gpu.stream.memcpy_dtod(&self.initial, &mut self.live)?)
    }
}

/// The kernel `differ`, with the three words in which it answers.
pub(super) struct Comparer {
    differ: CudaFunction,
    verdict: CudaSlice<u64>,
}

impl Comparer {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { differ: gpu.helpers.load_function("differ")?, verdict: gpu.stream.alloc_zeros(3)? })
    }

    /// Compares an output and its guard zones with what is expected, and describes what is wrong.
    pub fn mismatch(&mut self, gpu: &Gpu, buffer: &Buffer) -> Result<Option<String>> {
        let Some(Expected { contents: expected, limits }) = &buffer.expected else { return Ok(None) };
        let Argument { name, element, .. } = &buffer.argument;
        let size = element.bytes();
        let [length, guard, bytes] = [buffer.live.len() / size, GUARD / size, size].map(|count| count as u64);
        let is_real = i32::from(matches!(element, Element::Real(_)));

        gpu.stream.memset_zeros(&mut self.verdict)?;
        let mut launch = gpu.stream.launch_builder(&self.differ);
        launch.arg(&buffer.live).arg(expected).arg(&length).arg(&guard).arg(&bytes).arg(&is_real);
        launch.arg(&limits.absolute).arg(&limits.relative).arg(&self.verdict);
        // SAFETY: the arguments are those of `differ`, and both buffers have that length.
        unsafe { launch.launch(sweep())? };
        gpu.stopwatch.wait()?;
        let [wrong, first, total] = gpu.stream.clone_dtoh(&self.verdict)?[..] else { bail!("no verdict") };

        if wrong == 0 {
            let total = f64::from_bits(total);
            let limit = limits.sum;
            return Ok(
                (total > limit).then(|| format!("the differences in {name} add up to {total}, more than {limit}"))
            );
        }
        let first = !first;
        if !(guard..length - guard).contains(&first) {
            let side = if first < guard { "before" } else { "behind" };
            return Ok(Some(format!("it wrote {side} {name}")));
        }
        let start = first as usize * size;
        let number_in = |buffer: &CudaSlice<u8>| {
            gpu.stream.clone_dtoh(&buffer.slice(start..start + size)).map(|bytes| element.read(&bytes))
        };
        let (found, right) = (number_in(&buffer.live)?, number_in(expected)?);
        let index = first - guard;
        let numbers = length - 2 * guard;
        Ok(Some(format!("{wrong} of {numbers} wrong, the first at {name}[{index}]: {found}, not {right}")))
    }
}
