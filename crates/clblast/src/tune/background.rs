//! The live bench. Its work is done on a thread, so that neither Ctrl-C nor the progress line waits for a compiler.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use kernelseer_core::{Bench, Event, Interrupt};

use super::finals::Final;
use super::measurement::{Measurement, Outcome, Round};
use crate::bench::{Checks, Executor, Rival, Workers};
use crate::space::Slot;

/// With one timing for each candidate, a passing disturbance would steer the search.
const ROUND_TURNS: usize = 3;

/// What the thread works with.
struct State {
    workers: Workers,
    /// The library's own row for the present table, so that a fault of it is met only once.
    library: Rival,
}

impl State {
    fn measure(&mut self, round: Round) -> Result<Event<Round, Measurement>> {
        let mut rivals: Vec<Rival> = round.rows.iter().map(Rival::of).collect();
        // Only the final times the library's row, but it compiles alongside the first round.
        rivals.push(self.library.clone());
        self.workers.check(&mut rivals, Checks::TimedProblem)?;
        self.library = rivals.pop().expect("it was just pushed");
        self.workers.time(&mut rivals, ROUND_TURNS);

        let measured = round.rows.iter().zip(&rivals);
        let records = measured.map(|(row, rival)| Measurement::new(row.clone(), Outcome::of(rival))).collect();
        Ok(Event::Finished { job: round, records })
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().expect("measuring does not panic")
}

/// Work that a thread has begun. If it is dropped, the work goes on until it is done or the program ends.
struct Pending<T>(Receiver<Result<T>>);

impl<T> Pending<T> {
    /// Its result, or `None` if there is none within `patience`.
    fn wait(&self, patience: Duration) -> Result<Option<T>> {
        let Self(receiver) = self;
        match receiver.recv_timeout(patience) {
            Ok(result) => result.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => bail!("the thread that measures has ended without a result"),
        }
    }
}

/// This machine's OpenCL device.
pub(super) struct LiveBench {
    state: Arc<Mutex<State>>,
    round: Option<Pending<Event<Round, Measurement>>>,
}

impl LiveBench {
    pub fn new(workers: Workers) -> Self {
        Self { state: Arc::new(Mutex::new(State { workers, library: Rival::library() })), round: None }
    }

    /// Turns to the rows of a table.
    pub fn begin(&mut self, slot: Slot) {
        let mut state = lock(&self.state);
        state.workers.begin(slot);
        state.library = Rival::library();
    }

    fn start<T: Send + 'static>(&self, work: impl FnOnce(&mut State) -> Result<T> + Send + 'static) -> Pending<T> {
        let state = Arc::clone(&self.state);
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let result = work(&mut lock(&state));
            // So that the last owner, which ends the workers, is the bench and not this thread.
            drop(state);
            // After an interrupt nobody waits for it.
            let _ = sender.send(result);
        });
        Pending(receiver)
    }

    /// `None` if it is interrupted.
    pub fn hold_final(&mut self, measurements: Vec<Measurement>, interrupt: &Interrupt) -> Result<Option<Final>> {
        let pending = self.start(|state| Final::hold(&mut state.workers, measurements, state.library.clone()));
        interrupt.wait_for(|patience| pending.wait(patience))
    }
}

impl Bench for LiveBench {
    type Job = Round;
    type Record = Measurement;

    /// A compiler at work would disturb the times of a device that is the CPU.
    fn capacity(&self) -> usize {
        1
    }

    fn submit(&mut self, round: Round) -> Result<()> {
        self.round = Some(self.start(|state| state.measure(round)));
        Ok(())
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<Event<Round, Measurement>>> {
        let Some(pending) = &self.round else { return Ok(None) };
        let event = pending.wait(patience)?;
        if event.is_some() {
            self.round = None;
        }
        Ok(event)
    }
}
