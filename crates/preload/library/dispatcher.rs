//! The way of one stack: whether it is taken, whether it is grouped, and which kernel gets it.

use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::backstage::{Job, Orders, Wish};
use crate::call::{Call, Entries, HostEntry};
use crate::driver::{Address, Context, Stream};
use crate::gpu::{Common, Gpu};
use crate::kernels::{Multiplier, Stack};
use crate::ledger::Ledger;
use crate::protocol::{Length, Reason, Route, Sample, Sides};
use crate::registry::Registry;
use crate::workspace::Workspace;

/// Grouping saves atomic adds, at most one for each element of C in each entry. On an H100 these take about 5 µs,
/// and so does another launch.
const LEAST_ELEMENTS_TO_GROUP: usize = 2_000_000;
/// The most entries of a short stack and of a medium one.
const SHORT_STACK: usize = 1500;
const MEDIUM_STACK: usize = 10_000;

/// What has been queued for a stack.
#[derive(Default)]
pub struct Decision {
    pub is_grouped: bool,
    /// The copy of a uniform stack that DBCSR's function is to take in its place.
    pub grouped: Option<Address>,
    /// Its products.
    pub is_launched: bool,
    /// Those of a mixed stack, if they were counted on the way.
    pub flops: Option<u64>,
}

/// All of the program's threads share one.
pub struct Dispatcher {
    pub orders: Orders,
    host_sorts: bool,
    wants_samples: bool,
    /// By the numbers of their contexts.
    gpus: Registry<u64, Gpu>,
    ledger: Mutex<Ledger>,
}

/// A stack on its way to the GPU.
struct Passage<'a> {
    call: &'a Call<'a>,
    stream: Stream,
    context: Context,
    gpu: &'static Gpu,
    common: Common,
    workspace: MutexGuard<'static, Workspace>,
    decision: &'a mut Decision,
}

/// No panic leaves the library's data in a state that would give a wrong result.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn length_of(size: usize) -> Length {
    if size <= SHORT_STACK {
        Length::Short
    } else if size <= MEDIUM_STACK {
        Length::Medium
    } else {
        Length::Full
    }
}

impl Dispatcher {
    pub fn new(orders: Orders, host_sorts: bool, wants_samples: bool) -> Self {
        Self { orders, host_sorts, wants_samples, gpus: Registry::default(), ledger: Mutex::default() }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        locked(&self.ledger)
    }

    /// Launches a stack, or says why DBCSR has to.
    ///
    /// # Safety
    /// The call is one of a CUDA build of DBCSR.
    pub unsafe fn take(&self, call: &Call, decision: &mut Decision) -> Result<Route, Reason> {
        if !call.is_double {
            return Err(Reason::OtherType);
        }
        if let Entries::Uniform(Sides { m, n, k }) = call.entries {
            if m.max(n).max(k) > call.max_side {
                return Err(Reason::LargeBlocks);
            }
            if call.flops() == 0 {
                decision.is_launched = true;
                return Ok(Route::General);
            }
        }
        let context = self.orders.reported(Context::current())?;
        let gpu = self.gpus.get(self.orders.reported(context.id())?, |gpu| {
            if !self.orders.give(Job::Common { context, gpu }) {
                let _ = gpu.common.set(Err(Reason::InternalError));
            }
        });
        let common = (*gpu.common.wait())?;
        // SAFETY: the caller's.
        let stream = unsafe { call.stream() };
        let workspace = locked(gpu.workspaces.get(stream, |_| {}));
        let mut passage = Passage { call, stream, context, gpu, common, workspace, decision };
        match call.entries {
            Entries::Uniform(sides) => self.take_uniform(&mut passage, sides),
            Entries::Mixed(entries) => self.take_mixed(&mut passage, entries),
        }
    }

    fn take_uniform(&self, passage: &mut Passage, sides: Sides) -> Result<Route, Reason> {
        let Passage { call, context, gpu, common, .. } = *passage;
        let mut stack = Stack::uniform(call.device_stack, call.size, sides);
        if !self.host_sorts {
            stack = self.group(passage, stack, stack.size * stack.least_c_length as usize);
            passage.decision.grouped = Some(stack.address);
        }
        if self.wants_samples && self.ledger().is_due(sides) {
            // SAFETY: the stack is on the device once the stream gets there.
            let offsets = self.orders.reported(unsafe { passage.stream.download(stack.address, stack.integers()) })?;
            self.ledger().keep(Sample { sides, offsets });
        }

        let general = common.general?;
        let length = length_of(stack.size);
        let wish = |slot| _ = self.orders.give(Job::Specialised(Wish { context, sides, length, slot }));
        let slot = gpu.slots.get((sides, length), wish);
        match slot.kernel.get() {
            Some(&Ok(kernel)) => self.launch(passage, kernel, stack).map(|()| Route::Specialised),
            // Without the helper, the general kernel is still faster than the CPU and than compiling on this thread.
            None | Some(Err(Reason::InternalError)) => {
                slot.waiting_flops.fetch_add(call.flops(), Ordering::Relaxed);
                self.launch(passage, general, stack).map(|()| Route::General)
            }
            Some(&Err(reason)) => Err(reason),
        }
    }

    fn take_mixed(&self, passage: &mut Passage, entries: &[HostEntry]) -> Result<Route, Reason> {
        let general = passage.common.general?;
        let uploaded =
            self.orders.reported(passage.workspace.upload(passage.stream, entries, passage.call.max_side))?;
        let (address, packed) = uploaded.ok_or(Reason::LargeBlocks)?;
        passage.decision.flops = Some(packed.flops);
        if packed.size == 0 {
            passage.decision.is_launched = true;
            return Ok(Route::General);
        }
        let stack = Stack { address, size: packed.size, sides: None, least_c_length: packed.least_c_length };
        let stack = self.group(passage, stack, packed.c_elements);
        self.launch(passage, general, stack).map(|()| Route::General)
    }

    /// The stack grouped by C block if that pays and succeeds, and else as it is.
    fn group(&self, passage: &mut Passage, stack: Stack, c_elements: usize) -> Stack {
        if c_elements < LEAST_ELEMENTS_TO_GROUP {
            return stack;
        }
        // SAFETY: the stack is on the device once the stream gets there.
        let grouped = unsafe { passage.workspace.group(passage.stream, passage.common.grouping, stack) };
        let grouped = self.orders.reported(grouped).ok();
        passage.decision.is_grouped = grouped.is_some();
        grouped.unwrap_or(stack)
    }

    fn launch(&self, passage: &mut Passage, kernel: Multiplier, stack: Stack) -> Result<(), Reason> {
        // SAFETY: DBCSR has queued the stack and its blocks on this stream, and a slot's kernel is for its shape.
        let launched = unsafe { kernel.launch(passage.stream, stack, passage.call.matrices) };
        passage.decision.is_launched = launched.is_ok();
        self.orders.reported(launched)
    }
}
