//! The worker process that calls the library. A bad row can crash or hang a driver, and an override cannot be
//! undone, so the command itself never runs a kernel.

use std::collections::BTreeSet;
use std::collections::btree_map::{BTreeMap, Entry};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kernelseer_core::worker::{Service, Steps};
use serde::{Deserialize, Serialize};

use super::opencl::DeviceIndex;
use super::problem::{TIMED_PROBLEM, problems};
use super::session::{Session, Uploaded};
use crate::space::{Family, Row, Slot};

/// A timing is the fastest of this many calls, as in the library's tuners.
const CALLS: usize = 10;
/// Short calls are repeated beyond that count for this long, since they scatter most and cost least.
const SHORTEST_TIMING: Duration = Duration::from_millis(10);
/// Long calls are not repeated beyond this, so that a slow row takes little of a budget.
const LONGEST_TIMING: Duration = Duration::from_millis(100);
/// Above every GEMM problem here, so that the library takes its direct kernel for all of them.
const DIRECT_GEMM_THRESHOLD: u32 = 4096;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub device: DeviceIndex,
    /// Of the inputs.
    pub seed: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Task {
    /// Compile, and compare the result of one of the family's problems, unless this process has done so.
    Check { problem: usize },
    /// The same for the timed problem, so that no compilation is timed, and then time it.
    Time,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub slot: Slot,
    /// Without one, the library uses the row that it has.
    pub row: Option<Row>,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    /// The result is right. It has a time if one was asked for.
    Correct { milliseconds: Option<f64> },
    /// How the result differs from the CPU's.
    Wrong(String),
}

/// A problem of the present table, and the rows that have solved it.
struct Prepared {
    uploaded: Uploaded,
    passed: BTreeSet<Option<Row>>,
}

/// The library's routines, as a service.
pub(crate) struct Routines {
    session: Session,
    seed: u64,
    /// The table of the last request, which `prepared` belongs to.
    slot: Option<Slot>,
    prepared: BTreeMap<usize, Prepared>,
}

fn apply_row(session: &Session, slot: Slot, row: Option<&Row>) -> Result<()> {
    // From this size on, the library takes the indirect GEMM kernel.
    let threshold = match slot.family {
        Family::Xgemm => Some(0),
        Family::XgemmDirect => Some(DIRECT_GEMM_THRESHOLD),
        _ => None,
    };
    if let Some(threshold) = threshold {
        session.override_row(Slot { family: Family::GemmRoutine, ..slot }, &[threshold])?;
    }
    if let Some(row) = row {
        session.override_row(slot, row)?;
    }
    Ok(())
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

impl Service for Routines {
    const NAME: &str = "clblast";
    type Setup = Setup;
    type Request = Request;
    type Reply = Reply;

    fn start(setup: Setup, _steps: &mut Steps) -> Result<Self> {
        Ok(Self { session: Session::open(setup.device)?, seed: setup.seed, slot: None, prepared: BTreeMap::new() })
    }

    fn answer(&mut self, Request { slot, row, task }: Request, _steps: &mut Steps) -> Result<Reply> {
        if self.slot != Some(slot) {
            self.slot = Some(slot);
            self.prepared.clear();
        }
        apply_row(&self.session, slot, row.as_ref())?;

        let index = match task {
            Task::Check { problem } => problem,
            Task::Time => TIMED_PROBLEM,
        };
        let prepared = match self.prepared.entry(index) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let problem = *problems(slot.family).get(index).context("the family has no such problem")?;
                let uploaded = self.session.upload(problem, slot.precision, self.seed)?;
                entry.insert(Prepared { uploaded, passed: BTreeSet::new() })
            }
        };
        if !prepared.passed.contains(&row) {
            if let Some(difference) = self.session.mismatch(&mut prepared.uploaded)? {
                return Ok(Reply::Wrong(difference));
            }
            prepared.passed.insert(row);
        }

        let milliseconds = match task {
            Task::Check { .. } => None,
            Task::Time => Some(fastest_call(&self.session, &prepared.uploaded)?.as_secs_f64() * 1e3),
        };
        Ok(Reply::Correct { milliseconds })
    }
}
