//! A context on one card. This runs in a worker process.

use std::sync::Arc;

use anyhow::{Context, Result};
use cudarc::driver::{CudaContext, CudaModule, CudaStream, DriverError, LaunchConfig};
use cudarc::nvrtc::Ptx;
use serde::{Deserialize, Serialize};

use crate::nvrtc::Image;
use crate::stopwatch::Stopwatch;

/// How a worker's error begins if the driver gives it no context. Only an error's text leaves a worker.
pub(crate) const NO_CONTEXT: &str = "the driver gives no context on it";

/// What a process needs to start on a card.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attachment {
    pub(crate) ordinal: usize,
    /// The family's helper kernels, and the stopwatch's.
    pub(crate) helpers: Image,
}

/// A context with its main stream.
pub struct Gpu {
    /// Where everything runs.
    pub stream: Arc<CudaStream>,
    /// The family's helper kernels.
    pub helpers: Arc<CudaModule>,
    /// Times launches on the stream.
    pub stopwatch: Stopwatch,
}

impl Gpu {
    /// Creates the context, and loads the helper kernels into it.
    pub fn attach(attachment: Attachment) -> Result<Self> {
        let context = CudaContext::new(attachment.ordinal).context(NO_CONTEXT)?;
        // SAFETY: only the stopwatch has further streams, and it orders them itself.
        unsafe { context.disable_event_tracking() };
        let helpers = context.load_module(Ptx::from_binary(attachment.helpers.bytes));
        let helpers = helpers.context("the driver cannot load what NVRTC compiled; is it older than NVRTC?")?;
        let stream = context.default_stream();
        let stopwatch = Stopwatch::new(stream.clone(), helpers.load_function("gate")?)?;
        Ok(Self { stream, helpers, stopwatch })
    }

    /// Loads the bytes of an [`Image`].
    pub fn load(&self, bytes: Vec<u8>) -> Result<Arc<CudaModule>, DriverError> {
        self.stream.context().load_module(Ptx::from_binary(bytes))
    }
}

/// A one-dimensional launch.
pub fn grid(blocks: u32, threads: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 }
}

/// The launch of a helper that goes over a buffer with `EACH`: about as many threads as an H100 holds at once.
pub fn sweep() -> LaunchConfig {
    grid(1024, 256)
}
