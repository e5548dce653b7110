//! Running Rust for Python: without the GIL, with errors as exceptions, notes in `logging`, and an ear for Ctrl-C.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use kernelseer_core::cancel::Cancellation;
use kernelseer_core::terminal::{is_for_user, printable};
use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

/// How long a call waits before it looks for a signal again: less than a user notices.
const TICK: Duration = Duration::from_millis(50);

pyo3::create_exception!(
    kernelseer,
    Error,
    PyException,
    "Bad input, or a file that cannot be read or written. The message is that of the command."
);

/// With the whole chain of causes, as the command prints it.
pub fn exception(error: anyhow::Error) -> PyErr {
    Error::new_err(printable(&format!("{error:#}")))
}

/// What the threads of a long call send to the one that waits for it.
enum Message {
    Note { level: Level, text: String },
    Done,
}

thread_local! {
    /// Set in the threads of a long call. They never touch the interpreter, which may end before they do.
    static TO_CALLER: OnceCell<Sender<Message>> = const { OnceCell::new() };
}

struct Notes;

impl Log for Notes {
    fn enabled(&self, metadata: &Metadata) -> bool {
        is_for_user(metadata)
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let note = Message::Note { level: record.level(), text: printable(&record.args().to_string()) };
            // After Ctrl-C nobody listens.
            TO_CALLER.with(|caller| caller.get().map(|caller| caller.send(note).ok()));
        }
    }

    fn flush(&self) {}
}

/// From now on, the notes and warnings of long calls reach Python.
pub fn collect_notes() {
    if log::set_logger(&Notes).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

/// Hands notes to the logger `kernelseer` until the work is done, or a signal's handler raises.
fn wait(py: Python, mut messages: Receiver<Message>) -> PyResult<()> {
    let logger = py.import("logging")?.call_method1("getLogger", ("kernelseer",))?;
    loop {
        // A receiver may move to another thread, but not be shared with it.
        let receiver = &mut messages;
        match py.detach(move || receiver.recv_timeout(TICK)) {
            Ok(Message::Done) => return Ok(()),
            Ok(Message::Note { level, text }) => {
                logger.call_method1(if level <= Level::Warn { "warning" } else { "info" }, (text,))?;
            }
            Err(_) => {}
        }
        py.check_signals()?;
    }
}

/// Does `work` on all cores. Ctrl-C returns at once, and ends the work at its next checkpoint.
///
/// The threads are the call's own. That keeps calls apart, and a process that forks later has no pool whose threads
/// are gone.
pub fn long<T: Send + 'static>(py: Python, work: impl FnOnce() -> Result<T> + Send + 'static) -> PyResult<T> {
    let cancellation = Cancellation::default();
    let (to_caller, messages) = mpsc::channel();
    let prepare_thread = {
        let cancellation = cancellation.clone();
        let to_caller = to_caller.clone();
        move |_| {
            cancellation.adopt();
            TO_CALLER.with(|own| own.set(to_caller.clone()).ok());
        }
    };
    let pool = rayon::ThreadPoolBuilder::new().start_handler(prepare_thread).build();
    let pool = pool.map_err(|error| exception(error.into()))?;
    let leader = thread::Builder::new().spawn(move || {
        let outcome = catch_unwind(AssertUnwindSafe(|| pool.install(work)));
        to_caller.send(Message::Done).ok();
        outcome
    })?;
    wait(py, messages).inspect_err(|_| cancellation.cancel())?;
    match leader.join().flatten() {
        Ok(result) => result.map_err(exception),
        Err(panic) => resume_unwind(panic),
    }
}

/// Does `work` that takes a moment, has no note, and needs one core.
pub fn short<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(exception)
}
