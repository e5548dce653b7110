//! The worker processes as their parent uses them: several compile at once, and only one is timed at a time.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use kernelseer_core::in_turns;
use kernelseer_core::worker::{Cause, Failure, Settings, Worker};

use super::fault::{Fault, FaultKind};
use super::problem::{TIMED_PROBLEM, problems};
use super::rival::{Checks, Executor, Rival};
use super::service::{Reply, Request, Routines, Setup, Task};
use crate::space::{Family, Row, Slot};

/// Rows that are compiled at the same time. More would compile sooner, but a search would then choose more of its
/// candidates before it has seen the times of the others.
pub(crate) const PARALLEL_ROWS: usize = 2;

/// The processes last from table to table, since a driver's first compilation is slow.
pub(crate) struct Workers {
    for_rows: [Mutex<Worker<Routines>>; PARALLEL_ROWS],
    /// It is never given a row, so it has the library's own.
    for_library: Mutex<Worker<Routines>>,
    timeout: Duration,
    /// The table whose rows are being run.
    slot: Option<Slot>,
    /// The worker that each of its rows was dealt to, and that has therefore compiled it.
    dealt: BTreeMap<Row, usize>,
}

fn lock(worker: &Mutex<Worker<Routines>>) -> MutexGuard<'_, Worker<Routines>> {
    worker.lock().expect("asking a worker does not panic")
}

impl Workers {
    /// `timeout` is how long one row may take to compile and run.
    pub fn new(setup: Setup, timeout: Duration) -> Self {
        // Drivers print compiler warnings for every kernel.
        let settings = Settings { is_silenced: true, ..Settings::new(timeout) };
        let worker = || Mutex::new(Worker::new(setup, settings.clone()));
        let for_rows = std::array::from_fn(|_| worker());
        Self { for_rows, for_library: worker(), timeout, slot: None, dealt: BTreeMap::new() }
    }

    /// Turns to the rows of a table.
    pub fn begin(&mut self, slot: Slot) {
        self.slot = Some(slot);
        self.dealt.clear();
        // GEMM also runs the copying kernels, which must be the library's own for all rivals.
        if slot.family == Family::Xgemm {
            for worker in &self.for_rows {
                lock(worker).stop();
            }
        }
    }

    fn slot(&self) -> Slot {
        self.slot.expect("a table is begun before its rows are run")
    }

    /// Gives the rows that are new to the workers in turn.
    fn deal(&mut self, rivals: &[Rival]) {
        for row in rivals.iter().filter_map(|rival| rival.row.as_ref()) {
            let next = self.dealt.len() % PARALLEL_ROWS;
            self.dealt.entry(row.clone()).or_insert(next);
        }
    }

    fn worker_of(&self, rival: &Rival) -> MutexGuard<'_, Worker<Routines>> {
        match &rival.row {
            Some(row) => lock(&self.for_rows[self.dealt[row]]),
            None => lock(&self.for_library),
        }
    }

    fn fault_of(&self, failure: Failure) -> Fault {
        let reason = match failure.cause {
            Cause::Error(error) => error,
            Cause::TimedOut => format!("no answer in {:?}; see --timeout", self.timeout),
            Cause::Died(Some(status)) => format!("the process crashed ({status})"),
            Cause::Died(None) => "the process crashed".into(),
        };
        Fault { kind: FaultKind::Failed, reason }
    }

    /// Has a task done for a rival that is still sound, and returns its time if the task gives one.
    fn ask(&self, rival: &mut Rival, task: Task) -> Option<f64> {
        if !rival.is_sound() {
            return None;
        }
        let mut worker = self.worker_of(rival);
        let fault = match worker.ask(&Request { slot: self.slot(), row: rival.row.clone(), task }) {
            Ok(Reply::Correct { milliseconds }) => return milliseconds,
            Ok(Reply::Wrong(reason)) => {
                // The kernel may have spoilt the inputs, or the driver's state.
                worker.stop();
                Fault { kind: FaultKind::Wrong, reason }
            }
            Err(failure) => self.fault_of(failure),
        };
        rival.fault = Some(fault);
        None
    }

    fn check_one(&self, rival: &mut Rival, checks: Checks) -> Result<()> {
        let started = self.worker_of(rival).start();
        match started {
            Ok(()) => {}
            Err(failure @ Failure { cause: Cause::TimedOut, .. }) => rival.fault = Some(self.fault_of(failure)),
            Err(failure) => return Err(failure.into_error("opening it").context("the OpenCL device cannot be used")),
        }
        for problem in 0..problems(self.slot().family).len() {
            if problem == TIMED_PROBLEM || checks == Checks::AllProblems {
                self.ask(rival, Task::Check { problem });
            }
        }
        Ok(())
    }
}

impl Executor for Workers {
    fn check(&mut self, rivals: &mut [Rival], checks: Checks) -> Result<()> {
        self.deal(rivals);
        let workers = &*self;
        thread::scope(|scope| {
            let sound = rivals.iter_mut().filter(|rival| rival.is_sound());
            let threads: Vec<_> = sound.map(|rival| scope.spawn(move || workers.check_one(rival, checks))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("asking a worker does not panic"))
        })
    }

    fn time(&mut self, rivals: &mut [Rival], turns: usize) {
        self.deal(rivals);
        let indices: Vec<usize> = (0..rivals.len()).collect();
        // A fault ends only that rival's turns.
        let take_turn = |&index: &usize| Ok::<_, Infallible>(self.ask(&mut rivals[index], Task::Time));
        let Ok(times) = in_turns(&indices, turns, take_turn);
        for (rival, times) in rivals.iter_mut().zip(times) {
            rival.milliseconds = times.into_iter().flatten().collect();
        }
    }
}
