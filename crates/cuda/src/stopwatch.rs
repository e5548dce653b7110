//! How a launch is timed. This runs in a worker process.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::sys::{self, CUevent_flags};
use cudarc::driver::{CudaEvent, CudaFunction, CudaStream, LaunchConfig, PinnedHostSlice, PushKernelArg};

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
        Ok(Self { stream, gate, flag, ticket: 0, laps: Vec::new(), idle, elapsed_time })
    }

    /// Waits for the stream asleep, which leaves the core to a compiler.
    pub fn wait(&self) -> Result<()> {
        self.idle.record(&self.stream)?;
        Ok(self.idle.synchronize()?)
    }

    /// For each of `cases`, the milliseconds of `repeats` launches that follow one to warm the caches.
    pub fn time(
        &mut self,
        cases: usize,
        repeats: usize,
        launch: impl Fn(usize) -> Result<()>,
    ) -> Result<Vec<Vec<f32>>> {
        let event = || self.stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        while self.laps.len() < cases * repeats {
            self.laps.push(Lap { start: event()?, end: event()? });
        }
        let flag = self.flag.as_mut_ptr()?;
        self.ticket = self.ticket.wrapping_add(1);
        let address = flag as u64;
        let one_thread = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: under unified addressing, mapped host memory has the same address on the device.
        unsafe { self.stream.launch_builder(&self.gate).arg(&address).arg(&self.ticket).launch(one_thread)? };

        let laps_by_case = self.laps.chunks(repeats).take(cases);
        for (case, laps) in laps_by_case.clone().enumerate() {
            launch(case)?;
            for lap in laps {
                lap.start.record(&self.stream)?;
                launch(case)?;
                lap.end.record(&self.stream)?;
            }
        }
        // SAFETY: the flag lives as long as `self`, and the device only reads it.
        unsafe { flag.write_volatile(self.ticket) };
        self.wait()?;
        laps_by_case.map(|laps| laps.iter().map(|lap| self.milliseconds(lap)).collect()).collect()
    }

    fn milliseconds(&self, lap: &Lap) -> Result<f32> {
        let mut ms = 0.0;
        // SAFETY: both events are alive and have completed.
        unsafe { (self.elapsed_time)(&mut ms, lap.start.cu_event(), lap.end.cu_event()) }.result()?;
        Ok(ms)
    }
}
