//! Several streams that start together on an empty cache. This runs in a worker process.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
use cudarc::driver::{CudaEvent, CudaSlice, CudaStream};

/// Writing this many times the second-level cache's size leaves nothing else in it.
const EVICTING_SIZES: usize = 2;

/// The main stream, and as many others as have been needed.
pub(crate) struct Streams {
    /// The main one first.
    streams: Vec<Arc<CudaStream>>,
    /// A stream waits for an event as it was when asked, so one serves all.
    finished: CudaEvent,
    /// Allocated when it is first needed.
    evicting: Option<CudaSlice<u8>>,
}

impl Streams {
    pub fn new(main: Arc<CudaStream>) -> Result<Self> {
        Ok(Self { finished: main.context().new_event(None)?, streams: vec![main], evicting: None })
    }

    /// Creates the streams that are missing, and queues the emptying of the cache.
    pub fn prepare(&mut self, count: usize) -> Result<()> {
        let main = self.streams[0].clone();
        while self.streams.len() < count {
            self.streams.push(main.context().new_stream()?);
        }
        let evicting = match &mut self.evicting {
            Some(buffer) => buffer,
            None => {
                let cache_bytes = main.context().attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize;
                self.evicting.insert(main.alloc_zeros(EVICTING_SIZES * cache_bytes.max(1))?)
            }
        };
        Ok(main.memset_zeros(evicting)?)
    }

    /// Holds the first `count` streams until `start`, and then the main one until all have run what `launch` queues.
    pub fn fork_and_join(
        &self,
        count: usize,
        start: &CudaEvent,
        launch: impl FnOnce(&[Arc<CudaStream>]) -> Result<()>,
    ) -> Result<()> {
        let others = &self.streams[1..count];
        for stream in others {
            stream.wait(start)?;
        }
        launch(&self.streams[..count])?;
        for stream in others {
            self.finished.record(stream)?;
            self.streams[0].wait(&self.finished)?;
        }
        Ok(())
    }
}
