//! What the library holds in one CUDA context.

use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, OnceLock};

use crate::driver::Stream;
use crate::kernels::{Grouping, Multiplier};
use crate::protocol::{Length, Reason, Sides};
use crate::registry::Registry;
use crate::workspace::Workspace;

/// The checked kernels that every stack may need.
#[derive(Clone, Copy)]
pub struct Common {
    pub grouping: Grouping,
    /// If there is none, no stack is taken.
    pub general: Result<Multiplier, Reason>,
}

/// The place of one specialised kernel.
#[derive(Default)]
pub struct Slot {
    /// Empty until it is compiled and checked.
    pub kernel: OnceLock<Result<Multiplier, Reason>>,
    /// Those of the stacks that had to do without it.
    pub waiting_flops: AtomicU64,
}

#[derive(Default)]
pub struct Gpu {
    /// Empty until they are compiled and checked.
    pub common: OnceLock<Result<Common, Reason>>,
    pub slots: Registry<(Sides, Length), Slot>,
    pub workspaces: Registry<Stream, Mutex<Workspace>>,
}
