//! The library in a process that has DBCSR: its start, the way of each stack, and its end.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};
use std::{env, process};

use crate::backstage::{self, Job, Wish};
use crate::call::{Arguments, Call, Entries, HostEntry, Process};
use crate::driver::{self, Address, Context, Stream};
use crate::gpu::{Common, Gpu};
use crate::helper::Helper;
use crate::kernels::{Multiplier, Stack};
use crate::ledger::Ledger;
use crate::linker::{self, Scope};
use crate::protocol::{Length, Reason, Reply, Request, Route, Sample, Sides, Tally};
use crate::registry::Registry;
use crate::workspace::Workspace;

/// From DBCSR 2.5 on, 0 turns the host's sort off.
const SORT_VARIABLE: &str = "DBCSR_ACCDRV_STACK_SORT";
/// Grouping saves atomic adds, at most one for each element of C in each entry. On an H100 these take about 5 µs,
/// and so does another launch.
const LEAST_ELEMENTS_TO_GROUP: usize = 2_000_000;
/// The most entries of a short stack and of a medium one.
const SHORT_STACK: usize = 1500;
const MEDIUM_STACK: usize = 10_000;
/// A last compile and a recording take seconds. A fault of ours must not keep a finished job on its nodes.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(60);

/// When a session starts.
#[derive(PartialEq)]
pub enum Moment {
    /// Before the program does, and so before DBCSR reads its variables.
    Loading,
    FirstCall,
}

/// What has been queued for a stack.
#[derive(Default)]
pub struct Decision {
    /// A grouped copy, which DBCSR's function is to take in its place.
    pub grouped: Option<Address>,
    /// Its products.
    pub is_launched: bool,
    /// Those of a mixed stack, if they were counted on the way.
    flops: Option<u64>,
}

pub struct Session {
    /// A child of a `fork` has a copy of the session, but neither its thread nor its helper.
    process_id: u32,
    /// `None` if the thread could not start.
    jobs: Option<Sender<Job>>,
    /// Why no stack is taken.
    refusal: Option<Reason>,
    host_sorts: bool,
    wants_samples: bool,
    gpus: Registry<u64, Gpu>,
    ledger: Mutex<Ledger>,
    driver_warning: Once,
    is_finished: AtomicBool,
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

fn hello(original: Process) -> Request {
    let library = linker::file_of(original as _).filter(|file| linker::loaded_files().contains(file));
    let nvrtc = Scope::GLOBAL.symbol(c"nvrtcVersion").and_then(|symbol| linker::file_of(symbol.as_ptr()));
    Request::Hello {
        dbcsr: library.map_or_else(|| format!("/proc/{}/exe", process::id()).into(), CString::into_bytes),
        nvrtc: nvrtc.map(CString::into_bytes),
    }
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

impl Session {
    pub fn start(original: Process, moment: Moment) -> Self {
        let mut helper = Helper::start();
        let (refusal, attributes, wants_samples) = match helper.ask(&hello(original)) {
            Ok(Reply::Welcome { attributes, wants_samples }) => (None, attributes, wants_samples),
            other => (Some(other.err().unwrap_or(Reason::InternalError)), Vec::new(), false),
        };
        if refusal.is_none() && moment == Moment::Loading && env::var_os(SORT_VARIABLE).is_none() {
            // SAFETY: the program has not begun, so no thread of its own reads the environment.
            unsafe { env::set_var(SORT_VARIABLE, "0") };
        }
        Self {
            process_id: process::id(),
            jobs: backstage::start(helper, attributes).ok(),
            refusal,
            host_sorts: !env::var(SORT_VARIABLE).is_ok_and(|value| value.trim().parse() == Ok(0)),
            wants_samples,
            gpus: Registry::default(),
            ledger: Mutex::default(),
            driver_warning: Once::new(),
            is_finished: AtomicBool::new(false),
        }
    }

    /// Returns whether the thread will see to it.
    fn order(&self, job: Job) -> bool {
        self.process_id == process::id() && self.jobs.as_ref().is_some_and(|jobs| jobs.send(job).is_ok())
    }

    /// Has the helper report, and waits for that. Nothing is loaded or checked afterwards.
    pub fn finish(&self) {
        if self.process_id == process::id() && !self.is_finished.swap(true, Ordering::Relaxed) {
            let request = std::mem::take(&mut *locked(&self.ledger)).into_request();
            let (done, is_done) = mpsc::channel();
            self.order(Job::Finish { request, done });
            let _ = is_done.recv_timeout(PATIENCE_AT_EXIT);
        }
    }

    /// Launches a stack if it can, and counts it.
    ///
    /// # Safety
    /// The arguments are those that DBCSR's own function takes.
    pub unsafe fn offer(&self, arguments: Arguments, decision: &mut Decision) {
        let start = Instant::now();
        let is_readable = !matches!(self.refusal, Some(Reason::OtherRelease | Reason::InternalError));
        // SAFETY: the helper has seen that this is DBCSR 2.2 or newer.
        let call = is_readable.then(|| unsafe { arguments.read() }).flatten();
        let taken = match (self.refusal, &call) {
            (Some(reason), _) => Err(reason),
            (None, None) => Err(Reason::OtherRelease),
            // SAFETY: the caller's, and the helper has seen that this is a CUDA build.
            (None, Some(call)) => unsafe { self.take(call, decision) },
        };
        let sides = match call {
            Some(Call { entries: Entries::Uniform(sides), .. }) => Some(sides),
            _ => None,
        };
        let tally = Tally {
            sides,
            route: taken.unwrap_or_else(|reason| Route::PassedOn { reason }),
            stacks: 1,
            grouped: decision.grouped.is_some().into(),
            flops: decision.flops.or_else(|| call.as_ref().map(Call::flops)).unwrap_or(0),
            nanoseconds: start.elapsed().as_nanos() as u64,
        };
        locked(&self.ledger).add(tally);
    }

    /// Warns of the driver's first error.
    fn reported<T>(&self, result: driver::Result<T>) -> Result<T, Reason> {
        result.map_err(|refusal| {
            let reason = refusal.reason;
            self.driver_warning.call_once(|| _ = self.order(Job::Warn(refusal)));
            reason
        })
    }

    /// # Safety
    /// The call is one of a CUDA build of DBCSR.
    unsafe fn take(&self, call: &Call, decision: &mut Decision) -> Result<Route, Reason> {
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
        let context = self.reported(Context::current())?;
        let gpu = self.gpus.get(self.reported(context.id())?, |gpu| {
            if !self.order(Job::Common { context, gpu }) {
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
        }
        if self.wants_samples && locked(&self.ledger).is_due(sides) {
            // SAFETY: the stack is on the device once the stream gets there.
            let offsets = self.reported(unsafe { passage.stream.download(stack.address, stack.integers()) })?;
            locked(&self.ledger).keep(Sample { sides, offsets });
        }

        let general = common.general?;
        let length = length_of(stack.size);
        let slot = gpu
            .slots
            .get((sides, length), |slot| _ = self.order(Job::Specialised(Wish { context, sides, length, slot })));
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
        let uploaded = self.reported(passage.workspace.upload(passage.stream, entries, passage.call.max_side))?;
        let (address, packed) = uploaded.ok_or(Reason::LargeBlocks)?;
        passage.decision.flops = Some(packed.flops);
        if packed.size == 0 {
            passage.decision.is_launched = true;
            return Ok(Route::General);
        }
        let stack = Stack { address, size: packed.size, sides: None, least_c_length: packed.least_c_length };
        let stack = self.group(passage, stack, packed.c_elements);
        // DBCSR's function could not read this copy.
        self.launch(passage, general, stack).inspect_err(|_| passage.decision.grouped = None)?;
        Ok(Route::General)
    }

    /// The stack grouped by C block if that pays and succeeds, and else as it is.
    fn group(&self, passage: &mut Passage, stack: Stack, c_elements: usize) -> Stack {
        if c_elements < LEAST_ELEMENTS_TO_GROUP {
            return stack;
        }
        // SAFETY: the stack is on the device once the stream gets there.
        let grouped = unsafe { passage.workspace.group(passage.stream, passage.common.grouping, stack) };
        let grouped = self.reported(grouped).ok();
        passage.decision.grouped = grouped.map(|grouped| grouped.address);
        grouped.unwrap_or(stack)
    }

    fn launch(&self, passage: &mut Passage, kernel: Multiplier, stack: Stack) -> Result<(), Reason> {
        // SAFETY: DBCSR has queued the stack and its blocks on this stream, and a slot's kernel is for its shape.
        let launched = unsafe { kernel.launch(passage.stream, stack, passage.call.matrices) };
        passage.decision.is_launched = launched.is_ok();
        self.reported(launched)
    }
}
