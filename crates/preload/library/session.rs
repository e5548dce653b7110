//! The library in a process that has DBCSR: its start, its account of each call, and its end.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, process};

use crate::backstage::{Job, Orders};
use crate::call::{Arguments, Call, Entries, Process};
use crate::dispatcher::{Decision, Dispatcher};
use crate::helper::Helper;
use crate::linker::{self, Scope};
use crate::protocol::{Reason, Reply, Request, Route, Tally};

/// From DBCSR 2.5 on, 0 turns the host's sort off.
const SORT_VARIABLE: &str = "DBCSR_ACCDRV_STACK_SORT";
/// A last compile and a recording take seconds. A fault of ours must not keep a finished job on its nodes.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(60);

/// When a session starts.
#[derive(PartialEq)]
pub enum Moment {
    /// Before the program does, and so before DBCSR reads its variables.
    Loading,
    FirstCall,
}

pub struct Session {
    /// Why no stack is taken.
    refusal: Option<Reason>,
    dispatcher: Dispatcher,
    is_finished: AtomicBool,
}

fn hello(original: Process) -> Request {
    let library = linker::file_of(original as _).filter(|file| linker::loaded_files().contains(file));
    let nvrtc = Scope::GLOBAL.symbol(c"nvrtcVersion").and_then(|symbol| linker::file_of(symbol.as_ptr()));
    Request::Hello {
        dbcsr: library.map_or_else(|| format!("/proc/{}/exe", process::id()).into(), CString::into_bytes),
        nvrtc: nvrtc.map(CString::into_bytes),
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
        let host_sorts = !env::var(SORT_VARIABLE).is_ok_and(|value| value.trim().parse() == Ok(0));
        let dispatcher = Dispatcher::new(Orders::start(helper, attributes), host_sorts, wants_samples);
        Self { refusal, dispatcher, is_finished: AtomicBool::new(false) }
    }

    /// Has the helper report, and waits for that. Nothing is loaded or checked afterwards.
    pub fn finish(&self) {
        if self.dispatcher.orders.are_heard() && !self.is_finished.swap(true, Ordering::Relaxed) {
            let request = std::mem::take(&mut *self.dispatcher.ledger()).into_request();
            let (done, is_done) = mpsc::channel();
            self.dispatcher.orders.give(Job::Finish { request, done });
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
            (None, Some(call)) => unsafe { self.dispatcher.take(call, decision) },
        };
        let sides = match call {
            Some(Call { entries: Entries::Uniform(sides), .. }) => Some(sides),
            _ => None,
        };
        let tally = Tally {
            sides,
            route: taken.unwrap_or_else(|reason| Route::PassedOn { reason }),
            stacks: 1,
            grouped: decision.is_grouped.into(),
            flops: decision.flops.or_else(|| call.as_ref().map(Call::flops)).unwrap_or(0),
            nanoseconds: start.elapsed().as_nanos() as u64,
        };
        self.dispatcher.ledger().add(tally);
    }
}
