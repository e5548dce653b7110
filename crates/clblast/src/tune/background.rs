//! The live bench. Its work is done on a thread, so that neither Ctrl-C nor the progress line waits for a compiler.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use kernelseer_core::{Bench, Event, Interrupt};

use super::measurement::{Measurement, Outcome, Round};
use crate::bench::{Checks, Executor, Rival, Trial, Workers};

/// With one timing for each candidate, a passing disturbance would steer the search, so it gets so many more.
const FURTHER_TURNS: usize = 2;
/// A candidate whose first timing is this many times the best so far gets none.
const OUT_OF_REACH: f64 = 2.0;

fn measure(executor: &mut impl Executor, round: &Round) -> Result<Vec<Measurement>> {
    let mut rivals: Vec<Rival> = round.rows.iter().map(Rival::of).collect();
    executor.check(&mut rivals, Checks::TimedProblems)?;
    executor.time(&mut rivals, 1);
    let first_turn = round.rows.iter().zip(&rivals);
    let mut measurements: Vec<Measurement> =
        first_turn.map(|(row, rival)| Measurement::new(row.clone(), Outcome::of(rival))).collect();

    let best = rivals.iter().map(Rival::fastest).chain(round.time_to_beat).fold(f64::INFINITY, f64::min);
    let is_in_reach = |measurement: &&mut Measurement| measurement.milliseconds() <= Some(OUT_OF_REACH * best);
    let contenders: Vec<&mut Measurement> =
        measurements.iter_mut().filter(|measurement| measurement.fault().is_none()).filter(is_in_reach).collect();
    let mut rivals: Vec<Rival> = contenders.iter().map(|contender| Rival::of(&contender.row)).collect();
    executor.time(&mut rivals, FURTHER_TURNS);
    for (contender, rival) in contenders.into_iter().zip(&rivals) {
        contender.update(rival);
    }
    Ok(measurements)
}

fn lock(workers: &Mutex<Workers>) -> MutexGuard<'_, Workers> {
    workers.lock().expect("measuring does not panic")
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
    workers: Arc<Mutex<Workers>>,
    round: Option<Pending<Event<Round, Measurement>>>,
}

impl LiveBench {
    pub fn new(workers: Workers) -> Self {
        Self { workers: Arc::new(Mutex::new(workers)), round: None }
    }

    /// Turns to the rounds of a table.
    pub fn begin(&mut self, trial: Trial, round_size: usize) {
        lock(&self.workers).begin_search(trial, round_size);
    }

    fn start<T: Send + 'static>(&self, work: impl FnOnce(&mut Workers) -> Result<T> + Send + 'static) -> Pending<T> {
        let workers = Arc::clone(&self.workers);
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let result = work(&mut lock(&workers));
            // So that the last owner, which ends the workers, is the bench and not this thread.
            drop(workers);
            // After an interrupt nobody waits for it.
            let _ = sender.send(result);
        });
        Pending(receiver)
    }

    /// Has the workers do something other than a round. `None` if it is interrupted.
    pub fn wait_for<T: Send + 'static>(
        &mut self,
        interrupt: &Interrupt,
        work: impl FnOnce(&mut Workers) -> Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let pending = self.start(work);
        interrupt.wait_for(|patience| pending.wait(patience))
    }
}

impl Bench for LiveBench {
    type Job = Round;
    type Record = Measurement;

    /// A compiler at work would disturb the times, which are taken on the host's clock.
    fn capacity(&self) -> usize {
        1
    }

    fn submit(&mut self, round: Round) -> Result<()> {
        let finish = |workers: &mut Workers| Ok(Event::Finished { records: measure(workers, &round)?, job: round });
        self.round = Some(self.start(finish));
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
