//! The one loop: a strategy proposes, a bench measures, and every result is recorded at once.

mod batch;
mod history;
mod learn;
mod list;
mod polish;
mod share;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
pub use history::History;
use kernelseer_core::Budget;
pub use learn::{Learning, Sampling};
pub use list::Listed;
pub use polish::{Polishing, Verdict};
pub use share::{Seen, Share};

use crate::bench::{Bench, Job, Report};
use crate::kernel::{Config, Observation, Shape, Status, Workload};
use crate::origin;

/// How often the loop looks at the clock and for an interrupt while it waits.
const TICK: Duration = Duration::from_millis(50);
/// If this many fail before one runs, the fault is in the source or its entry, not in them.
const HOPELESS: usize = 60;

/// What is left of a budget once everything under way has arrived.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// Configurations that may still be proposed. For a time, this is an estimate from the rate so far.
    pub measurements: usize,
    /// Whether `measurements` is a limit, not an estimate.
    pub exact: bool,
}

/// Configurations of one shape to measure next, each with the reason.
#[derive(Clone, Debug)]
pub struct Proposal {
    shape: Shape,
    configs: Vec<(Config, &'static str)>,
    workloads: Vec<Workload>,
    rounds: u32,
}

/// Decides what is measured.
pub trait Strategy {
    /// The next job, or `None` if there is none before more results arrive. With `room.exact`, it
    /// has at most `room.measurements` configurations.
    fn propose(&mut self, history: &History, bench: &dyn Bench, room: Room) -> Result<Option<Proposal>>;

    /// Whether it ends by itself, with steps that are worth finishing after the time is up.
    fn winds_down(&self) -> bool {
        false
    }

    /// The gain so far over the generic kernel, on shapes that are not learnt from.
    fn gain(&self, _history: &History) -> Option<f64> {
        None
    }
}

/// The state of a run.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Configurations measured, in this run and earlier ones.
    pub measurements: usize,
    /// Time spent, in this run and earlier ones.
    pub elapsed: Duration,
    /// Configurations a second in this run.
    pub rate: f64,
    /// See [`Strategy::gain`].
    pub gain: Option<f64>,
    /// Whether the run was told to stop.
    pub interrupted: bool,
}

/// Hears of a run as it goes.
pub trait Listener {
    /// Stores new observations. An error ends the run.
    fn record(&mut self, observations: &[Observation]) -> Result<()>;
    /// Called several times a second.
    fn progress(&mut self, progress: &Progress);
    /// Something may distort the times.
    fn warn(&mut self, warning: &str);
}

/// Measures until the budget is spent, the strategy is done, or `stop` is set.
pub fn run(
    strategy: &mut dyn Strategy,
    bench: &mut dyn Bench,
    history: &mut History,
    budget: Budget,
    stop: &AtomicBool,
    listener: &mut dyn Listener,
) -> Result<Progress> {
    let (start, earlier, setup) = (Instant::now(), history.rows().len(), bench.setup());
    let spent_before = history.rows().iter().map(|row| row.elapsed_s).fold(0.0, f32::max);
    let spent_before = Duration::try_from_secs_f32(spent_before)?;
    let (mut under_way, mut next_id) = (HashMap::<usize, Proposal>::new(), 0);
    loop {
        let measurements = history.rows().len();
        let progress = Progress {
            measurements,
            elapsed: spent_before + start.elapsed(),
            rate: (measurements - earlier) as f64 / start.elapsed().as_secs_f64().max(1e-3),
            gain: strategy.gain(history),
            interrupted: stop.load(Ordering::Relaxed),
        };
        listener.progress(&progress);
        let time_is_up = matches!(budget, Budget::Time(limit) if progress.elapsed >= limit);
        if progress.interrupted || time_is_up && !strategy.winds_down() {
            return Ok(progress);
        }

        while under_way.len() < bench.capacity() {
            let room = room(budget, &progress, under_way.values().map(|proposal| proposal.configs.len()).sum());
            let full = room.exact && room.measurements == 0;
            let Some(proposal) = (if full { None } else { strategy.propose(history, bench, room)? }) else { break };
            let Proposal { shape, ref configs, ref workloads, rounds } = proposal;
            let configs: Vec<Config> = configs.iter().map(|(config, _)| *config).collect();
            history.expect(shape, &configs);
            bench.submit(Job { id: next_id, shape, configs, workloads: workloads.clone(), rounds });
            under_way.insert(next_id, proposal);
            next_id += 1;
        }
        if under_way.is_empty() {
            return Ok(progress);
        }

        match bench.receive(TICK)? {
            Some(Report::Finished(job, outcomes)) => {
                let Some(Proposal { shape, configs, .. }) = under_way.remove(&job.id) else { continue };
                // A replay takes no time that would mean anything, and says what it is.
                let (prefix, elapsed_s) = match bench.is_live() {
                    true => (String::new(), (spent_before + start.elapsed()).as_secs_f32()),
                    false => (format!("{}+", origin::REPLAY), 0.0),
                };
                let observe = |((config, reason), outcome)| Observation {
                    setup: Arc::clone(&setup),
                    shape,
                    config,
                    outcome,
                    origin: format!("{prefix}{reason}"),
                    elapsed_s,
                };
                let rows: Vec<Observation> = configs.into_iter().zip(outcomes).map(observe).collect();
                listener.record(&rows)?;
                history.arrive(shape, rows);
                give_up_if_hopeless(history.rows())?;
            }
            Some(Report::Warning(warning)) => listener.warn(&warning),
            None => {}
        }
    }
}

fn room(budget: Budget, progress: &Progress, under_way: usize) -> Room {
    match budget {
        Budget::Measurements(limit) => {
            Room { measurements: limit.saturating_sub(progress.measurements + under_way), exact: true }
        }
        Budget::Time(limit) => {
            let left = limit.saturating_sub(progress.elapsed).as_secs_f64();
            // Before the first results there is no rate, and no reason to hold back.
            let expected =
                if progress.rate > 0.0 || left == 0.0 { (left * progress.rate) as usize } else { usize::MAX };
            Room { measurements: expected.saturating_sub(under_way), exact: false }
        }
    }
}

fn give_up_if_hopeless(rows: &[Observation]) -> Result<()> {
    match rows.last() {
        Some(last) if rows.len() >= HOPELESS && rows.iter().all(|row| row.outcome.status != Status::Ok) => {
            let Observation { shape, config, outcome, .. } = last;
            bail!(
                "all {} configurations failed; the last, {shape} {config}: {}: {}",
                rows.len(),
                outcome.status.name(),
                outcome.detail
            )
        }
        _ => Ok(()),
    }
}

/// The standard workloads, and `extra` if it is not among them.
fn workloads_with(extra: Workload) -> Vec<Workload> {
    Workload::STANDARD.into_iter().chain((!Workload::STANDARD.contains(&extra)).then_some(extra)).collect()
}
