//! Checking and timing rows on an OpenCL device, through the installed CLBlast's own routines.

mod binaries;
mod library;
mod opencl;
mod problem;
mod serve;
mod worker;

use std::time::Duration;

use anyhow::{Result, ensure};
use kernelseer_core::stats::quantile;
pub use library::Library;
pub use opencl::{Local, Place};
use problem::problems;
use rand::SeedableRng;
use rand::seq::IteratorRandom;
use serde::Serialize;
pub use serve::{Fault, serve};
use serve::{Setup, Task};
use worker::Worker;

use crate::model::search::{Outcome, ROUND};
use crate::predict::no_candidate;
use crate::{Family, Predictor, Row, Slot, Trials};

/// How often rivals take turns when `validate` compares them, and in a round and the final of `tune`.
const VALIDATION_TURNS: usize = 15;
const ROUND_TURNS: usize = 3;
const FINAL_TURNS: usize = 5;
/// The fastest few are timed again, since one timing each may have been lucky or not.
const FINALISTS: usize = 3;

/// Whether there is a call here that exercises the family.
pub fn can_run(family: Family) -> bool {
    !problems(family).is_empty()
}

/// Up to `size` of some items, drawn at random, in their order.
pub fn sample<T>(items: Vec<T>, size: usize, seed: u64) -> Vec<T> {
    let mut drawn = items.into_iter().enumerate().choose_multiple(&mut rand_pcg::Pcg64Mcg::seed_from_u64(seed), size);
    drawn.sort_by_key(|(index, _)| *index);
    drawn.into_iter().map(|(_, item)| item).collect()
}

/// A row beside another, timed in turns.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The row's fastest call.
    pub milliseconds: f64,
    /// The other's.
    pub other_milliseconds: f64,
    /// The median over the turns of the other's time over the row's.
    pub speedup: f64,
    /// The quartiles of the same.
    pub quartiles: [f64; 2],
}

impl Comparison {
    fn new(times: &[f64], others: &[f64]) -> Option<Self> {
        let ratios = Vec::from_iter(others.iter().zip(times).map(|(other, time)| other / time));
        Some(Self {
            milliseconds: quantile(times, 0.0)?,
            other_milliseconds: quantile(others, 0.0)?,
            speedup: quantile(&ratios, 0.5)?,
            quartiles: [quantile(&ratios, 0.25)?, quantile(&ratios, 0.75)?],
        })
    }
}

/// What became of a row.
#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    /// Why it must not be used.
    pub fault: Option<Fault>,
    /// What kept its rival from being timed.
    pub other_fault: Option<Fault>,
    /// The two times, if both rows are sound.
    pub comparison: Option<Comparison>,
}

/// What a search found.
#[derive(Debug, Default)]
pub struct Tuning {
    /// The rows that gave right results, fastest first.
    pub trials: Trials,
    /// Those that did not.
    pub faults: Vec<(Row, Fault)>,
    /// The fastest beside the installed library's own row.
    pub verdict: Verdict,
}

/// A worker's index, and the row for it; without one, the library's own.
type Job<'a> = (usize, Option<&'a Row>);

/// Compiles and checks the first `count` problems, on several workers at once, and gives the faults
/// in the workers' order. Nothing is timed meanwhile.
fn verify_together(slot: Slot, workers: &mut [Worker], jobs: &[Job], count: usize) -> Vec<Option<Fault>> {
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(workers.iter_mut().enumerate().filter_map(|(own, worker)| {
            let &(_, row) = jobs.iter().find(|(index, _)| *index == own)?;
            Some(scope.spawn(move || (0..count).find_map(|index| worker.ask(slot, Task::Verify(index), row).err())))
        }));
        threads.into_iter().map(|thread| thread.join().expect("asking a worker does not panic")).collect()
    })
}

/// Times rows in turns, each on its worker, so that a change in the machine's speed hits all alike.
fn in_turns(slot: Slot, workers: &mut [Worker], rivals: &[Job], turns: usize) -> Vec<Result<Vec<f64>, Fault>> {
    let mut times = vec![Ok(Vec::new()); rivals.len()];
    for turn in 0..turns {
        for index in (0..rivals.len()).map(|index| (index + turn) % rivals.len()) {
            if let Ok(own) = &mut times[index] {
                match workers[rivals[index].0].ask(slot, Task::Time, rivals[index].1) {
                    Ok(time) => own.push(time),
                    Err(fault) => times[index] = Err(fault),
                }
            }
        }
    }
    times
}

/// A device to measure on.
pub struct Rig {
    /// The device.
    pub local: Local,
    /// One for each candidate of a round, and last the one that keeps the library's own rows.
    workers: [Worker; ROUND + 1],
}

/// A row that gave right results, its fastest time, and the worker that has compiled it.
type Sound = (Row, f64, usize);

impl Rig {
    /// `timeout` is how long one row may take to compile and run, and `seed` fixes the inputs.
    pub fn new(local: Local, timeout: Duration, seed: u64) -> Self {
        Self { workers: std::array::from_fn(|_| Worker::new(Setup { place: local.place, seed }, timeout)), local }
    }

    /// GEMM also runs the copying kernels, which must be the same for all its rows.
    fn begin(&mut self, slot: Slot) {
        self.workers[..ROUND].iter_mut().filter(|_| slot.family == Family::Xgemm).for_each(Worker::reset);
    }

    /// Compares a row's results with the CPU's, and times it beside `other` or the library's own row.
    pub fn validate(&mut self, slot: Slot, row: &Row, other: Option<&Row>) -> Verdict {
        let illegal = |row: &Row| self.local.limits.objection(slot, row).map(Fault::Illegal);
        let mut verdict = Verdict { fault: illegal(row), other_fault: other.and_then(illegal), comparison: None };
        if verdict.fault.is_some() {
            return verdict;
        }
        self.begin(slot);
        let rivals = [(0, Some(row)), (if other.is_some() { 1 } else { ROUND }, other)];
        let legal = &rivals[..if verdict.other_fault.is_some() { 1 } else { 2 }];
        let mut faults = verify_together(slot, &mut self.workers, legal, problems(slot.family).len()).into_iter();
        verdict.fault = faults.next().flatten();
        verdict.other_fault = faults.next().unwrap_or(verdict.other_fault);
        if verdict.fault.is_none() && verdict.other_fault.is_none() {
            match &in_turns(slot, &mut self.workers, &rivals, VALIDATION_TURNS)[..] {
                [Ok(times), Ok(others)] => verdict.comparison = Comparison::new(times, others),
                both => [verdict.fault, verdict.other_fault] = [0, 1].map(|index| both[index].clone().err()),
            }
        }
        verdict
    }

    /// Times the fastest few and the library's row in turns, and checks the winner on the other
    /// problems. An error names a finalist that must leave.
    fn hold_final(&mut self, slot: Slot, sound: &mut [Sound], verdict: &mut Verdict) -> Result<(), (usize, Fault)> {
        sound.sort_by(|a, b| a.1.total_cmp(&b.1));
        let finalists = sound.iter().take(FINALISTS).map(|(row, _, worker)| (*worker, Some(row)));
        let library = verdict.other_fault.is_none().then_some((ROUND, None));
        let mut times = in_turns(slot, &mut self.workers, &Vec::from_iter(finalists.chain(library)), FINAL_TURNS);
        let others = library.and_then(|_| times.pop()?.map_err(|fault| verdict.other_fault = Some(fault)).ok());
        let times = times.into_iter().enumerate().map(|(index, times)| times.map_err(|fault| (index, fault)));
        let times = times.collect::<Result<Vec<_>, _>>()?;
        for (one, times) in sound.iter_mut().zip(&times) {
            one.1 = times.iter().copied().fold(one.1, f64::min);
        }
        let best = (0..times.len()).min_by(|&a, &b| sound[a].1.total_cmp(&sound[b].1)).unwrap_or(0);
        let (row, _, worker) = &sound[best];
        for index in 1..problems(slot.family).len() {
            self.workers[*worker].ask(slot, Task::Verify(index), Some(row)).map_err(|fault| (best, fault))?;
        }
        verdict.comparison = others.and_then(|others| Comparison::new(&times[best], &others));
        Ok(())
    }

    /// Measures up to `budget` candidates, each chosen in the light of those before.
    pub fn tune(&mut self, predictor: &Predictor, slot: Slot, budget: usize) -> Result<Tuning> {
        let ranking = predictor.rankings(&[slot]).remove(0);
        ensure!(!ranking.rows.is_empty(), no_candidate(slot));
        self.begin(slot);
        let (mut tuning, mut sound, mut library) = (Tuning::default(), Vec::<Sound>::new(), Some((ROUND, None)));
        ranking.search(budget, |rows| {
            let jobs = Vec::from_iter(rows.iter().map(|&row| Some(row)).enumerate().chain(library.take()));
            let mut faults = verify_together(slot, &mut self.workers, &jobs, 1);
            if faults.len() > rows.len() {
                tuning.verdict.other_fault = faults.pop().flatten();
            }
            let passed =
                Vec::from_iter(jobs.into_iter().zip(&faults).filter_map(|(job, fault)| fault.is_none().then_some(job)));
            let mut times = in_turns(slot, &mut self.workers, &passed, ROUND_TURNS).into_iter();
            let outcome = |(index, fault): (usize, Option<Fault>)| {
                let times = fault.map_or_else(|| times.next().expect("each row that passed was timed"), Err);
                let reply = times.map(|times| times.into_iter().fold(f64::INFINITY, f64::min));
                match &reply {
                    Ok(time) => sound.push((rows[index].clone(), *time, index)),
                    Err(fault) => tuning.faults.push((rows[index].clone(), fault.clone())),
                }
                reply.map_or(Outcome::Failed, Outcome::Milliseconds)
            };
            Ok(faults.into_iter().enumerate().map(outcome).collect())
        })?;
        while !sound.is_empty() {
            let Err((index, fault)) = self.hold_final(slot, &mut sound, &mut tuning.verdict) else { break };
            tuning.faults.push((sound.remove(index).0, fault));
        }
        sound.sort_by(|a, b| a.1.total_cmp(&b.1));
        tuning.verdict.fault = tuning.faults.first().filter(|_| sound.is_empty()).map(|(_, fault)| fault.clone());
        tuning.trials = sound.into_iter().map(|(row, time, _)| (row, time)).collect();
        Ok(tuning)
    }
}
