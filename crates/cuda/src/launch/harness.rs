//! Checking and timing variants of any kernel on one GPU. This runs in a worker process.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::sys::{
    CUfunction_attribute, {self},
};
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, DevicePtr, PushKernelArg, result};
use cudarc::nvrtc::Ptx;
use kernelseer_dbcsr::kernel::Status;

use super::{Argument, Element, Geometry, Passing, Repeats, Rigging, Timed, Tolerance};
use crate::compiler::{Compiled, Failure};
use crate::gpu::{
    SWEEP, Stopwatch, grid, {self},
};
use crate::nvrtc::Image;
use crate::worker::Announce;

/// Bytes before and behind each buffer that must stay as they are. It keeps the buffer aligned.
const GUARD: usize = 4096;
const GUARD_BYTE: u8 = 0xA5;
/// More dynamic shared memory than this has to be asked for.
const PLAIN_SHARED_BYTES: u32 = 48 << 10;

/// How far an output may be off.
#[derive(Clone, Copy, Default)]
struct Limits {
    absolute: f64,
    relative: f64,
    sum: f64,
}

impl Limits {
    fn new(tolerance: Tolerance, element: Element, expected: &[u8]) -> Self {
        /// Enough numbers to tell their magnitude.
        const SAMPLE: usize = 65_521;
        match tolerance {
            Tolerance::Each { absolute, relative } => Self { absolute, relative, sum: f64::INFINITY },
            Tolerance::Sum(sum) => Self { absolute: sum, relative: 0.0, sum },
            Tolerance::Rounding => {
                let numbers = expected.chunks(element.bytes());
                let sample = numbers.clone().step_by((numbers.len() / SAMPLE) | 1).map(|at| element.read(at).abs());
                let mut sample = Vec::from_iter(sample.filter(|number| number.is_normal()));
                sample.sort_by(f64::total_cmp);
                let relative = match element.bytes() {
                    2 => 1e-2,
                    4 => 1e-4,
                    _ => 1e-9,
                };
                // A sum that cancels to nearly nothing keeps the rounding of its terms.
                let absolute = relative * sample.get(sample.len() / 2).unwrap_or(&0.0);
                Self { absolute, relative, sum: f64::INFINITY }
            }
        }
    }
}

/// An argument that lives on the device, between its guard zones.
struct Buffer {
    argument: Argument,
    initial: CudaSlice<u8>,
    live: CudaSlice<u8>,
    expected: Option<(CudaSlice<u8>, Limits)>,
}

/// A context on one GPU, with a kernel's arguments.
pub(crate) struct Rig {
    stream: Arc<CudaStream>,
    stopwatch: Stopwatch,
    differ: CudaFunction,
    verdict: CudaSlice<u64>,
    buffers: Vec<Buffer>,
    /// The bytes of each of the kernel's parameters: a value or an address.
    parameters: Vec<Vec<u8>>,
}

impl Rig {
    pub fn new(ordinal: usize, harness: Image, rigging: &Rigging, announce: Announce) -> Result<Self> {
        let (stream, module, stopwatch) = gpu::attach(ordinal, harness)?;
        let (differ, verdict) = (module.load_function("differ")?, stream.alloc_zeros(3)?);
        let mut rig = Self { stream, stopwatch, differ, verdict, buffers: Vec::new(), parameters: Vec::new() };
        for argument in &rigging.arguments {
            rig.add(argument).with_context(|| format!("argument {}", argument.name))?;
        }
        if let Some((image, geometry)) = &rigging.default {
            announce(0)?;
            let kernel = rig.load(image.clone(), *geometry)?;
            rig.restore()?;
            rig.launch(&kernel, *geometry)?;
            rig.stopwatch.wait()?;
            for index in 0..rig.buffers.len() {
                let Buffer { argument, live, expected: None, .. } = &rig.buffers[index] else { continue };
                let Some(check) = &argument.check else { continue };
                let output = rig.stream.clone_dtoh(&live.slice(GUARD..live.len() - GUARD))?;
                let limits = Limits::new(check.tolerance, argument.element, &output);
                rig.buffers[index].expected = Some((rig.upload(&output)?, limits));
            }
        }
        Ok(rig)
    }

    fn upload(&self, bytes: &[u8]) -> Result<CudaSlice<u8>> {
        let guarded = [&[GUARD_BYTE; GUARD], bytes, &[GUARD_BYTE; GUARD]].concat();
        let buffer = self.stream.clone_htod(&guarded).context("the GPU is out of memory")?;
        self.stopwatch.wait()?;
        Ok(buffer)
    }

    fn add(&mut self, argument: &Argument) -> Result<()> {
        let bytes = argument.bytes(&argument.contents)?;
        if argument.passing == Passing::Value {
            self.parameters.push(bytes);
            return Ok(());
        }
        let initial = self.upload(&bytes)?;
        let live = self.stream.alloc_zeros(initial.len()).context("the GPU is out of memory")?;
        if argument.passing != Passing::Symbol {
            self.parameters.push((live.device_ptr(&self.stream).0 + GUARD as u64).to_ne_bytes().into());
        }
        let mut expected = None;
        if let Some(super::Check { expected: Some(reference), tolerance }) = &argument.check {
            let bytes = argument.bytes(reference)?;
            expected = Some((self.upload(&bytes)?, Limits::new(*tolerance, argument.element, &bytes)));
        }
        self.buffers.push(Buffer { argument: argument.clone(), initial, live, expected });
        Ok(())
    }

    /// Loads a variant, and fills its variables.
    fn load(&self, image: Image, geometry: Geometry) -> Result<CudaFunction> {
        let module = self.stream.context().load_module(Ptx::from_binary(image.bytes))?;
        let kernel = module.load_function(&image.symbols[0])?;
        self.check_parameters(&kernel)?;
        for Buffer { argument, initial, .. } in &self.buffers {
            if matches!(argument.passing, Passing::Symbol | Passing::PointerAndSymbol) {
                let (name, contents) = (&argument.name, initial.slice(GUARD..initial.len() - GUARD));
                let mut variable =
                    module.get_global(name, &self.stream).with_context(|| format!("it has no variable {name}"))?;
                ensure!(variable.len() >= contents.len(), "its variable {name} is smaller than the argument");
                self.stream.memcpy_dtod(&contents, &mut variable)?;
            }
        }
        if geometry.shared_bytes > PLAIN_SHARED_BYTES {
            let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            kernel.set_attribute(attribute, geometry.shared_bytes as i32)?;
        }
        Ok(kernel)
    }

    /// Refuses a kernel with other parameters than the arguments. Drivers before 12.4 do not tell.
    fn check_parameters(&self, kernel: &CudaFunction) -> Result<()> {
        type Info = unsafe extern "C" fn(sys::CUfunction, usize, *mut usize, *mut usize) -> sys::CUresult;
        // SAFETY: that is the symbol's signature.
        let Ok(info) = (unsafe { sys::culib().get::<Info>(b"cuFuncGetParamInfo\0") }) else { return Ok(()) };
        let size_of = |index| {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the kernel is loaded, and both pointers are to one integer.
            unsafe { info(kernel.cu_function(), index, &mut offset, &mut size) }.result().ok().map(|()| size)
        };
        let wanted = Vec::from_iter((0..).map_while(size_of));
        let given = Vec::from_iter(self.parameters.iter().map(Vec::len));
        ensure!(wanted == given, "the kernel takes parameters of {wanted:?} bytes, but the arguments have {given:?}");
        Ok(())
    }

    fn restore(&mut self) -> Result<()> {
        Ok(self.buffers.iter_mut().try_for_each(|buffer| self.stream.memcpy_dtod(&buffer.initial, &mut buffer.live))?)
    }

    fn launch(&self, kernel: &CudaFunction, geometry: Geometry) -> Result<()> {
        launch(&self.stream, &self.parameters, kernel, geometry)
    }

    /// Compares each output and its guard zones with what is expected, and describes what is wrong.
    fn judge(&mut self) -> Result<Option<String>> {
        for Buffer { argument: Argument { name, element, .. }, live, expected, .. } in &self.buffers {
            let Some((expected, Limits { absolute, relative, sum })) = expected else { continue };
            let (size, real) = (element.bytes(), i32::from(matches!(element, Element::Real(_))));
            let [length, guard, bytes] = [live.len() / size, GUARD / size, size].map(|count| count as u64);
            self.stream.memset_zeros(&mut self.verdict)?;
            let mut launch = self.stream.launch_builder(&self.differ);
            launch.arg(live).arg(expected).arg(&length).arg(&guard).arg(&bytes).arg(&real);
            // SAFETY: the arguments are those of `differ`, and both buffers have that length.
            unsafe { launch.arg(absolute).arg(relative).arg(&self.verdict).launch(grid(SWEEP.0, SWEEP.1))? };
            self.stopwatch.wait()?;
            let [count, first, total] = self.stream.clone_dtoh(&self.verdict)?[..] else { bail!("no verdict") };
            let (first, total) = (!first, f64::from_bits(total));
            if count == 0 && total > *sum {
                return Ok(Some(format!("the differences in {name} add up to {total}, more than {sum}")));
            } else if count == 0 {
                continue;
            } else if !(guard..length - guard).contains(&first) {
                return Ok(Some(format!("it wrote {} {name}", if first < guard { "before" } else { "behind" })));
            }
            let at = first as usize * size;
            let number = |buffer: &CudaSlice<u8>| self.stream.clone_dtoh(&buffer.slice(at..at + size));
            let (found, right) = (element.read(&number(live)?), element.read(&number(expected)?));
            let (index, length) = (first - guard, length - 2 * guard);
            return Ok(Some(format!("{count} of {length} wrong, the first at {name}[{index}]: {found}, not {right}")));
        }
        Ok(None)
    }

    /// Runs a variant once from the initial contents, and returns it if its output is right.
    fn check(&mut self, image: Image, geometry: Geometry) -> Result<Result<CudaFunction, Failure>> {
        self.restore()?;
        let launched = self.load(image, geometry).and_then(|kernel| self.launch(&kernel, geometry).map(|()| kernel));
        self.stopwatch.wait()?;
        Ok(match launched {
            Ok(kernel) => {
                self.judge()?.map_or(Ok(kernel), |detail| Err(Failure { status: Status::WrongResult, detail }))
            }
            Err(error) => Err(Failure { status: Status::LaunchError, detail: format!("{error:#}") }),
        })
    }

    /// Checks the variants, then times the right ones in turns.
    pub fn time(
        &mut self,
        geometries: &[Geometry],
        repeats: Repeats,
        compiled: Compiled,
        announce: Announce,
    ) -> Result<Vec<Timed>> {
        let compiling = compiled.took / geometries.len().max(1) as u32;
        let start = |failure| Timed { failure, compiling, ..Timed::default() };
        let (mut outcomes, mut right) = (Vec::from_iter(compiled.failures.into_iter().map(start)), Vec::new());
        self.stopwatch.wait()?;
        for (image, indices) in compiled.images {
            let (index, start) = (indices[0], Instant::now());
            if outcomes[index].failure.is_none() {
                announce(index)?;
                match self.check(image, geometries[index])? {
                    Ok(kernel) => right.push((index, kernel)),
                    Err(failure) => outcomes[index].failure = Some(failure),
                }
                outcomes[index].checking = start.elapsed();
            }
        }
        for _ in 0..repeats.rounds {
            for (index, kernel) in &right {
                announce(*index)?;
                let start = Instant::now();
                self.restore()?;
                let run = |_| launch(&self.stream, &self.parameters, kernel, geometries[*index]);
                outcomes[*index].ms.extend(self.stopwatch.each(1, repeats.launches, run)?);
                outcomes[*index].timing += start.elapsed();
            }
            right.reverse();
        }
        Ok(outcomes)
    }
}

fn launch(stream: &CudaStream, parameters: &[Vec<u8>], kernel: &CudaFunction, geometry: Geometry) -> Result<()> {
    let (grid, block, shared) = (geometry.grid.into(), geometry.block.into(), geometry.shared_bytes);
    let mut pointers = Vec::from_iter(parameters.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()));
    // SAFETY: the driver only reads the parameters, whose sizes were compared with the kernel's. What
    // the kernel does cannot be checked, which is why this is a child process.
    unsafe { result::launch_kernel(kernel.cu_function(), grid, block, shared, stream.cu_stream(), &mut pointers)? };
    Ok(())
}
