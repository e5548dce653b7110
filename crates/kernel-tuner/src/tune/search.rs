//! The loop of a search: the chooser proposes, and a bench measures.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use crate::{Bench, Budget, Chooser, Config, Entry};

/// How often a session returns while it waits.
const TICK: Duration = Duration::from_millis(50);
/// The field of an entry that holds the milliseconds that its run had taken by then.
const TUNING_TIME: &str = "tuning_time";

/// What happened next.
#[derive(Debug)]
pub enum Step {
    /// A configuration was measured.
    Measured(Entry),
    /// Something may distort the times.
    Warning(String),
    /// Nothing yet.
    Waiting,
    /// The budget is spent, or every candidate is measured.
    Done,
}

/// A search under way.
pub struct Session<'a> {
    chooser: Chooser<'a>,
    bench: &'a mut dyn Bench,
    budget: Budget,
    /// Earlier runs' included.
    measurements: usize,
    start: Instant,
    spent_before: Duration,
    /// The default configuration, while it is being measured.
    awaited: Option<Config>,
    /// The longest that a choice has taken.
    pub slowest_choice: Duration,
}

impl<'a> Session<'a> {
    /// Goes on from the `earlier` entries. A `default` that they lack is measured whatever the budget.
    pub fn new(
        mut chooser: Chooser<'a>,
        bench: &'a mut dyn Bench,
        budget: Budget,
        earlier: &[Entry],
        default: Option<&Config>,
    ) -> Result<Self> {
        earlier.iter().for_each(|entry| chooser.observe(entry));
        let awaited = default.filter(|default| chooser.take(default)).cloned();
        awaited.iter().try_for_each(|default| bench.submit(default.clone()))?;
        let spent = earlier.iter().filter_map(|entry| entry.fields.get(TUNING_TIME)?.as_f64()).fold(0.0, f64::max);
        let spent_before = Duration::from_millis(u64::from(spent as u32));
        let (measurements, start, slowest_choice) = (earlier.len(), Instant::now(), Duration::ZERO);
        Ok(Self { chooser, bench, budget, measurements, start, spent_before, awaited, slowest_choice })
    }

    /// The time spent, in this run and earlier ones.
    pub fn elapsed(&self) -> Duration {
        self.spent_before + self.start.elapsed()
    }

    /// Notes on a live entry how long the run has taken, for a later one that goes on with a time budget.
    pub fn stamp(&self, entry: &mut Entry) {
        entry.fields.insert(TUNING_TIME.into(), json!(self.elapsed().as_millis() as u64));
    }

    /// Fills the bench as far as the budget allows.
    fn submit(&mut self) -> Result<()> {
        let (pending, capacity) = (self.chooser.pending(), self.bench.capacity());
        let (left, exhaustive) = match self.budget {
            Budget::Time(_) => (usize::MAX, false),
            Budget::Measurements(limit) => (
                limit.saturating_sub(self.measurements + pending),
                self.chooser.candidates().is_some_and(|all| all <= limit),
            ),
        };
        // Where measurements are what is scarce, few are chosen before the others' outcomes are known.
        let width = match self.budget {
            Budget::Measurements(limit) if !exhaustive => capacity.min(1 + limit / 25),
            _ => capacity,
        };
        let free = width.saturating_sub(pending);
        // A choice costs less in a batch.
        if left == 0 || free == 0 || free < width / 4 {
            return Ok(());
        }
        let start = Instant::now();
        let chosen =
            if exhaustive { self.chooser.propose_any(free.min(left)) } else { self.chooser.propose(free.min(left))? };
        self.slowest_choice = self.slowest_choice.max(start.elapsed() / chosen.len().max(1) as u32);
        chosen.into_iter().try_for_each(|config| self.bench.submit(config))
    }

    /// Does a moment's work.
    pub fn step(&mut self) -> Result<Step> {
        if !matches!(self.budget, Budget::Time(limit) if self.elapsed() >= limit) {
            self.submit()?;
        } else if self.awaited.is_none() {
            return Ok(Step::Done);
        }
        if self.chooser.pending() == 0 {
            return Ok(Step::Done);
        }
        let step = self.bench.receive(TICK)?;
        if let Step::Measured(entry) = &step {
            self.chooser.observe(entry);
            self.awaited.take_if(|default| *default == entry.config);
            self.measurements += 1;
        }
        Ok(step)
    }
}
