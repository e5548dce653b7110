//! The child process that calls the library. A bad row can crash or hang a driver, and an override
//! cannot be undone, so the command itself never runs a kernel.

use std::collections::btree_map::{BTreeMap, Entry};
use std::io::{BufRead, Write};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;
use serde::{Deserialize, Serialize};

use super::problem::{Data, Problem, problems};
use super::{Library, Place};
use crate::{Family, Precision, Row, Slot};

/// Begins each reply, since the library and the drivers also print to standard output.
pub(super) const REPLY: &str = "kernelseer-reply ";
/// A timing is the fastest of the tuners' ten runs. Short calls get more, and long ones fewer.
const RUNS: usize = 10;
const SHORTEST: Duration = Duration::from_millis(10);
const LONGEST: Duration = Duration::from_millis(100);

/// The first line that a worker reads.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Setup {
    pub place: Place,
    pub seed: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// Compile, and compare the result of the family's problem with this index.
    Verify(usize),
    /// Time the family's first problem.
    Time,
}

/// Without a row, the library uses the one that it has.
type Request = (Slot, Task, Option<Row>);

/// Why a row cannot be used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind", content = "reason")]
pub enum Fault {
    /// It breaks a rule or a limit, and was not run.
    Illegal(String),
    /// Its result differs from the CPU's.
    Wrong(String),
    /// The library refused it, or it crashed or hung.
    Failed(String),
}

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Illegal(reason) => write!(out, "ILLEGAL: {reason}"),
            Self::Wrong(reason) => write!(out, "WRONG: {reason}"),
            Self::Failed(reason) => write!(out, "FAILED: {reason}"),
        }
    }
}

/// Milliseconds, or why there are none.
pub(super) type Reply = Result<f64, Fault>;

struct Loaded {
    precision: Precision,
    problem: Problem,
    data: Data,
    buffers: [Buffer<u8>; 3],
}

struct Server {
    setup: Setup,
    library: Library,
    context: Context,
    queue: CommandQueue,
}

impl Server {
    fn new(setup: Setup) -> Result<Self> {
        let (library, context) = (Library::load()?, Context::from_device(&setup.place.open()?)?);
        // Its successor needs OpenCL 2.0.
        #[allow(deprecated)]
        let queue = CommandQueue::create_default(&context, 0)?;
        Ok(Self { setup, library, context, queue })
    }

    fn write(&self, buffer: &mut Buffer<u8>, bytes: &[u8]) -> Result<()> {
        // SAFETY: the write is over when the call returns, and the driver checks its length.
        unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }?;
        Ok(())
    }

    fn load(&self, problem: Problem, precision: Precision) -> Result<Loaded> {
        let data = problem.data(precision, self.setup.seed);
        let upload = |bytes: &[u8]| -> Result<Buffer<u8>> {
            // SAFETY: no host pointer is given.
            let mut buffer = unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, bytes.len(), null_mut()) }?;
            self.write(&mut buffer, bytes).map(|()| buffer)
        };
        let buffers = [upload(&data.inputs[0])?, upload(&data.inputs[1])?, upload(&data.start)?];
        Ok(Loaded { precision, problem, data, buffers })
    }

    /// The time of one call by the host's clock, launch and wait included, as the tuners take it.
    fn run(&self, loaded: &Loaded) -> Result<Duration> {
        let start = Instant::now();
        self.library.call(
            loaded.problem,
            loaded.precision,
            loaded.buffers.each_ref().map(ClMem::get),
            self.queue.get(),
        )?;
        self.queue.finish()?;
        Ok(start.elapsed())
    }

    fn serve(&self, all: &mut BTreeMap<(Slot, usize), Loaded>, (slot, task, row): Request) -> Result<Reply> {
        let device = self.context.default_device();
        // This threshold chooses between the two GEMM kernels.
        if let Some(kernel) = [Family::Xgemm, Family::XgemmDirect].iter().position(|&one| one == slot.family) {
            self.library.override_row(device, Slot { family: Family::GemmRoutine, ..slot }, &[[0, 4096][kernel]])?;
        }
        row.map_or(Ok(()), |row| self.library.override_row(device, slot, &row))?;
        all.retain(|(old, _), _| *old == slot);
        let index = if let Task::Verify(index) = task { index } else { 0 };
        let problem = *problems(slot.family).get(index).context("the family has no such problem")?;
        let loaded = match all.entry((slot, index)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.load(problem, slot.precision)?),
        };
        if let Task::Verify(_) = task {
            self.write(&mut loaded.buffers[2], &loaded.data.start)?;
            let (time, mut output) = (self.run(loaded)?, vec![0; loaded.data.start.len()]);
            // SAFETY: the read is over when the call returns, and the driver checks its length.
            unsafe { self.queue.enqueue_read_buffer(&loaded.buffers[2], CL_BLOCKING, 0, &mut output, &[]) }?;
            return Ok(loaded
                .data
                .mismatch(&output)
                .map_or(Ok(time.as_secs_f64() * 1e3), |how| Err(Fault::Wrong(how))));
        }
        let (start, mut fastest) = (Instant::now(), self.run(loaded)?);
        for _ in (1..).take_while(|&runs| start.elapsed() < if runs < RUNS { LONGEST } else { SHORTEST }) {
            fastest = fastest.min(self.run(loaded)?);
        }
        Ok(Ok(fastest.as_secs_f64() * 1e3))
    }
}

/// Answers the requests on standard input until it closes.
pub fn serve() -> Result<()> {
    let mut lines = std::io::stdin().lock().lines();
    let setup: Setup = serde_json::from_str(&lines.next().context("this command is for kernelseer's own use")??)?;
    let server = Server::new(setup);
    let mut loaded = BTreeMap::new();
    for line in lines {
        let request = serde_json::from_str(&line?)?;
        let failed = |error: &anyhow::Error| Err(Fault::Failed(format!("{error:#}")));
        let reply = server
            .as_ref()
            .map_or_else(failed, |server| server.serve(&mut loaded, request).unwrap_or_else(|e| failed(&e)));
        writeln!(std::io::stdout(), "\n{REPLY}{}", serde_json::to_string(&reply)?)?;
    }
    Ok(())
}
