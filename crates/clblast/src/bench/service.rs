//! The worker process that calls the library. A bad row can crash or hang a driver, so the command itself never runs
//! a kernel.

use std::collections::BTreeSet;
use std::collections::btree_map::{BTreeMap, Entry};
use std::time::{Duration, Instant};

use anyhow::Result;
use kernelseer_core::worker::{Service, Steps};
use serde::{Deserialize, Serialize};

use super::problem::{Problem, can_run};
use super::session::{Session, Uploaded};
use crate::description::DeviceIndex;
use crate::space::{Family, Precision, Rows, Slot};

/// A timing is the fastest of this many calls, as in the library's tuners.
const CALLS: usize = 10;
/// Short calls are repeated beyond that count for this long, since they scatter most and cost least.
const SHORTEST_TIMING: Duration = Duration::from_millis(10);
/// Long calls are not repeated beyond this, so that a slow row takes little of a budget.
const LONGEST_TIMING: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub device: DeviceIndex,
    /// Of the inputs.
    pub seed: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Task {
    /// Compile, and compare the result, unless this process has done so.
    Check,
    /// The same, so that no compilation is timed, and then time it.
    Time,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Those that the library has now, for the families that can be run.
    Rows(Precision),
    /// For any family that `rows` lacks, the library uses the row that it has.
    Run { slot: Slot, rows: Rows, problem: Problem, task: Task },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    /// All that were asked for, or none.
    Rows(Rows),
    Correct,
    /// The result is right too.
    Milliseconds(f64),
    /// How the result differs from the CPU's.
    Wrong(String),
}

/// A problem of the present table, and the rows that have solved it.
struct Prepared {
    uploaded: Uploaded,
    passed: BTreeSet<Rows>,
}

/// The library's routines, as a service.
pub(crate) struct Routines {
    session: Session,
    seed: u64,
    /// The table of the last request, which `prepared` belongs to.
    slot: Option<Slot>,
    prepared: BTreeMap<Problem, Prepared>,
}

fn fastest_call(session: &Session, uploaded: &Uploaded) -> Result<Duration> {
    let start = Instant::now();
    let mut fastest = session.call(uploaded)?;
    for calls in 1.. {
        let limit = if calls < CALLS { LONGEST_TIMING } else { SHORTEST_TIMING };
        if start.elapsed() >= limit {
            break;
        }
        fastest = fastest.min(session.call(uploaded)?);
    }
    Ok(fastest)
}

impl Routines {
    fn present_rows(&self, precision: Precision) -> Option<Rows> {
        let row_of = |family| Some((family, self.session.present_row(Slot { family, precision })?));
        Family::all().filter(|&family| can_run(family)).map(row_of).collect()
    }

    fn run(&mut self, slot: Slot, rows: Rows, problem: Problem, task: Task) -> Result<Reply> {
        if self.slot != Some(slot) {
            self.slot = Some(slot);
            self.prepared.clear();
        }
        for (&family, row) in &rows {
            self.session.override_row(Slot { family, ..slot }, row)?;
        }
        let prepared = match self.prepared.entry(problem) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let uploaded = self.session.upload(problem, slot.precision, self.seed)?;
                entry.insert(Prepared { uploaded, passed: BTreeSet::new() })
            }
        };
        if !prepared.passed.contains(&rows) {
            if let Some(difference) = self.session.mismatch(&mut prepared.uploaded)? {
                return Ok(Reply::Wrong(difference));
            }
            prepared.passed.insert(rows);
        }
        Ok(match task {
            Task::Check => Reply::Correct,
            Task::Time => Reply::Milliseconds(fastest_call(&self.session, &prepared.uploaded)?.as_secs_f64() * 1e3),
        })
    }
}

impl Service for Routines {
    const NAME: &str = "clblast";
    type Setup = Setup;
    type Request = Request;
    type Reply = Reply;

    fn start(setup: Setup, _steps: &mut Steps) -> Result<Self> {
        Ok(Self { session: Session::open(setup.device)?, seed: setup.seed, slot: None, prepared: BTreeMap::new() })
    }

    fn answer(&mut self, request: Request, _steps: &mut Steps) -> Result<Reply> {
        match request {
            Request::Rows(precision) => Ok(Reply::Rows(self.present_rows(precision).unwrap_or_default())),
            Request::Run { slot, rows, problem, task } => self.run(slot, rows, problem, task),
        }
    }
}
