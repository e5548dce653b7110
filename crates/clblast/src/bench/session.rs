//! The library with an open device, inside a worker process.

use std::ptr::null_mut;
use std::time::{Duration, Instant};

use anyhow::Result;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::library::{Call, Library};
use super::opencl;
use super::problem::Problem;
use super::reference::Reference;
use crate::description::DeviceIndex;
use crate::space::{Precision, Row, Slot};

/// A problem whose buffers are on the device.
pub(super) struct Uploaded {
    problem: Problem,
    precision: Precision,
    reference: Reference,
    a: Buffer<u8>,
    b: Buffer<u8>,
    output: Buffer<u8>,
}

pub(super) struct Session {
    library: Library,
    context: Context,
    queue: CommandQueue,
}

impl Session {
    pub fn open(device: DeviceIndex) -> Result<Self> {
        let library = Library::load()?;
        let handle = opencl::open(device)?;
        if opencl::is_pocls(&handle)? {
            library.skip_binaries();
        }
        let context = Context::from_device(&handle)?;
        // Its successor needs OpenCL 2.0.
        #[allow(deprecated)]
        let queue = CommandQueue::create_default(&context, 0)?;
        Ok(Self { library, context, queue })
    }

    /// The row that a call would use now, if the library can be asked.
    pub fn present_row(&self, slot: Slot) -> Option<Row> {
        self.library.present_row(self.context.default_device(), slot)
    }

    /// Makes later calls use this row.
    pub fn override_row(&self, slot: Slot, row: &[u32]) -> Result<()> {
        self.library.override_row(self.context.default_device(), slot, row)
    }

    fn write(&self, buffer: &mut Buffer<u8>, bytes: &[u8]) -> Result<()> {
        // SAFETY: the write is over when the call returns, and the driver checks its length.
        unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }?;
        Ok(())
    }

    fn buffer_of(&self, bytes: &[u8]) -> Result<Buffer<u8>> {
        // SAFETY: no host pointer is given.
        let mut buffer = unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, bytes.len(), null_mut()) }?;
        self.write(&mut buffer, bytes)?;
        Ok(buffer)
    }

    pub fn upload(&self, problem: Problem, precision: Precision, seed: u64) -> Result<Uploaded> {
        let reference = Reference::new(problem, precision, seed);
        let a = self.buffer_of(&reference.a)?;
        let b = self.buffer_of(&reference.b)?;
        let output = self.buffer_of(&reference.output)?;
        Ok(Uploaded { problem, precision, reference, a, b, output })
    }

    /// The time of one call by the host's clock, launch and wait included, as the tuners take it.
    pub fn call(&self, uploaded: &Uploaded) -> Result<Duration> {
        let call = Call {
            problem: uploaded.problem,
            precision: uploaded.precision,
            a: uploaded.a.get(),
            b: uploaded.b.get(),
            output: uploaded.output.get(),
            queue: self.queue.get(),
        };
        let start = Instant::now();
        self.library.enqueue(call)?;
        self.queue.finish()?;
        Ok(start.elapsed())
    }

    /// Calls the routine on a fresh output, and says how the result differs from the CPU's, if it does.
    pub fn mismatch(&self, uploaded: &mut Uploaded) -> Result<Option<String>> {
        self.write(&mut uploaded.output, &uploaded.reference.output)?;
        self.call(uploaded)?;
        let mut output = vec![0; uploaded.reference.output.len()];
        // SAFETY: the read is over when the call returns, and the driver checks its length.
        unsafe { self.queue.enqueue_read_buffer(&uploaded.output, CL_BLOCKING, 0, &mut output, &[]) }?;
        Ok(uploaded.reference.mismatch(&output))
    }
}
