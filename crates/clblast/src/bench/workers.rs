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
use super::overrides::overrides;
use super::problem::Problem;
use super::rival::{Checks, Executor, Rival};
use super::service::{Reply, Request, Routines, Setup, Task};
use super::trial::Trial;
use crate::space::{Precision, Rows};

/// The processes last from table to table, since a driver's first compilation is slow. Each starts when it is first
/// needed.
pub(crate) struct Workers {
    for_rows: Vec<Mutex<Worker<Routines>>>,
    /// Where the library's rows are not known, they can only be run in a process that has never had another.
    for_library: Mutex<Worker<Routines>>,
    timeout: Duration,
    /// The library's own, as far as they have been asked for.
    own_rows: BTreeMap<Precision, Rows>,
    /// What is being run.
    trial: Option<Trial>,
    /// How many of the workers share that.
    in_use: usize,
    /// The worker that each rival was dealt to, and that has therefore compiled it.
    dealt: BTreeMap<Rows, usize>,
}

fn lock(worker: &Mutex<Worker<Routines>>) -> MutexGuard<'_, Worker<Routines>> {
    worker.lock().expect("asking a worker does not panic")
}

impl Workers {
    /// `timeout` is how long one row may take to compile and run.
    pub fn new(setup: Setup, count: usize, timeout: Duration) -> Self {
        // Drivers print compiler warnings for every kernel.
        let settings = Settings { is_silenced: true, ..Settings::new(timeout) };
        let worker = || Mutex::new(Worker::new(setup, settings.clone()));
        Self {
            for_rows: (0..count).map(|_| worker()).collect(),
            for_library: worker(),
            timeout,
            own_rows: BTreeMap::new(),
            trial: None,
            in_use: 1,
            dealt: BTreeMap::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.for_rows.len()
    }

    /// The installed library's rows for the device, or none if it cannot tell. They are asked for before any is
    /// overridden.
    pub fn own_rows(&mut self, precision: Precision) -> &Rows {
        self.own_rows.entry(precision).or_insert_with(|| match lock(&self.for_rows[0]).ask(&Request::Rows(precision)) {
            Ok(Reply::Rows(rows)) => rows,
            _ => Rows::new(),
        })
    }

    /// Turns to a trial whose rivals are compiled by so many workers at once.
    pub fn begin_search(&mut self, trial: Trial, workers: usize) {
        let slot = trial.slot;
        let last = self.trial.replace(trial).map(|last| last.slot);
        // GEMM runs the kernels of several families, whose overrides only a new process is rid of.
        let is_mixed = last.is_some_and(|last| last != slot && (last.family.is_of_gemm() || slot.family.is_of_gemm()));
        if self.own_rows(slot.precision).is_empty() && is_mixed {
            for worker in self.for_rows.iter().chain([&self.for_library]) {
                lock(worker).stop();
            }
        }
        self.in_use = workers.clamp(1, self.count());
        self.dealt.clear();
    }

    /// Turns to a trial whose rivals share one process, with its buffers and its place on the processor.
    pub fn begin_comparison(&mut self, trial: Trial) {
        self.begin_search(trial, 1);
    }

    fn trial(&self) -> &Trial {
        self.trial.as_ref().expect("a trial is begun before its rows are run")
    }

    fn overrides_of(&self, rival: &Rival) -> Rows {
        let slot = self.trial().slot;
        overrides(slot.family, rival, &self.own_rows[&slot.precision])
    }

    /// Gives the rivals that are new to the workers in turn.
    fn deal(&mut self, rivals: &[Rival]) {
        for rival in rivals {
            let next = self.dealt.len() % self.in_use;
            self.dealt.entry(self.overrides_of(rival)).or_insert(next);
        }
    }

    fn worker_for(&self, rows: &Rows) -> MutexGuard<'_, Worker<Routines>> {
        let has_row = rows.contains_key(&self.trial().slot.family);
        lock(if has_row { &self.for_rows[self.dealt[rows]] } else { &self.for_library })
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
    fn ask(&self, rival: &mut Rival, problem: Problem, task: Task) -> Option<f64> {
        if !rival.is_sound() {
            return None;
        }
        let rows = self.overrides_of(rival);
        let mut worker = self.worker_for(&rows);
        let mut fault = match worker.ask(&Request::Run { slot: self.trial().slot, rows, problem, task }) {
            Ok(Reply::Milliseconds(time)) => return Some(time),
            Ok(Reply::Correct | Reply::Rows(_)) => return None,
            Ok(Reply::Wrong(reason)) => {
                // The kernel may have spoilt the inputs, or the driver's state.
                worker.stop();
                Fault { kind: FaultKind::Wrong, reason }
            }
            Err(failure) => self.fault_of(failure),
        };
        if let Some(size) = problem.gemm_size() {
            fault.reason += &format!(" (at {size})");
        }
        rival.fault = Some(fault);
        None
    }

    fn check_one(&self, rival: &mut Rival, checks: Checks) -> Result<()> {
        let started = self.worker_for(&self.overrides_of(rival)).start();
        match started {
            Ok(()) => {}
            Err(failure @ Failure { cause: Cause::TimedOut, .. }) => rival.fault = Some(self.fault_of(failure)),
            Err(failure) => return Err(failure.into_error("opening it").context("the OpenCL device cannot be used")),
        }
        let Trial { timed, untimed, .. } = self.trial();
        let further = if checks == Checks::AllProblems { untimed.as_slice() } else { &[] };
        for &problem in timed.iter().map(|timed| &timed.problem).chain(further) {
            self.ask(rival, problem, Task::Check);
        }
        Ok(())
    }

    /// Each rival's time in each turn. A fault ends only that rival's turns.
    fn time_on(&self, problem: Problem, rivals: &mut [Rival], turns: usize) -> Vec<Vec<f64>> {
        let indices: Vec<usize> = (0..rivals.len()).collect();
        let take_turn = |&index: &usize| Ok::<_, Infallible>(self.ask(&mut rivals[index], problem, Task::Time));
        let Ok(times) = in_turns(&indices, turns, take_turn);
        times.into_iter().map(|times| times.into_iter().flatten().collect()).collect()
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
        let trial = self.trial();
        let times: Vec<_> = trial.timed.iter().map(|timed| self.time_on(timed.problem, rivals, turns)).collect();
        for (index, rival) in rivals.iter_mut().enumerate() {
            rival.by_problem = times.iter().map(|of_problem| of_problem[index].clone()).collect();
            let whole_turns = if rival.is_sound() { turns } else { 0 };
            let mean_of = |turn: usize| trial.mean(rival.by_problem.iter().map(|times| times[turn]));
            rival.milliseconds = (0..whole_turns).map(mean_of).collect();
        }
    }
}
