//! Checking and timing variants of any kernel on one GPU. This runs in a worker process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::{self, CUfunction_attribute};
use cudarc::driver::{CudaFunction, CudaModule, CudaStream, result};
use kernelseer_core::in_turns;
use kernelseer_core::worker::{Service, Steps};
use serde::{Deserialize, Serialize};

use super::argument::{Argument, Passing};
use super::buffer::{Buffer, Comparer};
use super::trial::{Geometry, Repeats, Timed};
use crate::compiled::{Failure, FailureKind, Module};
use crate::family::Request;
use crate::gpu::{Attachment, Gpu};
use crate::nvrtc::Image;

/// More dynamic shared memory than this has to be asked for.
const PLAIN_SHARED_BYTES: u32 = 48 << 10;

/// A compiled variant.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Loadable {
    pub image: Image,
    pub geometry: Geometry,
}

/// What a measuring process starts from.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub(super) attachment: Attachment,
    pub(super) arguments: Arc<[Argument]>,
    pub(super) default: Option<Loadable>,
}

/// What it has to know of a trial.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub(super) geometries: Vec<Geometry>,
    pub(super) repeats: Repeats,
}

/// A loaded variant.
struct Kernel {
    function: CudaFunction,
    geometry: Geometry,
}

impl Kernel {
    fn launch(&self, stream: &CudaStream, parameters: &[Vec<u8>]) -> Result<()> {
        let Geometry { grid, block, shared_bytes } = self.geometry;
        let function = self.function.cu_function();
        let mut pointers: Vec<_> = parameters.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
        // SAFETY: the driver only reads the parameters, whose sizes were compared with the kernel's. What
        // the kernel does cannot be checked, which is why this is a child process.
        unsafe {
            result::launch_kernel(function, grid.into(), block.into(), shared_bytes, stream.cu_stream(), &mut pointers)?
        };
        Ok(())
    }
}

/// The bytes of each parameter of a kernel. Drivers before 12.4 do not tell.
fn parameter_sizes(function: &CudaFunction) -> Option<Vec<usize>> {
    type ParamInfo = unsafe extern "C" fn(sys::CUfunction, usize, *mut usize, *mut usize) -> sys::CUresult;
    // SAFETY: that is the symbol's signature.
    let param_info = unsafe { sys::culib().get::<ParamInfo>(b"cuFuncGetParamInfo\0") }.ok()?;
    let size_of = |index| {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the kernel is loaded, and both pointers are to one integer.
        unsafe { param_info(function.cu_function(), index, &mut offset, &mut size) }.result().ok()?;
        Some(size)
    };
    Some((0..).map_while(size_of).collect())
}

/// One turn of one variant.
struct Turn {
    ms: Vec<f32>,
    took: Duration,
}

/// A context on one GPU, with a kernel's arguments.
pub struct Harness {
    gpu: Gpu,
    comparer: Comparer,
    buffers: Vec<Buffer>,
    /// The bytes of each of the kernel's parameters: a value or an address.
    parameters: Vec<Vec<u8>>,
}

impl Service for Harness {
    const NAME: &str = "cuda-launch";
    type Setup = Setup;
    type Request = Request<Task>;
    type Reply = Vec<Timed>;

    fn start(setup: Setup, steps: &mut Steps) -> Result<Self> {
        let gpu = Gpu::attach(setup.attachment)?;
        let mut harness = Self { comparer: Comparer::new(&gpu)?, gpu, buffers: Vec::new(), parameters: Vec::new() };
        for argument in setup.arguments.iter() {
            harness.add(argument).with_context(|| format!("argument {}", argument.name))?;
        }
        if let Some(default) = setup.default {
            steps.begin(0)?;
            harness.expect_outputs_of(default)?;
        }
        Ok(harness)
    }

    /// Checks the variants, then times the right ones in turns.
    fn answer(&mut self, Request { task, compiled }: Request<Task>, steps: &mut Steps) -> Result<Vec<Timed>> {
        let compiling = compiled.took / task.geometries.len().max(1) as u32;
        let untimed = |failure| Timed { failure, compiling, ..Timed::default() };
        let mut outcomes: Vec<Timed> = compiled.failures.into_iter().map(untimed).collect();
        self.gpu.stopwatch.wait()?;

        let mut right = Vec::new();
        for Module { image, places } in compiled.modules {
            let place = places[0];
            if outcomes[place].failure.is_some() {
                continue;
            }
            let start = Instant::now();
            steps.begin(place)?;
            match self.check(Loadable { image, geometry: task.geometries[place] })? {
                Ok(kernel) => right.push((place, kernel)),
                Err(failure) => outcomes[place].failure = Some(failure),
            }
            outcomes[place].checking = start.elapsed();
        }

        let turns = in_turns(&right, task.repeats.rounds, |(place, kernel)| {
            steps.begin(*place)?;
            self.time(kernel, task.repeats.launches)
        })?;
        for ((place, _), turns) in right.iter().zip(turns) {
            outcomes[*place].timing = turns.iter().map(|turn| turn.took).sum();
            outcomes[*place].ms = turns.into_iter().flat_map(|turn| turn.ms).collect();
        }
        Ok(outcomes)
    }
}

impl Harness {
    fn add(&mut self, argument: &Argument) -> Result<()> {
        if argument.passing == Passing::Value {
            self.parameters.push(argument.bytes(&argument.contents)?);
            return Ok(());
        }
        let buffer = Buffer::new(&self.gpu, argument)?;
        if argument.passing != Passing::Symbol {
            self.parameters.push(buffer.address(&self.gpu).to_ne_bytes().into());
        }
        self.buffers.push(buffer);
        Ok(())
    }

    fn expect_outputs_of(&mut self, default: Loadable) -> Result<()> {
        self.restore()?;
        self.run_once(default)?;
        self.gpu.stopwatch.wait()?;
        for buffer in self.buffers.iter_mut().filter(|buffer| buffer.argument.needs_default()) {
            buffer.expect_present_contents(&self.gpu)?;
        }
        Ok(())
    }

    fn restore(&mut self) -> Result<()> {
        self.buffers.iter_mut().try_for_each(|buffer| buffer.restore(&self.gpu))
    }

    fn fill_variables(&self, module: &Arc<CudaModule>) -> Result<()> {
        let is_variable =
            |buffer: &&Buffer| matches!(buffer.argument.passing, Passing::Symbol | Passing::PointerAndSymbol);
        for buffer in self.buffers.iter().filter(is_variable) {
            let name = &buffer.argument.name;
            let contents = buffer.initial_contents();
            let variable = module.get_global(name, &self.gpu.stream);
            let mut variable = variable.with_context(|| format!("it has no variable {name}"))?;
            ensure!(variable.len() >= contents.len(), "its variable {name} is smaller than the argument");
            self.gpu.stream.memcpy_dtod(&contents, &mut variable)?;
        }
        Ok(())
    }

    /// Loads a variant and launches it.
    fn run_once(&self, Loadable { image, geometry }: Loadable) -> Result<Kernel> {
        let module = self.gpu.load(image.bytes)?;
        let function = module.load_function(&image.symbols[0])?;
        if let Some(wanted) = parameter_sizes(&function) {
            let given: Vec<usize> = self.parameters.iter().map(Vec::len).collect();
            ensure!(
                wanted == given,
                "the kernel takes parameters of {wanted:?} bytes, but the arguments have {given:?}"
            );
        }
        self.fill_variables(&module)?;
        if geometry.shared_bytes > PLAIN_SHARED_BYTES {
            let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            function.set_attribute(attribute, geometry.shared_bytes as i32)?;
        }
        let kernel = Kernel { function, geometry };
        kernel.launch(&self.gpu.stream, &self.parameters)?;
        Ok(kernel)
    }

    /// Runs a variant once from the initial contents, and returns it if its output is right.
    fn check(&mut self, variant: Loadable) -> Result<Result<Kernel, Failure>> {
        self.restore()?;
        let launched = self.run_once(variant);
        self.gpu.stopwatch.wait()?;
        let kernel = match launched {
            Ok(kernel) => kernel,
            Err(error) => return Ok(Err(Failure::new(FailureKind::Launch, format!("{error:#}")))),
        };
        for buffer in &self.buffers {
            if let Some(mismatch) = self.comparer.mismatch(&self.gpu, buffer)? {
                return Ok(Err(Failure::new(FailureKind::WrongResult, mismatch)));
            }
        }
        Ok(Ok(kernel))
    }

    fn time(&mut self, kernel: &Kernel, launches: usize) -> Result<Turn> {
        let start = Instant::now();
        self.restore()?;
        let Gpu { stream, stopwatch, .. } = &mut self.gpu;
        let ms = stopwatch.time(launches, || kernel.launch(stream, &self.parameters))?;
        Ok(Turn { ms, took: start.elapsed() })
    }
}
