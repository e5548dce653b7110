//! The shared library that `kernelseer run` preloads. It takes over DBCSR's `libsmm_acc_process`.
//!
//! It lives in someone else's process, so it holds only what has to be there: launching, and checking kernels. The
//! model, NVRTC and all files are its helper's, which is a process of its own. It depends on nothing but `std`.
//!
//! This file is the boundary with C. Its two exported symbols are released.

mod backstage;
mod call;
mod check;
mod dispatcher;
mod driver;
mod gpu;
mod helper;
mod kernels;
mod ledger;
mod linker;
mod mixed;
#[path = "../src/protocol/mod.rs"]
mod protocol;
mod registry;
mod session;
mod workspace;

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Once, OnceLock};

use call::{Arguments, Process};
use dispatcher::Decision;
use session::{Moment, Session};

/// Has DBCSR multiply the stack on the CPU.
const LEFT_TO_THE_CPU: c_int = -1;

/// DBCSR's own function.
static ORIGINAL: OnceLock<Option<Process>> = OnceLock::new();
/// `None` if it could not start.
static SESSION: OnceLock<Option<Session>> = OnceLock::new();

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// `None` if it panics.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// Starts the session, unless there is one.
fn start(original: Process, moment: Moment) -> Option<&'static Session> {
    let start = || {
        atexit(finish);
        guarded(|| Session::start(original, moment))
    };
    SESSION.get_or_init(start).as_ref()
}

extern "C" fn finish() {
    if let Some(Some(session)) = SESSION.get() {
        guarded(|| session.finish());
    }
}

/// In a process without DBCSR, such as a shell or a launcher, this one look-up is all that the library does.
extern "C" fn on_load() {
    if let Some(original) = linker::next_process() {
        kernelseer_wrap(original);
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

/// Takes DBCSR's own function, and returns the one to call in its place. The stub of a static build calls this as the
/// program loads.
#[unsafe(no_mangle)]
pub extern "C" fn kernelseer_wrap(original: Process) -> Process {
    ORIGINAL.get_or_init(|| Some(original));
    start(original, Moment::Loading);
    libsmm_acc_process
}

/// Launches a stack, or passes it on. It takes as many arguments as any release of DBCSR has, and passes on all.
///
/// # Safety
/// The arguments are those that DBCSR's own function takes.
#[unsafe(no_mangle)]
#[rustfmt::skip]
pub unsafe extern "C" fn libsmm_acc_process(
    p0: usize, p1: usize, p2: usize, p3: usize, p4: usize, p5: usize, p6: usize, p7: usize,
    p8: usize, p9: usize, p10: usize, p11: usize, p12: usize, p13: usize, p14: usize,
) -> c_int {
    // SAFETY: the caller's.
    unsafe { process(Arguments([p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14])) }
}

/// # Safety
/// As for [`libsmm_acc_process`].
unsafe fn process(arguments: Arguments) -> c_int {
    // A DBCSR that the program has opened itself was not there as this library loaded.
    let Some(original) = *ORIGINAL.get_or_init(|| guarded(linker::opened_process).flatten()) else {
        return LEFT_TO_THE_CPU;
    };
    // Handlers run in reverse, so this one comes before CUDA's, which were registered since the first.
    static BEFORE_CUDA_ENDS: Once = Once::new();
    BEFORE_CUDA_ENDS.call_once(|| _ = atexit(finish));

    // Once the stack is launched it must not be passed on too, whatever fails later.
    let mut decision = Decision::default();
    if let Some(session) = start(original, Moment::FirstCall) {
        // SAFETY: the caller's.
        guarded(|| unsafe { session.offer(arguments, &mut decision) });
    }
    if decision.is_launched {
        return 0;
    }
    // SAFETY: the caller's. A grouped stack has the same entries, and is ready on the same stream.
    unsafe { arguments.with_device_stack(decision.grouped).call(original) }
}
