//! A child process as its parent sees it: it answers in time, or is replaced.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Context, Result};

use super::serve::{Fault, REPLY, Reply, Setup, Task};
use crate::{Row, Slot};

/// The arguments that make this program a worker.
const ARGUMENTS: [&str; 2] = ["clblast", "worker"];

struct Process {
    child: Child,
    replies: Receiver<Reply>,
}

impl Process {
    fn start(setup: Setup) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        // Drivers print compiler warnings for every kernel.
        let mut child =
            command.args(ARGUMENTS).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (output, (sender, replies)) = (BufReader::new(child.stdout.take().context("no output")?), channel());
        std::thread::spawn(move || {
            let reply = |line: Vec<u8>| serde_json::from_slice(line.strip_prefix(REPLY.as_bytes())?).ok();
            output.split(b'\n').map_while(Result::ok).filter_map(reply).try_for_each(|reply| sender.send(reply))
        });
        let mut process = Self { child, replies };
        process.send(&setup);
        Ok(process)
    }

    /// A child that has died shows as a closed channel, so a failure to write needs no report.
    fn send(&mut self, message: &impl serde::Serialize) {
        if let (Some(input), Ok(line)) = (&mut self.child.stdin, serde_json::to_string(message)) {
            let _ = writeln!(input, "{line}");
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Runs problems, and lasts from table to table, since a driver's first compilation is slow.
/// One that is never given a row uses the library's own.
pub(super) struct Worker {
    setup: Setup,
    timeout: Duration,
    process: Option<Process>,
}

impl Worker {
    pub fn new(setup: Setup, timeout: Duration) -> Self {
        Self { setup, timeout, process: None }
    }

    /// Forgets every override.
    pub fn reset(&mut self) {
        self.process = None;
    }

    pub fn ask(&mut self, slot: Slot, task: Task, row: Option<&Row>) -> Reply {
        let started = self.process.take().map_or_else(|| Process::start(self.setup), Ok);
        let mut process = started.map_err(|error| Fault::Failed(format!("cannot start a process: {error:#}")))?;
        process.send(&(slot, task, row));
        let reply = process.replies.recv_timeout(self.timeout).map_err(|error| match error {
            RecvTimeoutError::Timeout => Fault::Failed(format!("no answer in {:?}; see --timeout", self.timeout)),
            RecvTimeoutError::Disconnected => {
                let _ = process.child.kill();
                Fault::Failed(format!(
                    "the process crashed ({})",
                    process.child.wait().map_or(String::new(), |end| end.to_string())
                ))
            }
        })?;
        // After a fault, the driver's state or the inputs may be spoilt.
        self.process = reply.is_ok().then_some(process);
        reply
    }
}
