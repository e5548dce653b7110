//! How a launch is timed. This runs in a worker process.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::sys::{self, CUevent_flags};
use cudarc::driver::{CudaEvent, CudaFunction, CudaStream, LaunchConfig, PinnedHostSlice, PushKernelArg};

use crate::streams::Streams;

/// The signature of `cuEventElapsedTime`.
type ElapsedTime = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;

/// The events around one launch.
struct Lap {
    start: CudaEvent,
    end: CudaEvent,
}

/// Times launches between events. They are queued behind a gate that opens when all are queued, so that no pause of
/// the host falls between two events.
pub struct Stopwatch {
    stream: Arc<CudaStream>,
    gate: CudaFunction,
    /// The gate opens when this shows its ticket.
    flag: PinnedHostSlice<u32>,
    ticket: u32,
    laps: Vec<Lap>,
    idle: CudaEvent,
    streams: Streams,
    elapsed_time: ElapsedTime,
}

impl Stopwatch {
    pub(crate) fn new(stream: Arc<CudaStream>, gate: CudaFunction) -> Result<Self> {
        let context = stream.context();
        // SAFETY: the flag is written before it is read.
        let flag = unsafe {
            let mut flag = context.alloc_pinned_with_flags::<u32>(1, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            flag.as_mut_ptr()?.write_volatile(0);
            flag
        };
        // SAFETY: the symbol has had this signature since CUDA 2. cudarc calls its `_v2`, which drivers before 12.8
        // lack.
        let elapsed_time = *unsafe { sys::culib().get::<ElapsedTime>(b"cuEventElapsedTime\0") }?;
        let idle = context.new_event(Some(CUevent_flags::CU_EVENT_BLOCKING_SYNC))?;
        let streams = Streams::new(stream.clone())?;
        Ok(Self { stream, gate, flag, ticket: 0, laps: Vec::new(), idle, streams, elapsed_time })
    }

    /// Waits for the stream asleep, which leaves the core to a compiler.
    pub fn wait(&self) -> Result<()> {
        self.idle.record(&self.stream)?;
        Ok(self.idle.synchronize()?)
    }

    /// The milliseconds of `repeats` launches that follow one to warm the caches.
    pub fn time(&mut self, repeats: usize, launch: impl Fn() -> Result<()>) -> Result<Vec<f32>> {
        self.add_laps(repeats)?;
        self.close_gate()?;
        launch()?;
        for lap in &self.laps[..repeats] {
            lap.start.record(&self.stream)?;
            launch()?;
            lap.end.record(&self.stream)?;
        }
        self.open_gate()?;
        self.laps[..repeats].iter().map(|lap| self.milliseconds(lap)).collect()
    }

    /// The milliseconds until all that `launch` queues on `count` streams has run. The cache starts empty.
    pub fn time_on_streams(
        &mut self,
        count: usize,
        launch: impl FnOnce(&[Arc<CudaStream>]) -> Result<()>,
    ) -> Result<f32> {
        self.add_laps(1)?;
        self.streams.prepare(count)?;
        self.close_gate()?;
        let lap = &self.laps[0];
        lap.start.record(&self.stream)?;
        self.streams.fork_and_join(count, &lap.start, launch)?;
        lap.end.record(&self.stream)?;
        self.open_gate()?;
        self.milliseconds(&self.laps[0])
    }

    fn add_laps(&mut self, needed: usize) -> Result<()> {
        let event = || self.stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        while self.laps.len() < needed {
            self.laps.push(Lap { start: event()?, end: event()? });
        }
        Ok(())
    }

    fn close_gate(&mut self) -> Result<()> {
        self.ticket = self.ticket.wrapping_add(1);
        let one_thread = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        let address = self.flag.as_mut_ptr()? as u64;
        // SAFETY: under unified addressing, mapped host memory has the same address on the device.
        unsafe { self.stream.launch_builder(&self.gate).arg(&address).arg(&self.ticket).launch(one_thread)? };
        Ok(())
    }

    /// Lets what is queued run, and waits for it.
    fn open_gate(&mut self) -> Result<()> {
        // SAFETY: the flag lives as long as `self`, and the device only reads it.
        unsafe { self.flag.as_mut_ptr()?.write_volatile(self.ticket) };
        self.wait()
    }

    fn milliseconds(&self, lap: &Lap) -> Result<f32> {
        let mut ms = 0.0;
        // SAFETY: both events are alive and have completed.
        unsafe { (self.elapsed_time)(&mut ms, lap.start.cu_event(), lap.end.cu_event()) }.result()?;
        Ok(ms)
    }
}
