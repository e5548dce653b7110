//! The CUDA driver: which cards there are, and how a launch is timed. This runs in a worker process.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::{
    CUdevice_attribute as Attribute, CUevent_flags, {self},
};
use cudarc::driver::{
    CudaContext, CudaEvent, CudaFunction, CudaModule, CudaStream, LaunchConfig, PinnedHostSlice, PushKernelArg, result,
};
use cudarc::nvrtc::Ptx;
use kernelseer_dbcsr::kernel::{Device, Limits};
use serde::{Deserialize, Serialize};

use crate::nvrtc::Image;

const NO_GPU: &str = "no NVIDIA GPU can be used";

/// Timed launches of a kernel on one stack, after one that warms the caches.
const LAUNCHES: usize = 3;
/// Blocks and threads of the kernels that sweep a buffer.
pub(crate) const SWEEP: (u32, u32) = (1024, 256);

/// One GPU of this node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Card {
    pub ordinal: usize,
    pub device: Device,
    /// As the driver spells it.
    pub name: String,
    pub pci_address: String,
}

/// Asks the driver for its cards, without creating a context on any.
pub(crate) fn survey() -> Result<Vec<Card>> {
    // SAFETY: loading the driver runs only its own initialisers.
    ensure!(unsafe { sys::is_culib_present() }, "{NO_GPU}: the driver (libcuda.so) was not found");
    result::init().with_context(|| format!("{NO_GPU}: the driver did not start"))?;
    let count = result::device::get_count()?;
    ensure!(count > 0, "{NO_GPU}: the driver shows none; is CUDA_VISIBLE_DEVICES set?");
    (0..count).map(card).collect()
}

fn card(ordinal: i32) -> Result<Card> {
    let handle = result::device::get(ordinal)?;
    // SAFETY: the handle is the driver's own.
    let get = |attribute| unsafe { result::device::get_attribute(handle, attribute) }.map(|value| value as u32);
    let real = |attribute| get(attribute).map(f64::from);
    let capability = 10 * get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
        + get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let multiprocessors = get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    // Single-precision lanes of a multiprocessor, which the driver does not report.
    let lanes = if matches!(capability, 60 | 70..=80) { 64.0 } else { 128.0 };
    let fp64_lanes = lanes / real(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?;
    let gigahertz = |attribute| real(attribute).map(|kilohertz| kilohertz / 1e6);
    let bus_bytes = real(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 8.0;
    let limits = Limits {
        capability,
        warp: get(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
        multiprocessors,
        threads: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        blocks: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
        registers: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
        shared_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
        bandwidth_gbs: (2.0 * gigahertz(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)? * bus_bytes) as u32,
        fp64_gflops: (2.0
            * gigahertz(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?
            * fp64_lanes
            * f64::from(multiprocessors)) as u32,
    };
    let pci_address = format!(
        "{:08x}:{:02x}:{:02x}.0",
        get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
        get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
        get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?
    );
    let name = result::device::get_name(handle)?;
    Ok(Card {
        ordinal: ordinal as usize,
        device: Device::reported(&name, limits.checked().context(name.clone())?),
        name,
        pci_address,
    })
}

/// Creates a context on a card, and loads the harness's own kernels into it.
pub(crate) fn attach(ordinal: usize, harness: Image) -> Result<(Arc<CudaStream>, Arc<CudaModule>, Stopwatch)> {
    let context = CudaContext::new(ordinal).context("cannot use the GPU")?;
    // SAFETY: there is one stream, so nothing needs to be ordered by events.
    unsafe { context.disable_event_tracking() };
    let module = context.load_module(Ptx::from_binary(harness.bytes));
    let module = module.context("the driver cannot load what NVRTC compiled; is it older than NVRTC?")?;
    let stopwatch = Stopwatch::new(&context, module.load_function("gate")?)?;
    Ok((context.default_stream(), module, stopwatch))
}

/// A one-dimensional launch.
pub(crate) fn grid(blocks: u32, threads: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 }
}

type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;

/// Times launches between events, queued behind a gate that opens when all are queued.
pub(crate) struct Stopwatch {
    stream: Arc<CudaStream>,
    gate: CudaFunction,
    flag: PinnedHostSlice<u32>,
    ticket: u32,
    events: Vec<[CudaEvent; 2]>,
    idle: CudaEvent,
    elapsed: Elapsed,
}

impl Stopwatch {
    fn new(context: &Arc<CudaContext>, gate: CudaFunction) -> Result<Self> {
        // SAFETY: the flag is written before it is read. The symbol has had this signature since
        // CUDA 2; cudarc calls its `_v2`, which drivers before 12.8 lack.
        let (flag, elapsed) = unsafe {
            let mut flag = context.alloc_pinned_with_flags::<u32>(1, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            flag.as_mut_ptr()?.write_volatile(0);
            (flag, *sys::culib().get::<Elapsed>(b"cuEventElapsedTime\0")?)
        };
        let idle = context.new_event(Some(CUevent_flags::CU_EVENT_BLOCKING_SYNC))?;
        Ok(Self { stream: context.default_stream(), gate, flag, ticket: 0, events: Vec::new(), idle, elapsed })
    }

    /// Waits for the stream asleep, which leaves the core to a compiler.
    pub fn wait(&self) -> Result<()> {
        self.idle.record(&self.stream)?;
        Ok(self.idle.synchronize()?)
    }

    /// The median time in microseconds of each of `cases` launches.
    pub fn time(&mut self, cases: usize, launch: impl Fn(usize) -> Result<()>) -> Result<Vec<f32>> {
        let median = |ms: &mut [f32]| {
            ms.sort_by(f32::total_cmp);
            1e3 * ms[LAUNCHES / 2]
        };
        Ok(self.each(cases, LAUNCHES, launch)?.chunks_mut(LAUNCHES).map(median).collect())
    }

    /// The milliseconds of `repeats` launches of each case in turn, after one that is not timed.
    pub fn each(&mut self, cases: usize, repeats: usize, launch: impl Fn(usize) -> Result<()>) -> Result<Vec<f32>> {
        let event = || self.stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        while self.events.len() < cases * repeats {
            self.events.push([event()?, event()?]);
        }
        let flag = self.flag.as_mut_ptr()?;
        let address = flag as u64;
        self.ticket = self.ticket.wrapping_add(1);
        // SAFETY: under unified addressing, mapped host memory has the same address on the device.
        unsafe { self.stream.launch_builder(&self.gate).arg(&address).arg(&self.ticket).launch(grid(1, 1))? };
        for (case, pairs) in self.events.chunks(repeats).take(cases).enumerate() {
            launch(case)?;
            for [start, end] in pairs {
                start.record(&self.stream)?;
                launch(case)?;
                end.record(&self.stream)?;
            }
        }
        // SAFETY: the flag lives as long as `self`, and the device only reads it.
        unsafe { flag.write_volatile(self.ticket) };
        self.wait()?;

        let elapsed = |[start, end]: &[CudaEvent; 2]| {
            let mut ms = 0.0;
            // SAFETY: both events are alive and have completed.
            unsafe { (self.elapsed)(&mut ms, start.cu_event(), end.cu_event()).result()? };
            Ok(ms)
        };
        self.events[..cases * repeats].iter().map(elapsed).collect()
    }
}
